"""Tries a node or a save again after a failure."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")
logger = logging.getLogger(__name__)


class Retry(NamedTuple):
    """Up to `attempts` tries. The pause starts at `delay` seconds and grows by `backoff`."""

    attempts: int = 1
    delay: float = 1
    backoff: float = 2

    def call(
        self, what: str, action: Callable[[], Result], failed: Callable[[Exception], None] | None
    ) -> Result:
        for attempt in range(1, self.attempts):
            try:
                return action()
            except Exception as error:  # The user asked for any failure to be tried again.
                if failed:
                    failed(error)
                pause = self.delay * self.backoff ** (attempt - 1)
                logger.warning(
                    "%s failed (%s: %s). Try %d of %d follows in %g s.",
                    *(what, type(error).__name__, error, attempt + 1, self.attempts, pause),
                )
                time.sleep(pause)
        return action()
