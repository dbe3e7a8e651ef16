"""Small projects, and runs of them that cost no new process."""

import sys

import pytest

from keelway.session import Session


def project_files(package, registry, **conf):
    """`conf` has the text of each file in conf/base."""
    return {
        "pyproject.toml": f"""
            [tool.keelway]
            package_name = "{package}"
            project_name = "{package}"
            """,
        f"src/{package}/__init__.py": "",
        f"src/{package}/settings.py": "",
        f"src/{package}/pipeline_registry.py": registry,
        **{f"conf/base/{name}.yml": text for name, text in conf.items()},
    }


def run_here(
    project, pipeline="__default__", *, tenant="acme", runner=None, run_id="nightly", **parameters
):
    """Run under the project's tenants.yml, and then forget that its package was imported."""
    (package,) = (folder.name for folder in (project / "src").iterdir())
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project)
        patch.setattr(sys, "path", list(sys.path))
        try:
            session = Session.create(
                project,
                tenant=tenant,
                tenants=project / "tenants.yml",
                runtime_params=parameters,
                run_id=run_id,
            )
            session.run(pipeline_names=[pipeline], runner=runner)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == package]:
                del sys.modules[name]
