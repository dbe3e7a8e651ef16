"""Builds, prints, saves and loads each class of kedro-datasets: on Kedro, and then on Keelway.

One process does both, since importing the classes' libraries takes most of the time.
"""

import json
import logging
import os
import pkgutil
import re
import sys
import warnings
from importlib import import_module
from pathlib import Path

from dataset_samples import samples

from keelway.kedro_names import ALIAS_FOLDER


def stay_here(event, arguments):
    # Spark's Java process listens on this machine.
    host = arguments[0] if event == "socket.getaddrinfo" else None
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if host not in (None, "127.0.0.1"):
        raise OSError(f"a dataset tried to reach {host}")


def classes():
    package = import_module("kedro_datasets")
    for module in pkgutil.iter_modules(package.__path__):
        if module.ispkg and module.name[0] != "_":
            names = import_module(f"kedro_datasets.{module.name}").__all__
            yield from (f"{module.name}.{it}" for it in names if it.endswith(("Dataset", "Writer")))


def exercise(path, sample, versioned, seen):
    from kedro.io import DataCatalog

    entry = {"type": path, **sample.arguments, **({"versioned": True} if versioned else {})}
    if "{here}" in entry.get("filepath", ""):  # Spark's process has a working folder of its own.
        entry["filepath"] = entry["filepath"].format(here=Path.cwd())
    catalog = DataCatalog.from_config({"it": entry}, save_version="2020-01-01T00.00.00.000Z")
    seen["class"] = type(catalog["it"]).__module__
    # The engines work in two folders, and their objects lie at other addresses.
    seen["repr"] = re.sub(r"0x[0-9a-f]+|/(kedro|keelway)/", "", repr(catalog["it"]))
    if sample.data:
        catalog.save("it", sample.data())
        seen["exists"] = catalog.exists("it")
    if sample.view:
        seen["loads"] = repr(sample.view(catalog.load("it")))
    seen["files"] = sorted(str(it) for it in Path().glob("*/2020*/*"))


def observe(engine):
    observed = {}
    for name, sample in samples().items():
        path = name if name.startswith("kedro_") else f"kedro_datasets.{name}"
        for versioned in (False, True) if sample.has_versions else (False,):
            label = f"{name} versioned" if versioned else name
            (start / engine / label.replace(" ", "-")).mkdir(parents=True)
            os.chdir(start / engine / label.replace(" ", "-"))
            try:
                exercise(path, sample, versioned, observed.setdefault(label, {}))
            except Exception as error:
                observed[label]["raises"] = f"{type(error).__name__}: {error}"
    return {"engine": import_module("kedro.io").DataCatalog.__module__, "datasets": observed}


start = Path.cwd()
sys.addaudithook(stay_here)
warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)
report = {"classes": sorted(classes()), "kedro": observe("kedro")}
for loaded in [name for name in sys.modules if name.startswith("kedro")]:
    del sys.modules[loaded]
sys.path.insert(0, ALIAS_FOLDER)
report["keelway"] = observe("keelway")
(start / "observed.json").write_text(json.dumps(report))
