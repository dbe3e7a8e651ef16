"""Every public name of the modules that projects and plugins import, with its parameters."""

import importlib
import inspect
import json
import pkgutil
import sys
from pathlib import Path

WHOLE_MODULES = """
    kedro kedro.framework.project kedro.framework.startup kedro.framework.cli.utils kedro.utils
    kedro.logging kedro.io.core kedro.pipeline.pipeline kedro.pipeline.preview_contract
    kedro.inspection.models kedro.framework.hooks.specs kedro.framework.session.store
    kedro.framework.cli.starters kedro.framework.cli.project kedro.templates.project.hooks.utils
"""


def parameters(thing):
    try:
        found = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[item.name, item.kind.name, item.default is item.empty] for item in found]


def is_kedros(thing):
    return getattr(thing, "__module__", "").partition(".")[0] == "kedro"


def list_paths():
    import kedro

    modules = ["kedro", *(item.name for item in pkgutil.walk_packages(kedro.__path__, "kedro."))]
    # These two need IPython and FastAPI to be imported. The notebook and server tests cover them.
    for name in {*modules, *WHOLE_MODULES.split()} - {"kedro.ipython", "kedro.server.http_server"}:
        module = importlib.import_module(name)
        public = set(getattr(module, "__all__", ()))
        if name in WHOLE_MODULES.split():
            public |= {
                key
                for key, item in vars(module).items()
                if key[0] != "_" and getattr(item, "__module__", None) == name and callable(item)
            }
        for key in public:
            thing = getattr(module, key)
            yield f"{name}:{key}"
            if is_kedros(thing) and (inspect.isclass(thing) or inspect.isfunction(thing)):
                yield f"{thing.__module__}:{key}"
            for parent in filter(is_kedros, getattr(thing, "__mro__", ())):
                yield from (f"{name}:{key}.{item}" for item in vars(parent) if item[0] != "_")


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
