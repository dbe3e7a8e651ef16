"""Finds the run that `--resume` goes on with, and the arguments that it had."""

from contextlib import suppress
from typing import Any

from keelway.errors import KeelwayError, SessionError
from keelway.history.arguments import restored
from keelway.history.liveness import LAPSE_SECONDS, host_name
from keelway.history.records import Attempt
from keelway.masking import MASK, remember_credentials
from keelway.session.options import SessionOptions
from keelway.session.run.request import RunRequest


def resumed_run(
    options: SessionOptions, run_id: str | None
) -> tuple[Attempt, SessionOptions, RunRequest]:
    """The attempt to go on from, and the session's options as that attempt had them."""
    with options.history() as store:
        run = store.find_run(run_id) if run_id else store.latest_started_run()
        key = store.hashing_key()
    attempt = run.deciding
    if attempt.status == "running":
        elsewhere = f" on {attempt.host}. If it has died, this shows in {LAPSE_SECONDS} seconds"
        raise SessionError(
            f"Run {run.run_id} is still going{elsewhere * (attempt.host != host_name())}. "
            "Wait for it, or stop it."
        )
    arguments = attempt.arguments
    if attempt.details.masked and attempt.status != "succeeded":
        # A value may have been masked only because it happens to hold a password.
        with suppress(KeelwayError), options.as_tenant():
            _learn_secrets(options.from_record(arguments).config_loader())
        arguments = restored(arguments, attempt.details.masked, key)
    taken = options.from_record(arguments)
    lost = [name for name, value in taken.runtime_params.items() if MASK in repr(value)]
    if lost and attempt.status != "succeeded":
        raise SessionError(
            f"Run {run.run_id} had a secret in the parameter '{lost[0]}', and history does not "
            "keep those. Give it again with --params, beside --resume."
        )
    taken = taken._replace(run_id=run.run_id, save_version=attempt.save_version)
    return attempt, taken, RunRequest.from_record(arguments)


def _learn_secrets(loader: Any) -> None:
    for kind in ("globals", "parameters", "catalog"):
        with suppress(KeelwayError, KeyError):
            loader[kind]
    remember_credentials(loader["credentials"])
