"""Finds the run that `--resume` goes on with, and the arguments that it had."""

import logging
import time
from contextlib import suppress
from typing import Any

from keelway.errors import KeelwayError, SessionError
from keelway.history.arguments import restored
from keelway.history.liveness import BEAT_SECONDS, LAPSE_SECONDS, host_name
from keelway.history.records import Attempt
from keelway.history.store import Store
from keelway.masking import MASK, remember_credentials
from keelway.session.options import SessionOptions
from keelway.session.run.request import RunRequest

logger = logging.getLogger(__name__)


def resumed_run(
    options: SessionOptions, run_id: str | None
) -> tuple[Attempt, SessionOptions, RunRequest]:
    """The attempt to go on from, and the session's options as that attempt had them."""
    with options.history() as store:
        run = store.find_run(run_id) if run_id else store.latest_started_run()
        key = store.hashing_key()
        if run.status not in ("succeeded", "running"):
            _refuse_if_rolled_back(store, run.deciding)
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


def unfinished_attempt(store: Store, run_id: str, selection: str) -> Attempt | None:
    """The latest attempt at these nodes, unless it succeeded.

    One that may have died a moment ago is waited for, until its heartbeat lapses or goes on.
    """
    first: Attempt | None = None
    while True:
        same = [it for it in store.attempts_of(run_id) if it.details.selection == selection]
        if not same or (attempt := same[-1]).status == "succeeded":
            return None
        if attempt.status != "running":
            _refuse_if_rolled_back(store, attempt)
            logger.info("Going on with run %s, whose last attempt did not succeed", run_id)
            return attempt
        if first is None:
            first = attempt
            logger.info("Waiting to see whether run %s is alive on %s", run_id, attempt.host)
        # A pod that was told to stop may beat for a while yet.
        if store.now() - (first.heartbeat or 0) > 2 * LAPSE_SECONDS + BEAT_SECONDS:
            raise SessionError(
                f"Run {run_id} is still going on {attempt.host}. Wait for it, or stop it."
            )
        time.sleep(BEAT_SECONDS / 8)


def _refuse_if_rolled_back(store: Store, attempt: Attempt) -> None:
    """A resume reads the versions that its run saved or began with, and not the newest."""
    chosen = attempt.arguments.get("load_versions", {})
    read = {it for name, it in attempt.details.load_versions.items() if name not in chosen}
    for undone in {run.rollback_of for run in store.recent_runs(since=attempt.started)}:
        saved = {it.save_version for it in store.attempts_of(undone)} if undone else set()
        if saved & {attempt.save_version, *read}:
            subject = "it" if undone == attempt.run_id else f"run {undone}, whose data it read,"
            raise SessionError(
                f"Run {attempt.run_id} cannot go on, since {subject} was rolled back. "
                "Start a new run."
            )


def _learn_secrets(loader: Any) -> None:
    for kind in ("globals", "parameters", "catalog"):
        with suppress(KeelwayError, KeyError):
            loader[kind]
    remember_credentials(loader["credentials"])
