"""Reads one secret from Vault or from AWS Secrets Manager."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from keelway.errors import KeelwayError
from keelway.masking import remember_secret
from keelway_plugins.aws.clients import client
from keelway_plugins.hooks.address import TIMEOUT_SECONDS


class SecretError(KeelwayError):
    """A secret store did not give a secret."""


class Vault:
    def __init__(self, address: str | None, token_file: str | None) -> None:
        self._address = address
        self._token_file = token_file

    def read(self, path: str) -> Any:
        import ssl

        import httpx

        if not (address := self._address or os.environ.get("VAULT_ADDR")):
            raise SecretError("Vault has no address. Set VAULT_ADDR, or 'vault_address'.")
        if ".." in path.split("/"):
            raise SecretError(f"the path '{path}' holds '..'. Write it plainly.")
        headers = {"X-Vault-Token": self._token()}
        if namespace := os.environ.get("VAULT_NAMESPACE"):
            headers["X-Vault-Namespace"] = namespace
        authority = os.environ.get("VAULT_CACERT")
        try:
            answer = httpx.get(
                f"{address.rstrip('/')}/v1/{quote(path.strip('/'))}",
                headers=headers,
                timeout=TIMEOUT_SECONDS,
                verify=ssl.create_default_context(cafile=authority) if authority else True,
            )
            body = answer.json()["data"] if answer.is_success else None
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            raise SecretError(f"Vault at {address} cannot be reached: {error}.") from None
        except (ValueError, KeyError):
            raise SecretError(f"{address} does not answer as Vault does.") from None
        if body is None:
            fix = {
                403: "Check that the token is live, and that its policy may read the path.",
                404: "A path in a version 2 key-value store has 'data' in it: secret/data/NAME.",
                503: "It may be sealed.",
            }.get(answer.status_code, "")
            raise SecretError(f"Vault answered {answer.status_code} for '{path}'. {fix}".strip())
        return body["data"] if set(body) == {"data", "metadata"} else body

    def _token(self) -> str:
        token = os.environ.get("VAULT_TOKEN", "")
        if self._token_file:
            try:
                token = Path(self._token_file).expanduser().read_text(encoding="utf-8")
            except OSError as error:
                raise SecretError(f"{self._token_file} cannot be read: {error.strerror}.") from None
        if not (token := token.strip()):
            raise SecretError("there is no Vault token. Set VAULT_TOKEN, or 'vault_token_file'.")
        remember_secret(token)
        return token


def read_from_aws(name: str, region: str | None) -> Any:
    if name.startswith("arn:") and name.count(":") > 3:
        region = region or name.split(":")[3]
    try:
        manager = client("secretsmanager", "Secrets Manager", region_name=region)
        return manager.get_secret_value(SecretId=name).get("SecretString")
    except KeelwayError:
        raise
    except Exception as error:
        raise SecretError(f"Secrets Manager did not give '{name}': {error}") from None
