"""An HTTP endpoint, through requests."""

# The libraries are extras and slow to import, so each is imported where it is used.
import json
import re
from typing import Any

from keelway.errors import DatasetError
from keelway.io import AbstractDataset
from keelway.io.definitions import build_dataset
from keelway.masking import remember_credentials, remember_secrets_in
from keelway_plugins.datasets.file_dataset import Arguments
from keelway_plugins.datasets.libraries import require
from keelway_plugins.datasets.nested_datasets import guarded

_TIMEOUT_SECONDS = 60
_RECORDS_IN_A_REQUEST = 100


class APIDataset(AbstractDataset[Any, Any]):
    """With GET it loads a `requests.Response`. With POST or PUT it saves records as JSON."""

    def __init__(
        self,
        *,
        url: str,
        method: str = "GET",
        load_args: Arguments | None = None,
        save_args: Arguments | None = None,
        credentials: Any = None,
        metadata: Arguments | None = None,
        response_dataset: str | type | Arguments | None = None,
    ) -> None:
        require(self, "requests")
        self._url, self._method = url, method.upper()
        if self._method not in ("GET", "POST", "PUT"):
            raise DatasetError(f"'method' is '{method}'. Use GET to load, and POST or PUT to save.")
        given = (load_args if self._method == "GET" else save_args) or {}
        request = {"timeout": _TIMEOUT_SECONDS, **given}
        if credentials is not None:
            if request.get("auth") is not None:
                raise DatasetError("It has both 'credentials' and 'auth'. Keep the credentials.")
            request["auth"] = credentials
        self._chunk_size = request.pop("chunk_size", _RECORDS_IN_A_REQUEST)
        if not isinstance(self._chunk_size, int) or self._chunk_size < 1:
            raise DatasetError(f"'chunk_size' is {self._chunk_size!r}. Give 1 or more.")
        self._send_individually = request.pop("send_individually", False)
        # YAML has only lists, and requests takes these pairs only as tuples.
        for key in ("auth", "cert", "timeout"):
            if isinstance(request.get(key), list):
                request[key] = tuple(request[key])
        remember_secrets_in([url, {key: it for key, it in request.items() if key != "auth"}])
        if isinstance(request.get("auth"), tuple):
            remember_credentials(request["auth"], "auth")
        self._request_args = request
        self._responses: AbstractDataset[Any, Any] | None = None
        if response_dataset is not None:
            is_entry = isinstance(response_dataset, dict)
            entry: Any = response_dataset if is_entry else {"type": response_dataset}
            self._responses = build_dataset("response_dataset", entry)
        self.metadata = metadata

    def load(self) -> Any:
        if self._method != "GET":
            raise DatasetError(f"{self._label} only saves. Loading needs 'method: GET'.")
        with self._session() as session:
            return self._send(session)

    def save(self, data: Any) -> None:
        if self._method == "GET":
            raise DatasetError(f"{self._label} only loads. Saving needs 'method: POST' or 'PUT'.")
        bodies = self._bodies(data)
        # Found now, a value that JSON cannot hold does not leave the first requests sent.
        json.dumps(bodies, allow_nan=False)
        if self._responses is not None:
            guarded(self._responses, self, write=True)
        with self._session() as session:
            for sent, body in enumerate(bodies):
                try:
                    response = self._send(session, json=body)
                except DatasetError as error:
                    before = f" The first {sent} of {len(bodies)} requests were accepted."
                    raise DatasetError(f"{error}{before if sent else ''}") from None
        if self._responses is not None:
            self._responses.save(_as_kept_by(self._responses, response))

    def get_last_response(self) -> Any:
        """What `response_dataset` kept of the answer to the last save."""
        if self._responses is None:
            raise DatasetError(f"{self._label} keeps no responses. Give it a 'response_dataset'.")
        guarded(self._responses, self, write=False)
        return self._responses.load()

    def _bodies(self, data: Any) -> list[Any]:
        if not isinstance(data, list):
            return [json.loads(data) if isinstance(data, str) else data]
        if not data:
            raise DatasetError(
                f"{self._label} was given an empty list, so there is nothing to send."
            )
        size = self._chunk_size
        chunks = [data[start : start + size] for start in range(0, len(data), size)]
        return data if self._send_individually else chunks

    def _session(self) -> Any:
        import requests

        from keelway_plugins.certificates import trusting_session

        # An entry that names its own authority trusts no other.
        is_default = self._request_args.get("verify", True) is True
        return trusting_session() if is_default else requests.Session()

    def _send(self, session: Any, accepted: tuple[int, ...] = (), **settings: Any) -> Any:
        import requests

        try:
            response = session.request(self._method, self._url, **self._request_args | settings)
            if response.status_code not in accepted:
                response.raise_for_status()
            return response
        except requests.RequestException as error:
            # Every error in the chain quotes the URL, so none of them is kept.
            cause = _without_query(f"{type(error).__name__}: {error}")
            raise DatasetError(f"The request of {self._label} failed: {cause}") from None

    def _exists(self) -> bool:
        if self._method != "GET":
            return False
        with self._session() as session, self._send(session, (404, 410), stream=True) as answer:
            return bool(answer.ok)

    def _locations(self) -> list[str]:
        return [self._url]

    def _describe(self) -> Arguments:
        return {"url": _without_query(self._url), "method": self._method}


def _without_query(text: str) -> str:
    """Services take their keys there, under any name."""
    return re.sub(r"\?[^\s'\"]+", "?...", text)


def _as_kept_by(dataset: AbstractDataset[Any, Any], response: Any) -> Any:
    kind = type(dataset).__name__
    if kind in ("JSONDataset", "YAMLDataset"):
        return response.json()
    return response.text if kind == "TextDataset" else response
