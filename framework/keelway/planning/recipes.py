"""A node's recipe: what the project declares of it, apart from its input data."""

import inspect
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from keelway.io import DataCatalog, MemoryDataset
from keelway.io.traits import Traits, held_by, is_stored
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import ALL_PARAMETERS, PARAMETER_PREFIX, is_parameter
from keelway.planning import own_code
from keelway.planning.named_files import paths_named
from keelway.planning.reads import Outside
from keelway.planning.values import Description, Root, names_in

_MOST_NAMED_PARAMETERS = 100
_LONGEST_PATH_TEXT = 20_000
_NOT_SETTINGS = ("metadata", "version", "validator", "gone_keys")


class Recipe(NamedTuple):
    """The keys of `parts` finish the sentence "... changed", and are shown as reasons."""

    parts: dict[str, str]
    digest: str
    # The local paths that its parameters may name.
    paths: list[str]
    # Its inputs that were in memory before the run, and cannot be compared.
    unjudged: list[str]


class _Given(NamedTuple):
    parts: dict[str, str]
    description: Description
    paths: list[str]


class Recipes:
    """Works out each function, entry and parameter once, however many nodes share it."""

    def __init__(
        self, pipeline: Pipeline, catalog: DataCatalog, outside: Outside, hooks: "HookFacts"
    ) -> None:
        self._catalog, self._outside, self._hooks = catalog, outside, hooks
        self._free = pipeline.inputs()
        self._functions: dict[int, tuple[Description, str]] = {}
        self._entries: dict[str, dict[str, str]] = {}
        self._given: dict[str, _Given] = {}
        # Before any node runs, since a node may change what its function holds.
        self._recipes = {
            node.identity: self._recipe(node) for node in pipeline.wiring.nodes.values()
        }

    def of(self, node: Node) -> Recipe:
        return self._recipes[node.identity]

    def _recipe(self, node: Node) -> Recipe:
        if id(node.func) not in self._functions:
            found = Description(node.func, is_thorough=False, without=self._outside.root)
            self._functions[id(node.func)] = found, self._outside.keyed(found.digest)
        parts = {"its function": self._functions[id(node.func)][1]}
        parts |= wiring_parts(node, self._hooks)
        paths, unjudged = [], []
        for name in node.input_names + node.output_names:
            if is_stored(self._catalog[name]) or name in self._catalog.validation.specs:
                if name not in self._entries:
                    self._entries[name] = entry_parts(self._catalog, name, self._outside)
                    if "metadata" in self._hooks.words:
                        metadata = repr(_entry(self._catalog, name).get("metadata"))
                        self._entries[name][f"the metadata of '{name}'"] = self._outside.keyed(
                            metadata
                        )
                parts |= self._entries[name]
            if name in self._free and not is_stored(self._catalog[name]):
                given = self._given.get(name) or self._given.setdefault(name, self._value(name))
                parts |= {} if name in node.each else given.parts
                paths += given.paths
                unjudged += [] if given.description.is_complete else [name]
        return Recipe(parts, self._outside.keyed(str(parts)), paths, unjudged)

    def _value(self, name: str) -> _Given:
        """Of a parameter, or of anything else that was in memory before the run."""
        dataset, root = self._catalog[name], self._outside.root
        value = held_by(dataset) if isinstance(dataset, MemoryDataset) else dataset
        found = Description(value, is_thorough=is_parameter(name), without=root)
        parts = {}
        if is_parameter(name):
            start = "" if name == ALL_PARAMETERS else name.removeprefix(PARAMETER_PREFIX)
            leaves = list(_leaves(start, value))
            for key, leaf in leaves if len(leaves) <= _MOST_NAMED_PARAMETERS else ():
                digest = Description(leaf, without=root).digest
                parts[f"the parameter '{key}'"] = self._outside.keyed(digest)
        parts[f"the input '{name}'"] = self._outside.keyed(found.digest)
        texts = [text for text in found.texts if len(text) < _LONGEST_PATH_TEXT]
        named = paths_named(" ".join(f'"{text}"' for text in texts), [os.getcwd(), root])
        bare = [os.path.abspath(text) for text in texts if len(text) < 250 and os.path.isfile(text)]
        return _Given(parts, found, sorted({*bare, *(path for _, path in named)}))

    def roots(self, node: Node) -> frozenset[Root]:
        """Where the code starts that the node, its parameters and its datasets bring along."""
        found = [self._functions[id(node.func)][0]]
        libraries = set()
        for name in node.input_names + node.output_names:
            found += [self._given[name].description] if name in self._given else []
            if name in self._entries:
                cls = type(Traits(self._catalog[name]).storing)
                parts = [cls, _entry(self._catalog, name), *self._validators(name)]
                found.append(Description(parts, is_thorough=False))
                # `pandas.CSVDataset` imports pandas only once it loads.
                libraries.update(cls.__module__.split(".")[1:])
        return roots_in(found) | {(it, "_") for it in libraries}

    def _validators(self, name: str) -> list[Any]:
        validation = self._catalog.validation
        is_on = name in validation.specs and validation.specs[name].enabled and validation.enabled
        return [validation.specs[name].class_path, validation.validator(name)] if is_on else []


