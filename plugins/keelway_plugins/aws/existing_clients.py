"""Moves the clients that exist already onto a tenant's credentials.

`s3 = boto3.client("s3")` at the top of a module runs when the project is imported, which can be
before the tenant is known, or during another tenant's run. botocore keeps no list of its clients
and has no call that changes their credentials, so they are found through the garbage collector.
"""

# botocore and aiobotocore are extras, so each is imported only for a client of its own.
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# The classes that keep credentials in `_credentials`, by module. s3fs uses aiobotocore's.
_HOLDERS = {
    "botocore.session": "Session",
    "botocore.signers": "RequestSigner",
    "aiobotocore.session": "AioSession",
    "aiobotocore.signers": "AioRequestSigner",
}


def credential_holders() -> list[Any]:
    """Those that take whatever credentials the machine has. Keys that code gave are its own."""
    kinds = [getattr(sys.modules[at], name) for at, name in _HOLDERS.items() if at in sys.modules]
    if not kinds:
        return []
    # A server freezes what it has imported, and the collector does not search frozen objects.
    gc.unfreeze()
    return [
        holder
        for holder in gc.get_referrers(*kinds)
        if type(holder) in kinds and getattr(holder._credentials, "method", None) != "explicit"
    ]


@contextmanager
def narrowed(holders: list[Any], read: Callable[[], dict[str, str]]) -> Iterator[None]:
    """`read` gives the current credentials, and is asked again before they expire."""
    before = [(holder, holder._credentials) for holder in holders]
    for holder in holders:
        if type(holder).__module__.startswith("aiobotocore"):
            from aiobotocore.credentials import AioDeferredRefreshableCredentials as Credentials
        else:
            from botocore.credentials import DeferredRefreshableCredentials as Credentials
        holder._credentials = Credentials(read, "keelway-tenant")
    try:
        yield
    finally:
        for holder, credentials in before:
            holder._credentials = credentials
