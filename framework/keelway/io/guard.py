"""What the catalog needs from whoever decides where a run may read and write."""

from typing import Protocol


class LocationGuard(Protocol):
    def check(self, dataset: str, location: str | None, *, write: bool) -> None:
        """Raise unless the dataset may use the location. None stands for one that is unknown."""
