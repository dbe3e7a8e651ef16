"""A catalog entry's `validator`: what it says, what it names, and how its verdict is taken."""

from keelway.io.validators.enforcement import DatasetValidators

__all__ = ["DatasetValidators"]
