"""Carries out one node: loads its inputs, calls it, saves its outputs, with hooks around each."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from keelway.errors import InvalidTypeError, KeelwayWarning
from keelway.io import DataCatalog
from keelway.pipeline import Node
from keelway.runner import arrays
from keelway.runner.control import Retry
from keelway.runner.failures import Failure, note_failure
from keelway.validation.parameters import with_own_models

if TYPE_CHECKING:
    from pluggy import PluginManager

Data = dict[str, Any]
_HOOKS = (
    "before_node_run", "after_node_run", "on_node_error",
    "before_dataset_loaded", "after_dataset_loaded", "before_dataset_saved", "after_dataset_saved",
)  # fmt: skip


class NodeRunner:
    """What all the nodes of a run share. It may be used from several threads."""

    def __init__(
        self,
        catalog: DataCatalog,
        is_async: bool = False,
        hook_manager: "PluginManager | None" = None,
        run_id: str | None = None,
        retries: Mapping[str, Retry] | None = None,
    ) -> None:
        self.catalog = catalog
        self.is_async = is_async
        self.hook_manager = hook_manager
        self.run_id = run_id
        self.retries = dict(retries or {})
        # A call through pluggy costs more than a small node does, so silent hooks are left out.
        callers = (
            {name: getattr(hook_manager.hook, name) for name in _HOOKS} if hook_manager else {}
        )
        self._hooks = {name: call for name, call in callers.items() if call.get_hookimpls()}

    def run(self, node: Node, last_reader_of: Iterable[str] = ()) -> None:
        """`last_reader_of` names the inputs that no other node is going to read."""
        retry = self.retries.get(node.name) if self.retries else None
        saving = False
        try:
            if retry:
                outputs = retry.call(f"Node {node.name}", partial(self._compute, node, ()))
            else:
                outputs = self._compute(node, () if self._hooks else last_reader_of)
            saving = True
            self._store(node, outputs, retry)
            if node.confirms:
                for name in node.confirms:
                    self.catalog.confirm(name)
        except BaseException as error:
            note_failure(error, Failure(node.name, saving))
            if not isinstance(error, Exception):
                self.report_error(node, error, {})
            raise

    def report_error(self, node: Node, error: BaseException, inputs: Data) -> None:
        self._call_node_hook("on_node_error", node, inputs, error=error)

    def _compute(self, node: Node, last_reader_of: Iterable[str]) -> Data:
        inputs = arrays.take(self.catalog, last_reader_of)
        names = [name for name in node.input_names if name not in inputs]
        if self.is_async:
            loaded = _in_threads(partial(self._load, node), names)
            inputs.update(zip(names, loaded, strict=True))
        else:
            for name in names:
                inputs[name] = self._load(node, name)
        inputs = with_own_models(node, inputs)
        if self._hooks:
            inputs.update(self._replacements(node, inputs))
        try:
            outputs = node.run(inputs)
        except Exception as error:
            self.report_error(node, error, inputs)
            raise
        if self._hooks:
            self._call_node_hook("after_node_run", node, inputs, outputs=outputs)
        return outputs

    def _replacements(self, node: Node, inputs: Data) -> Data:
        replaced: Data = {}
        for answer in self._call_node_hook("before_node_run", node, dict(inputs)) or ():
            if not isinstance(answer, dict):
                raise InvalidTypeError(
                    f"A before_node_run hook returned a {type(answer).__name__}. "
                    "Return None, or a dict of inputs to replace."
                )
            replaced.update(answer)
        return replaced

    def _store(self, node: Node, outputs: Data, retry: Retry | None) -> None:
        if not self._hooks:
            arrays.hand_over(self.catalog, outputs)
        if GeneratorType in map(type, outputs.values()):
            for name, chunk in self._chunks(node, outputs):
                self._save(node, name, chunk, retry)
        elif self.is_async:
            _in_threads(lambda name: self._save(node, name, outputs[name], retry), list(outputs))
        else:
            for name, data in outputs.items():
                self._save(node, name, data, retry)

    def _chunks(self, node: Node, outputs: Data) -> Iterator[tuple[str, Any]]:
        """One chunk of each output in turn, so that no output's chunks pile up."""
        streams = {n: v if type(v) is GeneratorType else iter([v]) for n, v in outputs.items()}
        started = set()
        while streams:
            for name, stream in list(streams.items()):
                try:
                    chunk = next(stream)
                except StopIteration:
                    del streams[name]
                    continue
                except Exception as error:
                    self.report_error(node, error, {})
                    raise
                if name in started and self.catalog[name]._EPHEMERAL:
                    warnings.warn(
                        f"Node {node.name} yields chunks of '{name}', and memory keeps only the "
                        "last. Give it a catalog entry that appends, or return all at once.",
                        KeelwayWarning,
                        stacklevel=1,
                    )
                started.add(name)
                yield name, chunk

    def _load(self, node: Node, name: str) -> Any:
        if not self._hooks:
            return self.catalog.load(name)
        self._call_hook("before_dataset_loaded", dataset_name=name, node=node)
        data = self.catalog.load(name)
        self._call_hook("after_dataset_loaded", dataset_name=name, data=data, node=node)
        return data

    def _save(self, node: Node, name: str, data: Any, retry: Retry | None) -> None:
        if self._hooks:
            self._call_hook("before_dataset_saved", dataset_name=name, data=data, node=node)
        # A failed save that was not atomic may have left half its rows; again would double them.
        if retry and self.catalog[name]._atomic:
            retry.call(f"Saving {name}", partial(self.catalog.save, name, data))
        else:
            self.catalog.save(name, data)
        if self._hooks:
            self._call_hook("after_dataset_saved", dataset_name=name, data=data, node=node)

    def _call_node_hook(self, hook: str, node: Node, inputs: Data, **more: Any) -> Any:
        run = {"catalog": self.catalog, "is_async": self.is_async, "run_id": self.run_id}
        return self._call_hook(hook, node=node, inputs=inputs, **run, **more)

    def _call_hook(self, hook: str, **arguments: Any) -> Any:
        return self._hooks[hook](**arguments) if hook in self._hooks else None


class Task:
    """One node with all that it needs, for a custom runner to execute."""

    def __init__(
        self,
        node: Node,
        catalog: DataCatalog,
        is_async: bool,
        hook_manager: "PluginManager | None" = None,
        run_id: str | None = None,
        parallel: bool = False,
    ) -> None:
        self.node = node
        self.catalog = catalog
        self.is_async = is_async
        self.hook_manager = hook_manager
        self.run_id = run_id
        self.parallel = parallel

    def execute(self) -> Node:
        NodeRunner(self.catalog, self.is_async, self.hook_manager, self.run_id).run(self.node)
        return self.node

    __call__ = execute


def _in_threads(action: Callable[[str], Any], names: list[str]) -> list[Any]:
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor() as pool:
        return list(pool.map(action, names))
