"""Many tenants of the multi-tenant starter: running them beside `xargs`, and their status."""

import os
import shutil

from keelway.history.opening import open_store
from keelway.history.records import Scope
from keelway.tenancy import read_tenants
from tests.benchmarks.harness import Row

JOBS = os.cpu_count()
AIRPORTS = "EWR", "JFK", "LGA"
ENV = {"KEELWAY_TENANTS": "tenants.yml"}


def measure(bench):
    bench.run(bench.keelway, "new", "--name", "airports", "--starter", "company-multi-tenant")
    project, count = bench.folder / "airports", 20 if bench.quick else 100
    names = _write_tenants(project, count)
    (project / "names").write_text("\n".join(names))

    def seconds(*command):
        for folder in (".keelway", "data/tenants"):
            shutil.rmtree(project / folder, ignore_errors=True)
        cost = bench.run(*command, cwd=project, env=ENV)
        assert len(list(project.glob("data/tenants/*/08_reporting/*.png"))) == count
        return cost.seconds

    bench.run(bench.keelway, "run", "--tenant", names[0], cwd=project, env=ENV)  # Compiles it.
    theirs = seconds("sh", "-c", f"xargs -P {JOBS} -n 1 '{bench.keelway}' run --tenant < names")
    ours = seconds(bench.keelway, "run", "--all-tenants", "--jobs", JOBS)
    yield Row(f"{count} tenants, {JOBS} at a time", ours, "xargs", theirs, at_least=3)
    yield _status(bench, project)


def _write_tenants(project, count):
    names = [f"t{number:04}" for number in range(count)]
    entries = (
        f"{name}: {{storage: [data/tenants/{name}], read_only: [data/01_raw], "
        f"params: {{origins: [{AIRPORTS[number % 3]}]}}}}\n"
        for number, name in enumerate(names)
    )
    (project / "tenants.yml").write_text("".join(entries))
    return names


def _status(bench, project):
    """Each tenant has a month of runs."""

    def seconds(count):
        _write_tenants(project, count)
        cost = bench.run(bench.keelway, "tenant", "status", cwd=project, env=ENV)
        assert f"Tenants: {count} ok." in cost.output
        return cost.seconds

    _write_tenants(project, 1000)
    for tenant in read_tenants(project / "tenants.yml").values():
        scope = Scope("airports", tenant.name, None, tenant.id)
        with open_store(project / ".keelway", scope, writes=True) as store, store.transaction():
            for day in range(30):
                store.end_attempt(
                    store.add_attempt(f"day-{day}", f"day-{day}", ""), "succeeded", None
                )
    many, few = bench.in_turns(lambda: seconds(1000), lambda: seconds(100))
    return Row("`tenant status` of 1,000 tenants", many, "100 tenants", few, at_most=12)
