"""Which of a project's nodes a run or a graph is about."""

# The selector language is imported late, since most runs use none of it.
import logging
import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from keelway.errors import InvalidValueError
from keelway.pipeline import Pipeline
from keelway.project import Project
from keelway.project.discovery import DEFAULT
from keelway.session.options import SessionOptions

logger = logging.getLogger(__name__)
_REVISION = r"(?<=\bchanged:)[^+,\s]+"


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

    @property
    def names_a_revision(self) -> bool:
        """Internal: whether a selector is `changed:`, which may rightly match no node."""
        return any("changed:" in text for text in (*self.select, *self.exclude))

    def with_commits(self, project: Project) -> "Selection":
        """Internal: a resumed run compares with the same commits, even if a branch has moved."""
        if not self.names_a_revision:
            return self
        from keelway.planning.revisions import commit_named

        pin = partial(re.sub, _REVISION, lambda found: commit_named(found[0], project.path))
        return self._replace(select=[*map(pin, self.select)], exclude=[*map(pin, self.exclude)])

    def nodes(
        self, options: SessionOptions, whole: Pipeline | None = None, defer: str | None = None
    ) -> Pipeline:
        """Internal: the nodes that pass every filter, out of `whole` or the named pipelines."""
        project = options.project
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
        changed = None
        if self.names_a_revision:
            from keelway.session.run.changed_nodes import changed_nodes

            changed = cache(partial(changed_nodes, options, self.pipelines, whole, defer))
        both = filtered & select(whole, registered, self.select, self.exclude, changed)
        if changed and not both.nodes:
            logger.warning("Nothing has changed among the nodes asked for, so none is selected.")
        elif not both.nodes:
            raise InvalidValueError("No selected node passes the other filters. Use fewer.")
        return both
