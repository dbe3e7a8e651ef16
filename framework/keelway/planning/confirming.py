"""Holds a confirm back until what was made from the files has been stored.

Otherwise a failure further on would lose the data in memory, and the next run, unless it is a
resume, would never see those files again.
"""

from keelway.pipeline import Node
from keelway.planning.planner import Planner


class Confirms:
    """Of the nodes whose memory outputs another node reads. Any other confirms as it ends."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._waiting: dict[Node, set[Node]] = {}
        traits = planner.judge.places.traits
        for node in planner.pipeline.nodes if planner.pipeline.wiring.confirmed else ():
            can_wait = all(name in traits and traits[name].can_fix_keys for name in node.confirms)
            if node.confirms and can_wait and len(needed := self._with_memory_readers(node)) > 1:
                self._waiting[node] = needed
        #: The nodes that leave their confirms to this.
        self.held_back = set(self._waiting)

    def _with_memory_readers(self, start: Node) -> set[Node]:
        wiring, stored = self._planner.pipeline.wiring, self._planner.judge.places.outputs
        found, pending = {start}, [start]
        while pending:
            node = pending.pop()
            for name, dataset in zip(node.output_names, node.writes, strict=True):
                new = set() if name in stored else set(wiring.readers.get(dataset, ())) - found
                found |= new
                pending += new
        return found

    def node_is_done(self, node: Node) -> None:
        """It has finished, in this attempt or an earlier one."""
        for confirmer, needed in list(self._waiting.items()):
            needed.discard(node)
            if not needed:
                del self._waiting[confirmer]
                for name in filter(self._planner.partitions.__contains__, confirmer.confirms):
                    self._planner.catalog.confirm(name)
