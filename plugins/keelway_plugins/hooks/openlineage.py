"""Tells an OpenLineage service which stored datasets a run reads and writes."""

# The OpenLineage client is an extra, so it is imported where it is used.
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from keelway import __version__
from keelway.errors import KeelwayError
from keelway.io import DataCatalog
from keelway.io.traits import Traits
from keelway.masking import mask
from keelway.pipeline import Pipeline
from keelway.plugins import missing_extra
from keelway.tenancy.destinations import UnclearLocationError, destination
from keelway_plugins.hooks.address import TIMEOUT_SECONDS, Address, address
from keelway_plugins.hooks.background import BackgroundSender
from keelway_plugins.hooks.reporter import Reporter, RunFacts, fault, now, status

_PRODUCER = f"urn:keelway:{__version__}"
_STATES = {"succeeded": "COMPLETE", "failed": "FAIL", "interrupted": "ABORT"}


class OpenLineage(Reporter):
    def __init__(
        self,
        url: str | None = None,
        url_env: str | None = None,
        token_env: str | None = None,
        namespace: str = "keelway",
        wait: float = 5,
    ) -> None:
        self._namespace = str(namespace)
        self._sender = BackgroundSender("OpenLineage", wait)
        service = address(url, url_env, token_env)
        self._client = _client(service) if service else None

    def _started(self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog) -> None:
        if self._client:
            from openlineage.client.uuid import generate_new_uuid

            self._uuid = str(generate_new_uuid())
            self._send(self._client, "START", run, pipeline, catalog, None)
            self._sender.wait_for_imports()

    def _ended(
        self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog, error: BaseException | None
    ) -> None:
        if self._client:
            self._send(self._client, _STATES[status(error)], run, pipeline, catalog, error)
            self._sender.finish()

    def _send(
        self,
        client: Any,
        state: str,
        run: RunFacts,
        pipeline: Pipeline,
        catalog: DataCatalog,
        error: BaseException | None,
    ) -> None:
        from openlineage.client import event_v2
        from openlineage.client.facet_v2 import error_message_run, tags_run

        tags = {"run_id": run.run_id, "tenant": run.tenant, "env": run.env}
        facets = {
            "tags": tags_run.TagsRunFacet(
                [tags_run.TagsRunFacetFields(k, mask(v), "KEELWAY") for k, v in tags.items() if v],
                producer=_PRODUCER,
            )
        }
        if error:
            cause = fault(error)
            message = f"{cause['type']} in node {cause['node']}" if cause["node"] else cause["type"]
            facets["errorMessage"] = error_message_run.ErrorMessageRunFacet(
                message, "python", producer=_PRODUCER
            )
        # One job for all tenants would draw one tenant's inputs as feeding another's outputs.
        job = ".".join(filter(None, [run.tenant, run.project, "+".join(run.pipelines)]))
        event = event_v2.RunEvent(
            eventType=event_v2.RunState[state],
            eventTime=now(),
            producer=_PRODUCER,
            run=event_v2.Run(self._uuid, facets),
            job=event_v2.Job(self._namespace, job),
            inputs=[event_v2.InputDataset(*n) for n in self._names(pipeline.inputs(), catalog)],
            outputs=[
                event_v2.OutputDataset(*n) for n in self._names(pipeline.all_outputs(), catalog)
            ],
        )
        self._sender.send(partial(client.emit, event))

    def _names(self, names: Iterable[str], catalog: DataCatalog) -> list[tuple[str, str]]:
        """Namespaces and names as OpenLineage spells them, so that other tools' lineage joins."""
        found = []
        for name in sorted(names):
            # An entry that cannot be built fails the run by itself, and that must be reported.
            with suppress(KeelwayError, UnclearLocationError):
                dataset = catalog.get(name)
                locations = [] if dataset is None else Traits(dataset).locations()
                if locations is None:
                    found.append((self._namespace, name))
                for place in map(destination, locations or ()):
                    host, *path = place.parts
                    if place.protocol == "file":
                        found.append(("file", str(place)))
                    else:
                        table = None if dataset is None else Traits(dataset).table_name
                        inside = ".".join([*path, table]) if table else "/".join(path)
                        found.append((f"{place.protocol}://{host}", inside))
        return [(mask(namespace), mask(name)) for namespace, name in dict.fromkeys(found)]


def _client(service: Address) -> Any:
    try:
        from openlineage.client import OpenLineageClient
        from openlineage.client.transport.http import HttpConfig, HttpTransport
    except ImportError as error:
        raise missing_extra("The openlineage hook", "openlineage") from error
    config = {"url": service.url, "timeout": TIMEOUT_SECONDS, "retry": {"total": 1}}
    if service.token:
        config["auth"] = {"type": "api_key", "apiKey": service.token}
    return OpenLineageClient(transport=HttpTransport(HttpConfig.from_dict(config)))
