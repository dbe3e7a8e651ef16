"""What a validator reports: each failed check once, with a count and a few of its values."""

from dataclasses import dataclass, field
from typing import Any

from keelway.errors import DatasetError
from keelway.masking import mask

MOST_EXAMPLES = 5
_MOST_CHECKS_SHOWN = 10
_LONGEST_EXAMPLE = 160
_LONGEST_MESSAGE = 2000


@dataclass
class CheckFailure:
    """One check that failed, however many values failed it."""

    message: str
    check: str | None = None
    column: str | None = None
    failure_count: int = 1
    failure_examples: list[Any] = field(default_factory=list)

    def __str__(self) -> str:
        text = _cut(self.message, _LONGEST_EXAMPLE * 2)
        if self.column is not None:
            text = f"{self.column}: {text}"
        examples = self.failure_examples[:MOST_EXAMPLES]
        shown = ", ".join(_cut(repr(example), _LONGEST_EXAMPLE) for example in examples)
        if self.failure_count > max(len(examples), 1):
            shown = f"{self.failure_count:,} cases{f', such as {shown}' if shown else ''}"
        return mask(f"{text}: {shown}" if shown else text)


class ValidationConfigurationError(DatasetError):
    """A catalog entry's `validator` cannot be understood, found or built."""


class DataValidationError(DatasetError):
    """Data failed its validator. The validator's own full report is the `__cause__`."""

    def __init__(
        self,
        message: str,
        *,
        dataset_name: str | None = None,
        mode: str | None = None,
        validator: str | None = None,
        failures: list[CheckFailure] | None = None,
        error_type: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.dataset_name = dataset_name
        self.mode = mode
        self.validator = validator
        self.failures = list(failures or ())
        self.error_type = error_type

    def __str__(self) -> str:
        lines = [f"- {failure}" for failure in self.failures[:_MOST_CHECKS_SHOWN]]
        if len(self.failures) > _MOST_CHECKS_SHOWN:
            lines.append(f"and {len(self.failures) - _MOST_CHECKS_SHOWN} more failed checks")
        heading = _cut(self.message, _LONGEST_MESSAGE)
        if self.dataset_name is not None:
            when = f" on {self.mode}" if self.mode in ("load", "save") else ""
            by = f" ({self.validator})" if self.validator else ""
            heading = f"Validation failed for dataset '{self.dataset_name}'{when}{by}: {heading}"
        return mask("\n  ".join([heading, *lines]))


def _cut(text: str, length: int) -> str:
    # Masked first, since half a secret would no longer be recognised.
    text = mask(text)
    return text if len(text) <= length else f"{text[:length]}..."
