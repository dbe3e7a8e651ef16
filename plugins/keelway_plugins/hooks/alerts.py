"""Posts to a webhook when a run fails."""

import html
from functools import partial

from keelway.io import DataCatalog
from keelway.masking import mask_values, remember_secret
from keelway.pipeline import Pipeline
from keelway_plugins.hooks.address import address
from keelway_plugins.hooks.background import BackgroundSender
from keelway_plugins.hooks.reporter import Reporter, RunFacts, fault, identity, now, status


class Alerts(Reporter):
    """The body has `text` for chat services, and the same facts as keys for other receivers."""

    def __init__(
        self,
        url: str | None = None,
        url_env: str | None = None,
        token_env: str | None = None,
        wait: float = 5,
    ) -> None:
        self._address = address(url, url_env, token_env)
        self._sender = BackgroundSender("the alert webhook", wait)
        if self._address:
            remember_secret(self._address.url)

    def _ended(
        self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog, error: BaseException | None
    ) -> None:
        if error is None or self._address is None:
            return
        cause = fault(error)
        tenant = f" for tenant {run.tenant}" if run.tenant else ""
        node = f" at node {cause['node']}" if cause["node"] else ""
        text = f"Run {run.run_id} of {run.project}{tenant} {status(error)}{node}: {cause['type']}"
        # Slack would take <!channel> in a name as a command.
        alert = {"version": 1, "text": html.escape(text, quote=False), "time": now()}
        alert |= identity(run) | {"status": status(error), "error": cause}
        self._sender.send(partial(self._address.post, mask_values(alert)))
        self._sender.finish()
