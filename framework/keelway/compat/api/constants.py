"""Constants and type names that Kedro's modules offer, and that nothing in Keelway reads."""

from enum import Enum
from typing import Any

CUTOFF = 0.5
MAX_SUGGESTIONS = 3

DEFAULT_HOST = "127.0.0.1"
DEFAULT_HTTP_PORT = 8000
KEDRO_PROJECT_PATH_ENV = "KEDRO_PROJECT_PATH"
KEDRO_SERVER_CONF_SOURCE = "KEDRO_SERVER_CONF_SOURCE"
KEDRO_SERVER_ENV = "KEDRO_SERVER_ENV"

Patterns = dict[str, dict[str, Any]]
JSONScalar = str | int | float | bool | None
JSONArray = list[Any]
JSONObject = Meta = dict[str, Any]


class MergeStrategies(Enum):
    SOFT = 1
    DESTRUCTIVE = 2
