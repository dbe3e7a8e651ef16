"""How a higher layer has a project prepared, in the leading process and in every worker."""

from collections.abc import Callable
from typing import Any

# Each is called with the project, before its settings are read. They are pickled for workers.
SETUP_STEPS: list[Callable[[Any], None]] = []
