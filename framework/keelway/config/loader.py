"""Loads one kind of config: the base environment, with another laid over it."""

import os
from collections import UserDict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, reduce
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar

from keelway.config import resolvers
from keelway.config.errors import ConfigError, MissingConfigException
from keelway.config.files import OPTIONAL_ENV, ConfigFiles
from keelway.config.interpolation import Interpolation
from keelway.config.layered import Layered
from keelway.config.merging import join, soft_merge
from keelway.config.reader import Document
from keelway.config.resolvers import Keys, Resolvers
from keelway.config.typed_params import TypedParams, like, typed_texts, with_texts
from keelway.errors import Position, did_you_mean
from keelway.masking import remember_credentials

if TYPE_CHECKING:
    from keelway.config.overlay import Overlay


class AbstractConfigLoader(UserDict[str, Any]):
    """A mapping from a kind of config, such as "catalog", to its contents.

    Subclass it, write `__getitem__`, and name the class as `CONFIG_LOADER_CLASS` in `settings.py`.
    """

    def __init__(
        self,
        conf_source: str | os.PathLike[str],
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.conf_source = conf_source
        self.env = env
        self.runtime_params = runtime_params or {}
        #: How runtime parameters were typed on a command line, by their dotted names.
        self.typed_params = typed_texts(self.runtime_params)
        if isinstance(runtime_params, TypedParams):
            self.runtime_params = dict(runtime_params)

    def get(self, key: str, default: Any = None) -> Any:
        """One kind of config, or `default` if the loader does not know that kind."""
        try:
            return self[key]
        except KeyError:
            return default


class OmegaConfigLoader(AbstractConfigLoader):
    """Reads from a folder, an archive or a URL. A kind that is assigned replaces its files.

    `loader["parameters"]` raises `ConfigError` where a file cannot be used, and
    `MissingConfigException` where a folder, or every file of that kind, is missing.

    Args:
        conf_source: The folder, archive or URL that holds the environments.
        env: The environment to lay over the base; by default `default_run_env`.
        runtime_params: Values to lay over the parameters, and for `${runtime_params:…}`.
        config_patterns: For each kind of config, the globs of its files.
        base_env: The environment that is always read; by default `conf_source` itself.
        default_run_env: The environment to use where `env` is not given.
        custom_resolvers: Functions for `${name:…}`, by name.
        merge_strategy: For each kind, `"soft"` to merge key by key, or `"destructive"`.
        ignore_hidden: Whether to pass over files and folders whose names start with a dot.
        restrict_runtime_params_type_selection: Whether `runtime_params` come from a request, and
            so may neither choose a class nor leave the fixed part of a path.

    Example:
        >>> loader = OmegaConfigLoader("conf", env="prod", base_env="base")
        >>> loader["parameters"]["model"]
        {'depth': 3}
    """

    #: Internal: is given each new loader's resolvers. Only `compat` sets it.
    share_with: ClassVar[Callable[[Resolvers], None] | None] = None

    def __init__(
        self,
        conf_source: str | os.PathLike[str],
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        *,
        config_patterns: dict[str, list[str]] | None = None,
        base_env: str | None = None,
        default_run_env: str | None = None,
        custom_resolvers: dict[str, Callable[..., Any]] | None = None,
        merge_strategy: dict[str, str] | None = None,
        ignore_hidden: bool = True,
        restrict_runtime_params_type_selection: bool = False,
    ) -> None:
        super().__init__(conf_source, env, runtime_params)
        self.base_env = base_env or ""
        self.default_run_env = default_run_env or ""
        self.merge_strategy = merge_strategy or {}
        self.ignore_hidden = ignore_hidden
        self.restrict_runtime_params_type_selection = restrict_runtime_params_type_selection
        self.config_patterns = {
            kind: [f"{kind}*", f"{kind}*/**", f"**/{kind}*"]
            for kind in ("catalog", "parameters", "credentials")
        }
        self.config_patterns |= {"globals": ["globals.yml"], **(config_patterns or {})}
        self.files = ConfigFiles(os.fspath(conf_source), self.base_env, ignore_hidden=ignore_hidden)
        #: The names that a `${runtime_params:…}` has asked for.
        self.runtime_params_read: set[str] = set()
        #: The dotted names of the parameters that a `${…}` has referred to.
        self.references: set[str] = set()
        #: Internal: a tenant's own settings.
        self.overlay: Overlay | None = None
        self._custom_resolvers = dict(custom_resolvers or {})
        self._documents: dict[str, list[Document]] = {}
        # For each kind that was asked about: the files that set each top-level key.
        self._setters: dict[str, dict[Any, list[Document]]] = {}
        self._share_resolvers()

    def __getitem__(self, key: str) -> Any:
        if key in self.data:
            return self.data[key]
        config = dict(self.lazy(key))
        # As in Kedro, asking for the base alone is content with what the base has.
        is_base_alone = bool(self.env) and self.env == self.base_env
        if not (config or self._documents[key] or key == "globals" or is_base_alone):
            raise MissingConfigException(
                f"{self.files.shown('')} has no {key} file in {' or '.join(self.environments())}. "
                f"Add one whose name fits {self.config_patterns[key]}."
            )
        return config

    # Tells whether a subclass or a test's mock has replaced it, which `lazy` would pass over.
    _own_lookup = __getitem__

    def lazy(self, kind: str, patterns: Sequence[str] | None = None) -> Mapping[Any, Any]:
        """Like `self[kind]`, but a key is resolved when it is read, and files may be lacking."""
        if kind in self.data:
            assigned: Mapping[Any, Any] = self.data[kind]
            return assigned
        if patterns is None and kind not in self.config_patterns:
            raise KeyError(f"No files are known as '{kind}'. Add it to config_patterns.")
        strategy = self.merge_strategy.get(kind, "destructive")
        if strategy not in ("soft", "destructive"):
            raise ConfigError(f"A merge strategy is 'soft' or 'destructive', not '{strategy}'.")
        table = self._resolvers(kind)
        owners: dict[Any, list[Interpolation]] = {}
        files = self._files_by_env(kind, patterns or self.config_patterns[kind])
        joined = {env: join(found, by_leaf=kind == "parameters") for env, found in files.items()}
        overlaid, own = self._overlaid(kind, patterns or self.config_patterns[kind], joined)
        self._documents[kind] += own
        given = self._given(kind, [*overlaid.values()], table)
        for env, data in joined.items():
            locate = partial(_locate, own[::-1] + files[env])
            layer = self._layer(kind, overlaid[env], given, table, locate)
            # Only the base takes keys that --params or an overlay brings, or they would hide its
            # whole block.
            for key in data if env != self.base_env else layer.data:
                if kind == "parameters" or not str(key).startswith("_"):
                    owners.setdefault(key, []).append(layer)
        if kind == "credentials":
            # A node may open these files by itself, so they are masked before any is asked for.
            for key, layers in owners.items():
                remember_credentials(_literals(layers[-1].data[key]), key)
        return Layered(kind, owners, is_soft=strategy == "soft")

    def add_resolver(self, name: str, resolver: Callable[..., Any]) -> None:
        """Have `${name:…}` call this function, in the config that is loaded from now on."""
        self._custom_resolvers[name] = resolver
        self._share_resolvers()

    def _share_resolvers(self) -> None:
        if share := OmegaConfigLoader.share_with:
            # A tenant's values must stay out of reach of another tenant's session.
            share({} if "tenant" in self._custom_resolvers else self._resolvers("parameters"))

    def add_overlay(self, location: str | None, params: Mapping[str, Any]) -> None:
        """Internal: lay a tenant's files and parameters over the environments."""
        from keelway.config.overlay import Overlay  # Most runs have none.

        hidden = self.ignore_hidden
        files = ConfigFiles(location, self.base_env, ignore_hidden=hidden) if location else None
        self.overlay = Overlay(self.files, files, params)

    def _overlaid(
        self, kind: str, patterns: Sequence[str], layers: dict[str, dict[Any, Any]]
    ) -> tuple[dict[str, dict[Any, Any]], list[Document]]:
        """Each layer gets the changes, so that a `${…}` in any of them follows."""
        if self.overlay is None:
            return layers, []
        from keelway.config.overlay import laid_over

        groups = self.overlay.documents(self.environments(), patterns)
        changes = self.overlay.changes(kind, groups)
        overlaid = {env: laid_over(kind, data, changes) for env, data in layers.items()}
        return overlaid, list(chain.from_iterable(groups))

    @staticmethod
    def _register_new_resolvers(resolvers: dict[str, Callable[..., Any]]) -> None:
        """Kedro's private name, by which plugins add resolvers to every loader of the process."""
        from keelway.config.full_grammar import register  # It imports OmegaConf.

        register(resolvers)

    def _files_by_env(self, kind: str, patterns: Sequence[str]) -> dict[str, list[Document]]:
        files: dict[str, list[Document]] = {}
        read: list[Document] = []
        self._documents[kind] = read
        self._setters.pop(kind, None)
        every_pattern = [*patterns, *chain.from_iterable(self.config_patterns.values())]
        for env in self.environments():
            with self.files.listing_once():
                self.files.refuse_misnamed(env, kind, every_pattern)
                self.files.warn_of_other_names(env, kind, patterns, every_pattern)
                found = self.files.documents(env, patterns)
            files[env] = [item for item in found if not any(item is other for other in read)]
            read += files[env]
        return files

    def _typed(self) -> TypedParams:
        return with_texts(self.runtime_params, self.typed_params)

    def _given(self, kind: str, layers: list[dict[Any, Any]], table: Resolvers) -> dict[str, Any]:
        """The runtime parameters to lay over this kind, in the types that its files have."""
        if kind != "parameters":
            return {}
        if not (typed := self._typed().typed):
            return self.runtime_params
        files = Interpolation(reduce(soft_merge, layers), table, partial(_locate, []))
        replaced = _resolved_where_given(files, files.data, self.runtime_params, ())
        given: dict[str, Any] = like(replaced, self.runtime_params, "", typed)
        return given

    def load_and_merge_dir_config(
        self,
        conf_path: str,
        patterns: Sequence[str],
        key: str,
        processed_files: set[Any],
        read_environment_variables: bool | None = False,
    ) -> dict[str, Any]:
        """One folder of the config source alone, for a subclass that merges in its own way."""
        folder = os.path.relpath(conf_path, self.conf_source)
        documents = self.files.documents("" if folder == "." else folder, patterns)
        data = join(documents, by_leaf=key == "parameters")
        data = self._overlaid(key, patterns, {folder: data})[0][folder]
        table = self._resolvers("credentials" if read_environment_variables else key)
        given = self._given(key, [data], table)
        layer = self._layer(key, data, given, table, partial(_locate, documents))
        shown = (name for name in layer.data if key == "parameters" or str(name)[:1] != "_")
        return dict(Layered(key, {name: [layer] for name in shown}, is_soft=False))

    def locate(self, kind: str, *keys: Any) -> Position | None:
        """Where a key of a kind that was loaded stands, in the environment that wins."""
        documents = self._documents.get(kind, [])
        if keys and kind not in self._setters:
            self._setters[kind] = _by_top_level_key(documents)
        candidates = reversed(self._setters[kind].get(keys[0], []) if keys else documents)
        return next(filter(None, (document.locate(*keys) for document in candidates)), None)

    def digest(self) -> str:
        """Changes when a file of these environments does. Credentials are left out."""
        secret = self.config_patterns["credentials"]
        own = self.overlay.digest(secret) if self.overlay else ""
        return self.files.digest(self.environments(), without=secret) + own

    def environments(self) -> list[str]:
        """The base, and the environment that is laid over it."""
        envs = list(
            dict.fromkeys([self.base_env, self.env or self.default_run_env or self.base_env])
        )
        source = self.files.source
        for env in envs:
            if env != OPTIONAL_ENV and not source.has_folder(env):
                others = {path.partition("/")[0] for path in source.files_under("")}
                hint = did_you_mean(env, others) or " Check --env and --conf-source."
                raise MissingConfigException(f"There is no folder {self.files.shown(env)}.{hint}")
        return envs

    def _layer(
        self,
        kind: str,
        data: dict[Any, Any],
        given: dict[str, Any],
        table: Resolvers,
        locate: Callable[..., Any],
    ) -> Interpolation:
        if self.restrict_runtime_params_type_selection and self.runtime_params:
            from keelway.config import untrusted  # Only the server's runs need it.

            untrusted.refuse_interpolations(self.runtime_params)
            untrusted.refuse_overreach(kind, data, self.runtime_params, table, locate)
        if kind != "parameters":
            return Interpolation(data, table, locate, is_secret=kind == "credentials")
        merged = soft_merge(data, given)
        return Interpolation(merged, table, locate, given=self._typed(), references=self.references)

    def _resolvers(self, kind: str) -> Resolvers:
        table: dict[str, Callable[..., Any]] = {
            "globals": resolvers.globals_resolver(cache(lambda: self["globals"])),
            "runtime_params": resolvers.RuntimeParamsResolver(
                self._typed(), self.runtime_params_read
            ),
        }
        if kind == "credentials":
            table["oc.env"] = resolvers.environment_variable
        table |= self._custom_resolvers
        if kind == "globals":
            table["globals"] = resolvers.unavailable("write ${name} to refer to another global.")
            table["runtime_params"] = resolvers.unavailable(
                "a global cannot use runtime_params. Use the resolver where the value is needed."
            )
        return table

    def keys(self) -> Any:
        """The kinds of config that the loader knows."""
        return self.config_patterns.keys()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(conf_source={self.files.shown('')!r}, env={self.env!r})"


def _resolved_where_given(files: Interpolation, value: Any, given: Any, keys: Keys) -> Any:
    """The part of the files that the runtime parameters replace. The rest may well need them."""
    if isinstance(value, dict) and isinstance(given, dict):
        shared = [key for key in given if key in value]
        return {k: _resolved_where_given(files, value[k], given[k], (*keys, k)) for k in shared}
    try:
        return files.resolved(value, keys)
    except ConfigError:
        return None


def _literals(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _literals(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literals(item) for item in value]
    return None if isinstance(value, str) and "${" in value else value


def _by_top_level_key(documents: list[Document]) -> dict[Any, list[Document]]:
    setters: dict[Any, list[Document]] = {}
    for document in documents:
        for key in document.data or ():
            setters.setdefault(key, []).append(document)
    return setters


def _locate(documents: list[Document], *keys: Any) -> Position | None:
    places = (item.locate(*keys[:size]) for size in range(len(keys), 0, -1) for item in documents)
    return next(filter(None, places), None)
