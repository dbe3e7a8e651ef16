"""Gathers a project's hooks: from its settings, from plugins, and from `hooks.yml`."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pluggy import PluginManager

from keelway.config import AbstractConfigLoader, ConfigError, OmegaConfigLoader
from keelway.errors import KeelwayError, Position, ProjectError, did_you_mean, listed, nearest
from keelway.hooks import create_hook_manager
from keelway.kedro_names import both_spellings
from keelway.plugins import permitted_entry_points
from keelway.project.settings import Settings
from keelway.runner.control import ALWAYS_REBUILT


class ApprovedHook(NamedTuple):
    """An entry of `hooks.yml`."""

    name: str
    options: Any
    position: Position | None

    @property
    def registered_name(self) -> str:
        return f"{ALWAYS_REBUILT}{self.name}"

    def build(self) -> Any:
        known = {entry.name: entry for entry in permitted_entry_points("keelway.approved_hooks")}
        if self.name not in known:
            hint = did_you_mean(self.name, known) or f" There are {listed(known)}."
            raise ConfigError(f"There is no approved hook '{self.name}'.{hint}", self.position)
        if not isinstance(self.options, Mapping):
            cause = f"'{self.name}' takes a block of options, or true or false."
            raise ConfigError(cause, self.position)
        try:
            return known[self.name].load()(**self.options)
        except (KeelwayError, TypeError) as error:
            raise ConfigError(f"The hook '{self.name}': {error}", self.position) from None


def approved_hooks(loader: AbstractConfigLoader) -> list[ApprovedHook]:
    """`name: false` switches off, in one environment, a hook that the base switches on."""
    if not isinstance(loader, OmegaConfigLoader) or "hooks" in loader.config_patterns:
        return []
    return [
        ApprovedHook(
            str(name), {} if options in (None, True) else options, loader.locate("hooks", name)
        )
        for name, options in loader.lazy("hooks", ["hooks.yml", "hooks.yaml"]).items()
        if options is not False
    ]


def project_hooks(settings: Settings) -> Iterator[tuple[str, Any]]:
    """Each under a name that is the same in every process. The last is called first."""
    for place, hook in enumerate(settings.HOOKS):
        yield f"{type(hook).__name__} (HOOKS[{place}])", hook
    disabled = {name.lower().replace("_", "-") for name in settings.DISABLE_HOOKS_FOR_PLUGINS}
    for entry in permitted_entry_points(*both_spellings("hooks")):
        if entry.distribution not in disabled:
            yield entry.name, entry.load()


def hook_manager_of(settings: Settings) -> PluginManager:
    manager = create_hook_manager()
    for name, hook in project_hooks(settings):
        if not (manager.is_registered(hook) or manager.has_plugin(name)):
            manager.register(hook, name)
    return manager


def refuse_misspelt_hooks(manager: PluginManager, settings: Settings) -> None:
    """Nothing would call such a method, and nothing would say so."""
    known = [name for name, caller in vars(manager.hook).items() if caller.has_spec()]
    for hook in settings.HOOKS:
        callers, cls = manager.get_hookcallers(hook) or [], type(hook).__name__
        for name in (caller.name for caller in callers if not caller.has_spec()):
            if meant := nearest(name, known):
                raise ProjectError(f"{cls}.{name} is not a hook. Did you mean '{meant}'?")
        for name in known if manager.is_registered(hook) and not callers else ():
            if hasattr(type(hook), name):
                raise ProjectError(f"{cls}.{name} would never be called. Put @hook_impl above it.")
