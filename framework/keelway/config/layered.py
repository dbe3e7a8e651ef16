"""One kind of config, as its environments give it together."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from keelway.config.interpolation import Interpolation
from keelway.config.merging import soft_merge
from keelway.kedro_names import DATASETS_PACKAGE
from keelway.masking import remember_credentials, remember_secrets_in

# The top-level keys of these name datasets, hooks and nodes, and say nothing of secrets.
_KEYED_BY_NAME = ("catalog", "hooks", "retries")


class Layered(Mapping[Any, Any]):
    """Resolves a top-level key when it is read, and has the secrets in it masked from then on."""

    def __init__(self, kind: str, owners: dict[Any, list[Interpolation]], *, is_soft: bool) -> None:
        """`owners` has the environments that set each key, with the one that wins at the end."""
        self._kind = kind
        self._owners = owners
        self._is_soft = is_soft

    def __getitem__(self, key: Any) -> Any:
        layers = self._owners[key]
        if self._is_soft:
            value = reduce(soft_merge, [layer.get(key) for layer in layers])
        else:
            value = layers[-1].get(key)
            if self._kind == "catalog" and len(layers) > 1:
                _keep_validator(value, layers[0], key)
        if self._kind == "credentials":
            remember_credentials(value, key)
        elif self._kind not in _KEYED_BY_NAME:
            remember_secrets_in({key: value})
        return value

    def __contains__(self, key: object) -> bool:
        return key in self._owners

    def __iter__(self) -> Iterator[Any]:
        return iter(self._owners)

    def __len__(self) -> int:
        return len(self._owners)


def _keep_validator(entry: Any, base: Interpolation, name: Any) -> None:
    """An environment moves data to another place, and the data is still to be the same."""
    replaced = base.data[name]
    if isinstance(replaced, str):
        replaced = base.get(name)
    if not (isinstance(entry, dict) and isinstance(replaced, dict)):
        return
    if "validator" in replaced and "validator" not in entry:
        types = entry.get("type"), base.resolved(replaced.get("type"), (name, "type"))
        if len({str(it).removeprefix(f"{DATASETS_PACKAGE}.") for it in types}) == 1:
            entry["validator"] = base.resolved(replaced["validator"], (name, "validator"))