def wiring_parts(node: Node, hooks: "HookFacts") -> dict[str, str]:
    parts = {"its inputs or outputs": f"{node.declared_inputs} {node.declared_outputs}"}
    if node.each:
        parts["its each="] = str(node.each)
    if "tags" in hooks.words:
        parts["a tag that a hook can read"] = str(sorted(node.tags))
    return parts


def roots_in(found: list[Description]) -> frozenset[Root]:
    """The code that these values hold, or name by a dotted path."""
    dotted = (text.replace(":", ".").partition(".") for it in found for text in it.texts)
    roots = {(top, rest) for top, _, rest in dotted if rest and top.isidentifier()}
    return frozenset(roots.union(*(it.roots for it in found)))


def entry_parts(catalog: DataCatalog, name: str, outside: Outside) -> dict[str, str]:
    traits, entry = Traits(catalog[name]), _entry(catalog, name)
    settings = {key: item for key, item in sorted(entry.items()) if key not in _NOT_SETTINGS}
    if catalog.is_assigned(name):
        text = Description(settings, is_thorough=False, without=outside.root).digest
    else:
        text = repr(settings).replace(outside.root, "")
    parts = {f"the catalog entry '{name}'": outside.keyed(text)}
    # Another key to the same file cannot change its data, and the data is judged by itself.
    if "credentials" in repr(settings) and not (traits.is_approved and traits.is_files):
        resolved = catalog.config_resolver.resolve_pattern(name)
        secret = Description([it for key, it in resolved.items() if it != entry.get(key)]).digest
        parts[f"the credentials of '{name}'"] = outside.keyed(secret)
    if spec := catalog.validation.specs.get(name):
        validator = catalog.validation.enabled, spec.to_config()
        parts[f"the validator of '{name}'"] = outside.keyed(repr(validator))
    return parts


def _entry(catalog: DataCatalog, name: str) -> Mapping[str, Any]:
    if catalog.is_assigned(name):
        return Traits(catalog[name]).entry()
    return catalog.config_resolver.entry(name) or {}


def _leaves(start: str, value: Any) -> Iterator[tuple[str, Any]]:
    inner = value if isinstance(value, dict) else getattr(value, "__dict__", None)
    if not inner or callable(value) or start.count(".") > 9:
        yield start, value
        return
    for key, item in inner.items():
        yield from _leaves(f"{start}.{key}".removeprefix("."), item)


class HookFacts(NamedTuple):
    """Hooks can change what any node is given, and what it saves."""

    # By what a reason calls them: unkeyed digests.
    settings: dict[str, str]
    roots: set[Root]
    read_parameters: bool
    # The names and texts in their own code, which show what they may look at.
    words: set[str]


def hook_facts(hooks: Iterable[tuple[str, Any]], root: str) -> HookFacts:
    """A hook's state is what its constructor was given. The rest is what it gathers in a run."""
    settings, roots, words = {}, set(), set[str]()
    for name, hook in hooks:
        held = getattr(hook, "__dict__", {})
        given = {key: it for key, it in held.items() if key.lstrip("_") in _arguments(type(hook))}
        found = Description([hook if inspect.ismodule(hook) else type(hook), given], without=root)
        settings[f"the hook {name}"] = found.digest
        roots |= found.roots
        words.update(_words_in(hook if inspect.ismodule(hook) else type(hook)))
    read_parameters = not words.isdisjoint(("params", "parameters", "runtime_params"))
    return HookFacts(settings, roots, read_parameters, words)


def _arguments(cls: type) -> tuple[str, ...]:
    code = getattr(cls.__init__, "__code__", None)  # type: ignore[misc]
    return code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount] if code else ()


def _words_in(hook: Any) -> set[str]:
    """The names and texts in a hook's own code, and in the own code that this names."""
    words: set[str] = set()
    pending, seen = [hook], {id(hook)}
    while pending:
        found: list[Any] = []
        if not inspect.isfunction(owner := pending.pop()):
            found = [it for _, it in inspect.getmembers(owner, inspect.isfunction)]
        elif not own_code.is_installed((code := owner.__code__).co_filename):
            names = list(names_in(code))
            texts = (*names, *code.co_varnames[: code.co_argcount], *code.co_consts)
            words.update(str(it).partition(":")[0] for it in texts)
            named = [owner.__globals__.get(name) for name in names]
            named += [vars(it).get(name) for it in named if inspect.ismodule(it) for name in names]
            found = [it for it in named if inspect.isfunction(it) or _is_own_class(it)]
        pending += [it for it in found if id(it) not in seen]
        seen.update(map(id, found))
    return words


def _is_own_class(value: Any) -> bool:
    module = sys.modules.get(value.__module__) if isinstance(value, type) else None
    return own_code.is_loaded(getattr(module, "__file__", None) or "")
