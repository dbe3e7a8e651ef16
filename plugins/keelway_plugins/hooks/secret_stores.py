"""Reads one secret from Vault or from AWS Secrets Manager."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from keelway.errors import KeelwayError
from keelway.masking import remember_secret
from keelway_plugins.aws.clients import client
from keelway_plugins.hooks.address import TIMEOUT_SECONDS

_REFUSALS = {
    "Forbidden": "403 for '{path}'. Check that the token is live, and may read the path.",
    "InvalidPath": "404 for '{path}'. In a version 2 store a path is like secret/data/NAME.",
    "VaultDown": "503 for '{path}'. It may be sealed.",
}


class SecretError(KeelwayError):
    """A secret store did not give a secret."""


class Vault:
    def __init__(self, address: str | None, token_file: str | None) -> None:
        self._address = address
        self._token_file = token_file

    def read(self, path: str) -> Any:
        """The secret at this path, from either version of the key-value store."""
        # A late import: it takes 0.2 s, which a run that needs no secret from Vault is spared.
        import hvac

        if not (address := self._address or os.environ.get("VAULT_ADDR")):
            raise SecretError("Vault has no address. Set VAULT_ADDR, or 'vault_address'.")
        if ".." in path.split("/"):
            raise SecretError(f"the path '{path}' holds '..'. Write it plainly.")
        # hvac itself reads VAULT_CACERT, and the variables of a client certificate.
        vault = hvac.Client(
            address,
            self._token(),
            namespace=os.environ.get("VAULT_NAMESPACE"),
            timeout=TIMEOUT_SECONDS,
        )
        try:
            body = vault.adapter.get(f"/v1/{quote(path.strip('/'))}")["data"]
        except hvac.exceptions.VaultError as error:
            answer = _REFUSALS.get(type(error).__name__, "an error for '{path}'.")
            raise SecretError(f"Vault answered {answer.format(path=path)}") from None
        except OSError as error:
            raise SecretError(f"Vault at {address} cannot be reached: {error}.") from None
        except (TypeError, KeyError):
            raise SecretError(f"{address} does not answer as Vault does.") from None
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
    except Exception as error:  # botocore's errors share no base class.
        raise SecretError(f"Secrets Manager did not give '{name}': {error}") from None
