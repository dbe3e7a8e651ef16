"""The config folder as the framework's loader sees it in the gate: only what the gate may read."""

import posixpath
import re

from keelway.config.errors import ConfigError
from keelway.config.files import ConfigFiles
from keelway_policies.model.config.folder import ConfigFolder

#: Stands for text that only a run knows: a custom resolver's result, or a runtime parameter.
UNKNOWN = "<unknown>"
_TEMPLATE_VALUE = re.compile(rb"\$\{([\w.]+)(?:\|[^}]*)?\}")


def loader_files(config: ConfigFolder) -> ConfigFiles:
    """For all environments to share, so that a file is parsed once."""
    settings = config.settings
    files = ConfigFiles(
        str(config.files.root / settings.conf_source),
        settings.base_env,
        ignore_hidden=settings.loader_arguments.get("ignore_hidden", True),
    )
    files.relative_to = config.files.root
    files.source = _Source(config)
    return files


class _Source:
    def __init__(self, config: ConfigFolder) -> None:
        self._config = config
        self._folder = config.settings.conf_source
        self._paths = [posixpath.relpath(path, self._folder) for path in config.paths]

    def has_folder(self, folder: str) -> bool:
        return self._config.files.is_folder(f"{self._folder}/{folder}")

    def files_under(self, folder: str) -> list[str]:
        return [path for path in self._paths if not folder or path.startswith(f"{folder}/")]

    def read(self, path: str) -> bytes:
        files, path = self._config.files, posixpath.normpath(f"{self._folder}/{path}")
        if (source := files.read(path)) is None:
            raise ConfigError(files.problems[path].cause, files.problems[path].position)
        if self._config.settings.has_templated_loader:
            # Kedro 0.18's templates take `${name}` from the globals, or from a dict in the code.
            return _TEMPLATE_VALUE.sub(rb"${globals:\1}", source.content)
        return source.content
