"""A node's recipe: a digest of each thing, apart from input data, that its result depends on."""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from keelway.history.digests import source_digest, text_digest
from keelway.history.libraries import all_versions, versions_behind
from keelway.history.reach import Reach
from keelway.history.saves import underlying
from keelway.io import DataCatalog
from keelway.pipeline import Node

Recipe = dict[str, str]


class Recipes:
    """A recipe's keys finish the sentence "... changed", and are shown as the reason to run."""

    def __init__(self, package: str, catalog: DataCatalog, hooks: Sequence[Any]) -> None:
        self._package = package
        self._catalog = catalog
        self._reached: dict[int, tuple[Any, Reach]] = {}
        self._versions: dict[frozenset[str], str] = {}
        self._hook_classes = [type(hook) for hook in hooks]

    def of(self, node: Node) -> Recipe:
        libraries: set[str] = set()
        recipe = {
            "its inputs or outputs": text_digest((node.declared_inputs, node.declared_outputs)),
            "its code": self._code(node.func, libraries),
            "a hook": "".join(self._code(hook, libraries) for hook in self._hook_classes),
        }
        for name in node.inputs + node.outputs:
            if not self._catalog[name]._EPHEMERAL:
                recipe[f"the catalog entry '{name}'"] = self._entry(name, libraries)
            if name in self._catalog._validators.specs:
                recipe[f"the validator of '{name}'"] = self._validator(name, libraries)
        for name in node.inputs:
            # An unpickled object brings its class's code along, and the node never names it.
            if "Pickle" in type(underlying(self._catalog[name])).__name__:
                recipe[f"code that the pickle '{name}' may use"] = self._everything
        used = frozenset(libraries)
        if used not in self._versions:
            self._versions[used] = text_digest((sys.version_info[:2], versions_behind(used)))
        return recipe | {"a library's version": self._versions[used]}

    def value(self, data: Any) -> str:
        """Of a parameter, or of anything else that was in memory before the run."""
        reach = Reach(self._package, data)
        return reach.digest if reach.is_complete else ""

    @property
    def variables(self) -> list[str]:
        """The environment variables that the recipes so far depend on."""
        return sorted({name for _, reach in self._reached.values() for name in reach.variables})

    @property
    def stays_in_package(self) -> bool:
        """Whether all other code that they reach has a version."""
        return all(reach.stays_in_package for _, reach in self._reached.values())

    def _code(self, root: Any, libraries: set[str]) -> str:
        if id(root) not in self._reached:
            self._reached[id(root)] = root, Reach(self._package, root)
        reach = self._reached[id(root)][1]
        libraries |= reach.libraries
        return reach.digest if reach.is_complete else reach.digest + self._everything

    def _entry(self, name: str, libraries: set[str]) -> str:
        dataset = underlying(self._catalog[name])
        if name in self._catalog._assigned:
            entry = dataset._init_config()
        else:
            entry = self._catalog.config_resolver.entry(name) or {}
        # `pandas.CSVDataset` imports pandas only once it loads.
        libraries.update(type(dataset).__module__.split(".")[1:])
        settings = {key: item for key, item in entry.items() if key not in ("metadata", "version")}
        return self._code(settings, libraries) + self._code(type(dataset), libraries)

    def _validator(self, name: str, libraries: set[str]) -> str:
        validators = self._catalog._validators
        spec = validators.specs[name]
        module, _, attribute = spec.class_path.rpartition(".")
        target = getattr(sys.modules.get(module), attribute, None)
        code = self._everything if target is None else self._code(target, libraries)
        return text_digest((validators.enabled, spec.to_config(), code))

    @cached_property
    def _everything(self) -> str:
        """Stands in for code that cannot be followed: the whole project, and every library."""
        return text_digest((source_digest(self._package), all_versions()))
