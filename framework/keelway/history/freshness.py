"""Decides for `--stale-only` whether running a node would give what is stored already."""

import json
import logging
from pathlib import Path

from keelway.errors import VersionNotFoundError
from keelway.history.digests import data_digest, files_digest, text_digest
from keelway.history.recipes import Recipe, Recipes
from keelway.history.saves import is_torn, underlying
from keelway.history.store import Store
from keelway.io import AbstractVersionedDataset, DataCatalog, MemoryDataset
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import is_parameter
from keelway.runner.control import Observer

ALWAYS_RUN = "always-run"
logger = logging.getLogger(__name__)


class Freshness(Observer):
    """In doubt, a node runs. A fingerprint of None means that the data cannot be judged."""

    def __init__(
        self, store: Store, pipeline: Pipeline, catalog: DataCatalog, recipes: Recipes
    ) -> None:
        self._store = store
        self._catalog = catalog
        self.recipes = recipes
        # Before any node runs, since nodes may fill caches that their own code reaches.
        self._recipes = {node: recipes.of(node) for node in pipeline.nodes}
        self._fingerprints: dict[str, str | None] = {
            name: recipes.value(catalog[name].load()) or None
            for name in pipeline.inputs()
            if catalog[name]._EPHEMERAL and catalog[name].exists()
        }
        self._judged: dict[Node, Recipe | None] = {}

    def can_skip(self, node: Node) -> bool:
        reason = self.reason_to_run(node)
        if reason:
            logger.info("%s is stale: %s", node.name, reason)
        else:
            logger.info("%s is up to date", node.name)
        return reason is None

    def reason_to_run(self, node: Node) -> str | None:
        """To be asked once the node's inputs are final."""
        inputs = {name: self.fingerprint(name) for name in node.inputs}
        recipe = self._recipes[node] | {
            f"'{name}'" if is_parameter(name) else f"the input '{name}'": fingerprint or ""
            for name, fingerprint in inputs.items()
        }
        self._judged[node] = None
        if ALWAYS_RUN in node.tags:
            return f"it is tagged {ALWAYS_RUN}"
        if not node.outputs or node.confirms:
            return "it works by side effects"
        if unjudged := [name for name, fingerprint in inputs.items() if fingerprint is None]:
            return f"its input '{unjudged[0]}' cannot be judged"
        self._judged[node] = recipe
        rows = self._store.execute("SELECT recipe, outputs FROM results WHERE node = ?", node.name)
        if not rows:
            return "no earlier --stale-only run recorded it"
        earlier, outputs = map(json.loads, rows[0])
        for part in [*recipe, *earlier]:
            if recipe.get(part) != earlier.get(part):
                return f"{part} changed"
        return self._check_outputs(outputs)

    def _check_outputs(self, recorded: dict[str, str | None]) -> str | None:
        for name, fingerprint in recorded.items():
            if self._catalog[name]._EPHEMERAL:
                self._fingerprints[name] = fingerprint
            elif not self._catalog.exists(name) or is_torn(self._store, self._catalog, name):
                return f"its output '{name}' is missing"
            elif fingerprint is None:
                return f"its output '{name}' cannot be judged"
            elif self.fingerprint(name) != fingerprint:
                return f"its output '{name}' changed"
        return None

    def node_finished(self, node: Node) -> None:
        recipe = self._judged[node]
        outputs = {}
        for name in node.outputs:
            dataset = self._catalog[name]
            if dataset._EPHEMERAL:
                is_here = isinstance(dataset, MemoryDataset) and dataset.exists()
                by_value = data_digest(dataset._data) if is_here else None  # type: ignore[attr-defined]
                outputs[name] = by_value or (text_digest(recipe) if recipe else None)
            else:
                outputs[name] = stored_fingerprint(self._catalog, name)
        self._fingerprints |= outputs
        if recipe is None:
            self._store.execute("DELETE FROM results WHERE node = ?", node.name)
        else:
            record = node.name, json.dumps(recipe), json.dumps(outputs)
            self._store.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", *record)

    def fingerprint(self, name: str) -> str | None:
        if name not in self._fingerprints:
            self._fingerprints[name] = stored_fingerprint(self._catalog, name)
        return self._fingerprints[name]


def stored_fingerprint(catalog: DataCatalog, name: str) -> str | None:
    dataset = underlying(catalog[name])
    try:
        if fingerprint := dataset._fingerprint():
            return fingerprint
        if isinstance(dataset, AbstractVersionedDataset):
            is_local = dataset._locations() == [str(dataset._filepath)]
            path = Path(dataset._get_load_path())
            return files_digest(path) if is_local and path.exists() else None
    except (OSError, VersionNotFoundError):
        return None
    return None
