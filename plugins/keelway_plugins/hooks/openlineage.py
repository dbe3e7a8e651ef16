"""Tells an OpenLineage service which stored datasets a run reads and writes."""

# The OpenLineage client is an extra, so it is imported where it is used.
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from keelway import __version__
from keelway.errors import KeelwayError
from keelway.io import DataCatalog
from keelway.io.traits import Traits
from keelway.masking import mask
from keelway.pipeline import Pipeline
from keelway.plugins import missing_extra
from keelway.tenancy.destinations import UnclearLocationError
from keelway_plugins.hooks.address import TIMEOUT_SECONDS, Address, address
from keelway_plugins.hooks.background import BackgroundSender
from keelway_plugins.hooks.lineage_names import lineage_names
from keelway_plugins.hooks.reporter import Reporter, RunFacts, fault, now, status

_PRODUCER = f"urn:keelway:{__version__}"
_NARROWING = ("tags", "namespaces", "from_nodes", "to_nodes", "from_inputs", "to_outputs")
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

    def _facts(self, run_params: dict[str, Any]) -> RunFacts:
        # A DAG's task is named for its last node.
        picked = [*(run_params.get("node_names") or ())][-1:]
        self._task = "+".join(picked or (it for k in _NARROWING for it in run_params.get(k) or ()))
        return super()._facts(run_params)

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
        if self._task:
            facets["parent"], job = self._parent(job, run), f"{job}.{self._task}"
        inputs = self._names(pipeline.inputs(), catalog, are_written=False)
        outputs = self._names(pipeline.all_outputs(), catalog, are_written=True)
        event = event_v2.RunEvent(
            eventType=event_v2.RunState[state],
            eventTime=now(),
            producer=_PRODUCER,
            run=event_v2.Run(self._uuid, facets),
            job=event_v2.Job(self._namespace, job),
            inputs=[event_v2.InputDataset(*name) for name in inputs],
            outputs=[event_v2.OutputDataset(*name) for name in outputs],
        )
        self._sender.send(partial(client.emit, event))

    def _names(
        self, names: Iterable[str], catalog: DataCatalog, *, are_written: bool
    ) -> list[tuple[str, str]]:
        found = []
        for name in sorted(names):
            # An entry that cannot be built fails the run by itself, and that must be reported.
            with suppress(KeelwayError, UnclearLocationError):
                if (dataset := catalog.get(name)) is None:
                    continue
                if Traits(dataset).locations() is None:
                    found.append((self._namespace, name))
                found += lineage_names(Traits(dataset), is_written=are_written)
        return [(mask(namespace), mask(name)) for namespace, name in dict.fromkeys(found)]

    def _parent(self, job: str, run: RunFacts) -> Any:
        """The tasks of one orchestrated run share its id, and so arrive at one parent."""
        from openlineage.client.facet_v2 import parent_run

        uuid = uuid5(NAMESPACE_URL, f"{self._namespace}/{job}/{run.run_id}")
        return parent_run.ParentRunFacet(
            parent_run.Run(str(uuid)), parent_run.Job(self._namespace, job), producer=_PRODUCER
        )


def _client(service: Address) -> Any:
    try:
        from openlineage.client import OpenLineageClient
        from openlineage.client.transport.http import HttpConfig, HttpTransport
    except ImportError as error:
        raise missing_extra("The openlineage hook", "openlineage") from error
    from keelway_plugins.certificates import TrustingAdapter, trusting_session

    config: dict[str, Any] = {"url": service.url, "timeout": TIMEOUT_SECONDS}
    if service.token:
        config["auth"] = {"type": "api_key", "apiKey": service.token}
    settings = HttpConfig.from_dict(config)
    settings.session, settings.adapter = trusting_session(), TrustingAdapter(max_retries=1)
    return OpenLineageClient(transport=HttpTransport(settings))
