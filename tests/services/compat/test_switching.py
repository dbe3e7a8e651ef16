"""`keelway compat`, in an environment of its own that can see real Kedro."""

import subprocess

from tests.services.compat.engines import Engine, keelway_beside_kedro

WHOSE = "from kedro.pipeline import Node; print(Node.__module__)"


def test_a_bare_python_gets_keelway_only_between_enable_and_disable(tmp_path):
    beside = keelway_beside_kedro()
    packages = beside.script("-c", "import site; print(*site.getsitepackages())", cwd=tmp_path)
    subprocess.run([beside.python, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (own_packages,) = tmp_path.glob("env/lib/*/site-packages")
    (own_packages / "beside.pth").write_text(packages.stdout)
    engine = Engine(str(tmp_path / "env/bin/python"), "keelway")

    def bare(*args):
        return subprocess.check_output(
            [engine.python, *args], env=engine.environment(), cwd=tmp_path, text=True
        )

    def compat(action):
        return engine.command("compat", action, cwd=tmp_path).stdout

    assert compat("status").startswith("disabled")
    compat("enable")
    assert compat("status").startswith("enabled")
    assert bare("-c", WHOSE) == "keelway.pipeline.node\n"
    assert bare("-m", "kedro", "--version").startswith("keelway")
    compat("disable")
    assert "site-packages/kedro/" in compat("status")
    assert bare("-c", WHOSE).endswith("kedro.pipeline.node\n")


def test_the_alias_refuses_to_start_after_real_kedro(tmp_path):
    code = "import kedro; from keelway.plugins import alias; alias.install()"
    engine = keelway_beside_kedro()

    result = subprocess.run(
        [engine.python, "-c", code], env=engine.environment(), capture_output=True, text=True
    )

    assert result.returncode == 1
    assert "Kedro itself is imported already" in result.stderr
