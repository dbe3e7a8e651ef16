"""Config: YAML files in environments, merged, with `${…}` filled in."""

from keelway.config.errors import ConfigError, MissingConfigException
from keelway.config.loader import AbstractConfigLoader, OmegaConfigLoader

__all__ = ["AbstractConfigLoader", "ConfigError", "MissingConfigException", "OmegaConfigLoader"]
