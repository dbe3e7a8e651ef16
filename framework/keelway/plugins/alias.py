"""Makes `import kedro` mean Keelway.

The alias is a folder at the front of `sys.path`, not an import hook, because `multiprocessing`,
joblib and Dask hand `sys.path` to the processes that they start. A hook would stay behind, and
those processes would import real Kedro without a word.
"""

import sys

from keelway.errors import KeelwayError
from keelway.kedro_names import ALIAS_FOLDER, PACKAGE


def install() -> None:
    """Turn the alias on for this process and its workers. Nothing is imported until it is used."""
    imported = sys.modules.get(PACKAGE)
    if imported is not None and not hasattr(imported, "__keelway__"):
        raise KeelwayError(
            f"Kedro itself is imported already ({imported!r}), and its classes do not mix with "
            "Keelway's. Import it after the alias is on, or run `keelway compat enable`."
        )
    sys.path[:] = [ALIAS_FOLDER, *(folder for folder in sys.path if folder != ALIAS_FOLDER)]
