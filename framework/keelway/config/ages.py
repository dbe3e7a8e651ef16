"""Lengths of time as people write them, such as `26h`."""

import re

from keelway.errors import InvalidValueError

_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds_of_age(age: str) -> int:
    match = re.fullmatch(r"([0-9]{1,6}) ?([mhdw])", age.strip())
    if not match:
        raise InvalidValueError(
            f"'{age}' is not an age. Give minutes, hours, days or weeks: 90m, 12h, 30d or 8w."
        )
    return int(match[1]) * _SECONDS[match[2]]
