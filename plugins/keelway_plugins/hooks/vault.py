"""Logs in to Vault, and reads secrets from it."""

# hvac takes 0.2 s to import, which a run that needs no secret from Vault is spared.
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from keelway.errors import InvalidValueError
from keelway.masking import remember_secret
from keelway_plugins.hooks.address import TIMEOUT_SECONDS
from keelway_plugins.hooks.secret_stores import SecretError

_POD_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"
_LOGIN_TOKEN = "~/.vault-token"
_REFUSALS = {
    "Forbidden": "403 for '{path}'. Check that the token is live, and may read the path.",
    "InvalidPath": "404 for '{path}'. In a version 2 store a path is like secret/data/NAME.",
    "VaultDown": "503 for '{path}'. It may be sealed.",
}


@dataclass
class Vault:
    """`token_file` holds what the login needs: a token, a pod's token, or a secret id."""

    address: str | None
    token_file: str | None
    kubernetes_role: str | None
    role_id: str | None
    auth_path: str | None

    def __post_init__(self) -> None:
        if self.kubernetes_role and self.role_id:
            raise InvalidValueError("Give 'vault_kubernetes_role' or 'vault_role_id', not both.")

    def read(self, path: str) -> Any:
        """The secret at this path, from either version of the key-value store."""
        import hvac

        if ".." in path.split("/"):
            raise SecretError(f"the path '{path}' holds '..'. Write it plainly.")
        url = f"/v1/{quote(path.strip('/'))}"
        try:
            had_token = "_token" in vars(self)
            try:
                body = self._client(self._token).adapter.get(url)["data"]
            except hvac.exceptions.Forbidden:
                if not had_token:
                    raise
                # A long run outlives its token.
                vars(self).pop("_token", None)
                body = self._client(self._token).adapter.get(url)["data"]
        except hvac.exceptions.VaultError as error:
            answer = _REFUSALS.get(type(error).__name__, "an error for '{path}'.")
            raise SecretError(f"Vault answered {answer.format(path=path)}") from None
        except OSError as error:
            raise SecretError(f"Vault at {self._url} cannot be reached: {error}.") from None
        except (TypeError, KeyError):
            raise SecretError(f"{self._url} does not answer as Vault does.") from None
        return body["data"] if set(body) == {"data", "metadata"} else body

    @property
    def _url(self) -> str:
        if not (address := self.address or os.environ.get("VAULT_ADDR")):
            raise SecretError("Vault has no address. Set VAULT_ADDR, or 'vault_address'.")
        return address

    def _client(self, token: str) -> Any:
        import hvac

        from keelway_plugins.certificates import trusting_session

        # hvac itself reads these variables, and those of a client certificate.
        names_authority = os.environ.get("VAULT_CACERT") or os.environ.get("VAULT_CAPATH")
        return hvac.Client(
            self._url,
            token,
            namespace=os.environ.get("VAULT_NAMESPACE"),
            timeout=TIMEOUT_SECONDS,
            session=None if names_authority else trusting_session(),
        )

    @cached_property
    def _token(self) -> str:
        """Kept, since an AppRole's secret id may be good for one login only."""
        if self.kubernetes_role:
            jwt = _secret_in(self.token_file or _POD_TOKEN)
            return self._log_in("kubernetes", self.kubernetes_role, jwt)
        if self.role_id:
            if not (secret_id := self._given("VAULT_SECRET_ID")):
                raise SecretError(
                    "the AppRole has no secret id. Set VAULT_SECRET_ID, or 'vault_token_file'."
                )
            return self._log_in("approle", self.role_id, secret_id)
        if token := self._given("VAULT_TOKEN"):
            return token
        if Path(_LOGIN_TOKEN).expanduser().exists():
            return _secret_in(_LOGIN_TOKEN)
        raise SecretError(
            "there is no Vault token. Run `vault login`, set VAULT_TOKEN, or give "
            "'vault_kubernetes_role' or 'vault_role_id'."
        )

    def _given(self, variable: str) -> str:
        if self.token_file:
            return _secret_in(self.token_file)
        remember_secret(secret := os.environ.get(variable, "").strip())
        return secret

    def _log_in(self, method: str, role: str, proof: str) -> str:
        import hvac

        path = str(self.auth_path or method).strip("/").removeprefix("auth/")
        try:
            answer = getattr(self._client("").auth, method).login(role, proof, mount_point=path)
        except hvac.exceptions.VaultError as error:
            cause = "; ".join(error.errors or ()) or type(error).__name__
            raise SecretError(
                f"Vault refused the login at auth/{path}: {cause}. Check the role, and "
                "'vault_auth_path'."
            ) from None
        token: str = answer["auth"]["client_token"]
        remember_secret(token)
        return token


def _secret_in(file: str) -> str:
    try:
        secret = Path(file).expanduser().read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise SecretError(f"{file} cannot be read: {error.strerror}.") from None
    if not secret:
        raise SecretError(f"{file} is empty.")
    remember_secret(secret)
    return secret
