"""Hooks that a project switches on by name in its hooks.yml."""

import logging

from keelway import hook_impl

logger = logging.getLogger(__name__)


class Audit:
    """Logs each dataset that a run writes. Its arguments come from hooks.yml."""

    def __init__(self, team: str) -> None:
        self.team = team

    @hook_impl
    def after_dataset_saved(self, dataset_name: str) -> None:
        logger.info("audit: %s wrote %s", self.team, dataset_name)
