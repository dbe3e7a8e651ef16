"""Every public name of every module of Kedro's, with its parameters."""

import importlib
import inspect
import json
import pkgutil
import sys
from pathlib import Path


def parameters(thing):
    try:
        found = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[item.name, item.kind.name, item.default is item.empty] for item in found]


def is_kedros(thing):
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "kedro"


def list_paths():
    import kedro

    modules = ["kedro", *(item.name for item in pkgutil.walk_packages(kedro.__path__, "kedro."))]
    for name in (it for it in modules if not it.endswith("__main__")):
        module = importlib.import_module(name)
        public = {key for key, item in vars(module).items() if is_offered(key, item)}
        for key in public.union(getattr(module, "__all__", ())):
            thing = getattr(module, key)
            yield f"{name}:{key}"
            owner = thing if inspect.isclass(thing) else type(thing)
            for parent in filter(is_kedros, owner.__mro__):
                yield from (f"{name}:{key}.{item}" for item in vars(parent) if item[0] != "_")


def is_offered(name, thing):
    """All but modules, and the classes and functions of other libraries."""
    is_defined = inspect.isclass(thing) or inspect.isroutine(thing)
    is_typing = type(thing).__module__ in ("typing", "__future__")
    if name[0] == "_" or inspect.ismodule(thing) or is_typing:
        return False
    return is_kedros(thing) or not is_defined or inspect.isclass(getattr(thing, "__origin__", None))


def describe(path):
    module, _, attributes = path.partition(":")
    try:
        thing = importlib.import_module(module)
        for attribute in attributes.split("."):
            thing = getattr(thing, attribute)
    except (ImportError, AttributeError):
        return "missing"
    is_plain = inspect.isroutine(thing) or inspect.isclass(thing)
    return parameters(thing) if is_plain and not getattr(thing, "_is_protocol", False) else None


paths = json.loads(Path(sys.argv[1]).read_text()) if sys.argv[1:] else list_paths()
Path("observed.json").write_text(json.dumps({path: describe(path) for path in sorted(paths)}))
