"""Which of a project's nodes a run or a graph is about."""

# The selector language is imported late, since most runs use none of it.
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from keelway.errors import InvalidValueError
from keelway.pipeline import Pipeline
from keelway.project import Project
from keelway.project.discovery import DEFAULT


class Selection(NamedTuple):
    """Which nodes a `RunRequest` is about. A node must pass every filter that is given.

    Each attribute is a list of names, and means what it does as an argument of `Session.run`.
    """

    pipeline_names: Sequence[str] = ()
    tags: Sequence[str] = ()
    node_names: Sequence[str] = ()
    from_nodes: Sequence[str] = ()
    to_nodes: Sequence[str] = ()
    from_inputs: Sequence[str] = ()
    to_outputs: Sequence[str] = ()
    namespaces: Sequence[str] = ()
    select: Sequence[str] = ()
    exclude: Sequence[str] = ()

    @classmethod
    def of(cls, *filters: Iterable[str] | None) -> "Selection":
        """Internal: a lone name is a list of one, and not a list of its letters."""
        return cls(*([it] if isinstance(it, str) else list(it or ()) for it in filters))

    def pipelines(self, project: Project) -> Pipeline:
        """The named pipelines as one, before any filter."""
        names = self.pipeline_names or [DEFAULT]
        registered = project.pipelines(only=names)
        project.require_whole(names, registered)
        if not self.pipeline_names and DEFAULT not in registered:
            raise InvalidValueError(
                f"The registry has no '{DEFAULT}' pipeline. Add one, or give --pipelines."
            )
        if registered.keys() >= set(names):
            parts = [registered[name] for name in names]
        else:
            from keelway.pipeline.selection import combine

            parts = [combine(name, registered) for name in names]
        return sum(parts[1:], parts[0])

    def nodes(self, project: Project, whole: Pipeline | None = None) -> Pipeline:
        """The nodes that pass every filter, out of `whole` or else the named pipelines."""
        whole = self.pipelines(project) if whole is None else whole
        filtered = whole.filter(
            self.tags,
            self.from_nodes,
            self.to_nodes,
            self.node_names,
            self.from_inputs,
            self.to_outputs,
            self.namespaces,
        )
        if not self.select and not self.exclude:
            return filtered
        from keelway.pipeline.selection import select

        names_pipelines = any("pipeline:" in text for text in (*self.select, *self.exclude))
        registered = project.pipelines() if names_pipelines else {}
        both = filtered & select(whole, registered, self.select, self.exclude)
        if not both.nodes:
            raise InvalidValueError("No selected node passes the other filters. Use fewer.")
        return both
