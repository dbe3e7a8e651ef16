"""Calls to a forge's HTTP API, with paging, rate limits and retries."""

import logging
import ssl
import time
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import httpx
import truststore

from keelway_policies.fleet.errors import FleetError, ForgeRefusalError, RepositoryError

_ATTEMPTS = 5
_DEFAULT_WAIT = 60.0
# GitHub's hourly quota is the longest that any forge makes a client wait.
_LONGEST_WAIT = 3700.0
_PASSING_FAULTS = (500, 502, 503, 504)

logger = logging.getLogger(__name__)


class Api:
    """Reads may come from several threads. Writes come from one, `write_gap` seconds apart."""

    def __init__(self, base: str, headers: Mapping[str, str], *, write_gap: float = 0) -> None:
        self._base = base
        self._client = httpx.Client(
            base_url=base,
            headers={"User-Agent": "keelway", **headers},
            timeout=60,
            # The system's store, which git trusts too.
            verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )
        self._write_gap = write_gap
        self._next_write = 0.0
        self._next_call = 0.0

    def get(self, path: str) -> Any:
        return self._json(self._send("GET", path))

    def pages(self, path: str, within: str = "", **query: str | int) -> Iterator[Any]:
        """`within` is the key of the list, where each page is an object."""
        params = httpx.QueryParams(query)
        while True:
            response = self._send("GET", path, params=params)
            page = self._json(response)
            yield from (page[within] or ()) if within else page
            if "next" not in response.links:
                return
            # Only the query is taken, so that the token goes to the configured host alone.
            params = httpx.URL(response.links["next"]["url"]).params

    def write(self, method: str, path: str, body: Mapping[str, Any]) -> Any:
        _sleep_until(self._next_write)
        try:
            response = self._send(method, path, json=body)
            return self._json(response) if response.content else None
        finally:
            self._next_write = time.time() + self._write_gap

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        # Repeating a write is safe: a forge refuses a second open request from one branch.
        request = self._client.build_request(method, path, **options)
        for attempt in range(_ATTEMPTS):
            _sleep_until(self._next_call)
            is_last = attempt == _ATTEMPTS - 1
            try:
                response = self._client.send(request)
            except httpx.RequestError as error:
                if "CERTIFICATE_VERIFY_FAILED" in str(error):
                    raise FleetError(
                        f"The certificate of {self._base} is not trusted: {error}. Add its "
                        "authority to the system's store, or name it in SSL_CERT_FILE."
                    ) from None
                if is_last:
                    raise FleetError(
                        f"Cannot reach {self._base}: {error}. Check the forge's 'url'."
                    ) from None
                time.sleep(2**attempt / 4)
                continue
            if response.is_success:
                return response
            if (moved := response.next_request) and _origin(moved) == _origin(request):
                request = moved
            elif (wait := _rate_limit_wait(response)) is not None:
                self._hold(wait, is_last=is_last)
            elif response.status_code in _PASSING_FAULTS and not is_last:
                time.sleep(2**attempt / 4)
            else:
                break
        raise self._refusal(response)

    def _hold(self, seconds: float, *, is_last: bool) -> None:
        if is_last or seconds > _LONGEST_WAIT:
            raise FleetError(
                f"{self._base} keeps limiting this token's rate. Nothing is lost: run again later."
            )
        logger.warning("The forge's rate limit was reached. Waiting %d s.", seconds)
        self._next_call = max(self._next_call, time.time() + seconds)

    def _refusal(self, response: httpx.Response) -> FleetError | ForgeRefusalError:
        status = response.status_code
        # GitLab answers 401 to a good token whose role may not merge.
        if status == 401 and not response.url.path.endswith("/merge"):
            return FleetError(f"{self._base} refused the token. Check that it has not expired.")
        if status == 404:
            return ForgeRefusalError("not found, or the token may not see it", status)
        try:
            answer = response.json()
            reason = f"{answer.get('message') or answer['error']} {answer.get('errors') or ''}"
        except (ValueError, AttributeError, KeyError):
            reason = response.reason_phrase
        return ForgeRefusalError(f"the forge answered {status}: {reason.strip()[:300]}", status)

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise RepositoryError(
                f"{self._base} did not answer in JSON; check the forge's 'kind' and 'url'"
            ) from None


def timestamp(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text.replace("Z", "+00:00")) if text else None


def _rate_limit_wait(response: httpx.Response) -> float | None:
    """Seconds to wait, or None where the answer is not about the rate."""
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    for prefix in ("x-ratelimit-", "ratelimit-"):
        reset = headers.get(f"{prefix}reset", "")
        if headers.get(f"{prefix}remaining") == "0" and reset.isdecimal():
            return max(float(reset) - time.time(), 0) + 1
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return _DEFAULT_WAIT
    return None


def _origin(request: httpx.Request) -> tuple[str, bytes]:
    return request.url.scheme, request.url.netloc


def _sleep_until(moment: float) -> None:
    if (remaining := moment - time.time()) > 0:
        time.sleep(remaining)
