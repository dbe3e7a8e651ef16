"""The one place where an exception becomes a message and an exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from keelway.errors import KeelwayError
from keelway.masking import mask


@contextmanager
def error_boundary() -> Iterator[None]:
    try:
        yield
    except KeelwayError as error:
        click.echo(f"Error: {mask(str(error))}", err=True)
        sys.exit(error.exit_code)
