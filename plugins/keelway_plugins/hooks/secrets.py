"""Blocks of credentials from Vault and AWS Secrets Manager, each fetched when first needed."""

import json
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from keelway.errors import InvalidValueError, did_you_mean
from keelway.hooks import hook_impl
from keelway.masking import remember_credentials
from keelway_plugins.hooks.secret_stores import SecretError, read_from_aws
from keelway_plugins.hooks.vault import Vault

_KEYS = ("vault", "aws", "region", "as")


class Secrets:
    """`credentials` maps the name that catalog entries use to the place of the secret."""

    def __init__(
        self,
        credentials: dict[str, dict[str, str]] | None = None,
        vault_address: str | None = None,
        vault_token_file: str | None = None,
        vault_kubernetes_role: str | None = None,
        vault_role_id: str | None = None,
        vault_auth_path: str | None = None,
    ) -> None:
        if not isinstance(credentials, dict | None):
            raise InvalidValueError("'credentials' must map each name to {vault: …} or {aws: …}.")
        vault = Vault(
            vault_address, vault_token_file, vault_kubernetes_role, vault_role_id, vault_auth_path
        )
        self._blocks = _Blocks(
            {
                name: cache(partial(_fetch, name, _checked(name, source), vault))
                for name, source in (credentials or {}).items()
            }
        )

    @hook_impl(tryfirst=True)
    def after_context_created(self, context: Any) -> None:
        blocks: Any = self._blocks
        context.credentials = ChainMap({}, blocks, context.credentials)


class _Blocks(Mapping[str, Any]):
    def __init__(self, fetchers: dict[str, Callable[[], Any]]) -> None:
        self._fetchers = fetchers

    def __getitem__(self, name: str) -> Any:
        return self._fetchers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._fetchers

    def __iter__(self) -> Iterator[str]:
        return iter(self._fetchers)

    def __len__(self) -> int:
        return len(self._fetchers)


def _checked(name: str, source: object) -> dict[str, str]:
    if isinstance(source, dict):
        for key in source.keys() - _KEYS:
            hint = did_you_mean(str(key), _KEYS) or f" The keys are {', '.join(_KEYS)}."
            raise InvalidValueError(f"Credentials '{name}' have no key '{key}'.{hint}")
        has_texts = all(isinstance(value, str) and value for value in source.values())
        if has_texts and ("vault" in source) != ("aws" in source):
            return source
    raise InvalidValueError(f"Credentials '{name}' need either {{vault: PATH}} or {{aws: NAME}}.")


def _fetch(name: str, source: dict[str, str], vault: Vault) -> dict[str, Any]:
    try:
        if "vault" in source:
            secret = vault.read(source["vault"])
        else:
            secret = read_from_aws(source["aws"], source.get("region"))
        block = {source["as"]: secret} if "as" in source else _as_block(secret)
    except SecretError as error:
        raise SecretError(f"Credentials '{name}' cannot be fetched: {error}") from None
    remember_credentials(block)
    return block


def _as_block(secret: Any) -> dict[str, Any]:
    try:
        block = json.loads(secret) if isinstance(secret, str) else secret
    except ValueError:
        block = None
    if not isinstance(block, dict):
        raise SecretError("the secret is not a JSON object. Name its key, as in 'as: password'.")
    return block
