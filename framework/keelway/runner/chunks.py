"""Turns the outputs of a node that yields into single saves, none of which may be lost."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from types import GeneratorType
from typing import Any

from keelway.errors import RunError
from keelway.io.traits import Dataset, Traits, is_stored
from keelway.pipeline import Node
from keelway.pipeline.names import without_format
from keelway.runner.control import Data, Datasets

_END = object()


def chunks_of(
    node: Node, outputs: Data, catalog: Datasets, read: Collection[str]
) -> Iterator[tuple[str, Any]]:
    """One chunk of each output in turn, so that none pile up. Other nodes read those in `read`."""
    streams = {
        name: it if type(it) is GeneratorType else iter([it]) for name, it in outputs.items()
    }
    counts: Counter[str] = Counter()
    partitions: dict[str, set[Any]] = {
        name: set() for name in streams if _replaces_partitions(catalog[name])
    }
    while streams:
        for name, stream in list(streams.items()):
            chunk = next(stream, _END)
            if chunk is _END:
                del streams[name]
                if not counts[name]:
                    _check_nothing(node, name, catalog, without_format(name) in read)
                continue
            if counts[name] == 1:
                _check_second(node, name, catalog, chunk)
            if name in partitions and isinstance(chunk, Mapping):
                _check_partitions(node, name, partitions[name].intersection(chunk))
                partitions[name].update(chunk)
            counts[name] += 1
            yield name, chunk


def _check_nothing(node: Node, name: str, catalog: Datasets, is_read: bool) -> None:
    traits = Traits(catalog[name])
    adds = not traits.replaces and (traits.appends or traits.has_partitions)
    if not adds and (is_read or (traits.replaces and is_stored(catalog[name]))):
        raise RunError(
            f"Node {node.name} yielded nothing for '{name}', so what an earlier run left there "
            "would pass for its result. Yield an empty value if there is no data."
        )


def _check_second(node: Node, name: str, catalog: Datasets, chunk: Any) -> None:
    dataset = catalog[name]
    traits = Traits(dataset)
    # A model that is pickled after each round of training is a checkpoint, not a part.
    is_rows = hasattr(chunk, "shape") or isinstance(chunk, list | tuple | str)
    is_checkpoint = "Pickle" in type(traits.storing).__name__ and not is_rows
    if traits.replaces and not (_keeps_last(dataset) or is_checkpoint):
        raise RunError(
            f"Node {node.name} yields a second chunk of '{name}', which would replace the first. "
            "To keep them all, give it an entry that appends, such as a CSV file with "
            "'save_args: {mode: a}'. To keep only the last, add 'metadata: {keep: last}'."
        )


def _keeps_last(dataset: Dataset) -> bool:
    metadata = getattr(dataset, "metadata", None)
    return isinstance(metadata, dict) and metadata.get("keep") == "last"


def _replaces_partitions(dataset: Dataset) -> bool:
    return Traits(dataset).replaces_partitions and not _keeps_last(dataset)


def _check_partitions(node: Node, name: str, repeated: set[Any]) -> None:
    if repeated:
        raise RunError(
            f"Node {node.name} yields the partition '{min(map(str, repeated))}' of '{name}' "
            "again, which would replace the earlier chunk. Give each chunk a name of its own, or "
            "let the partitions append. To keep only the last, add 'metadata: {keep: last}'."
        )
