"""Where a hook reports to, as its options give it."""

import logging
import os
import re
from typing import Any, NamedTuple

from keelway.errors import InvalidValueError, RunError
from keelway.masking import remember_secret

TIMEOUT_SECONDS = 10
logger = logging.getLogger(__name__)


class Address(NamedTuple):
    url: str
    token: str | None

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def post(self, body: dict[str, Any]) -> None:
        # Slow to import, and a hook without a URL needs none.
        import ssl

        import httpx
        import truststore

        trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        answer = httpx.post(
            self.url, json=body, headers=self.headers, timeout=TIMEOUT_SECONDS, verify=trust
        )
        if not answer.is_success:
            raise RunError(f"it answered {answer.status_code}.")


def address(url: str | None, url_env: str | None, token_env: str | None) -> Address | None:
    """None where there is none, and then the hook must stay off the network."""
    if url and url_env:
        raise InvalidValueError("Give the address or 'url_env', not both.")
    url = url or _secret_from("url_env", url_env)
    if not url:
        return None
    if not (isinstance(url, str) and re.match(r"(?i)https?://\S+$", url)):
        raise InvalidValueError(f"The address must start with http:// or https://, unlike {url!r}.")
    return Address(url, _secret_from("token_env", token_env))


def _secret_from(option: str, variable: str | None) -> str | None:
    if variable is None:
        return None
    if not (isinstance(variable, str) and re.fullmatch(r"[A-Za-z_]\w*", variable)):
        raise InvalidValueError(f"'{option}' takes an environment variable's name, not its value.")
    if not (value := os.environ.get(variable, "").strip()):
        logger.warning("hooks.yml names the environment variable %s, which is not set.", variable)
        return None
    # A webhook's URL is its password.
    remember_secret(value)
    return value
