"""Boils Pandera's report, which has a row for each bad value, down to a line for each check."""

from collections.abc import Mapping
from typing import Any

from keelway.io.validator_errors import CheckFailure


def failures_in(error: Any, data: Any) -> list[CheckFailure]:
    return [CheckFailure(str(fault)) for fault in getattr(error, "schema_errors", [error])]


def spark_failures(report: Mapping[str, Any]) -> list[CheckFailure]:
    return [
        CheckFailure(str(fault["error"]), str(fault["check"]), fault["column"])
        for reasons in report.values()
        for faults in reasons.values()
        for fault in faults
    ]
