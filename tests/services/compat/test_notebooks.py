"""Notebooks, in a real kernel that `keelway jupyter setup` installed."""

import json
import urllib.request

import pytest
from jupyter_client.manager import start_new_kernel

from tests.services.compat import shop
from tests.services.compat.engines import keelway_alone, keelway_beside_kedro
from tests.services.programs import free_port, server


@pytest.fixture
def root(tmp_path, write_files, monkeypatch):
    for variable in ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR", "HOME"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    return write_files(tmp_path / "shop", shop.FILES | {"notebooks/.gitkeep": ""})


@pytest.fixture
def cell(root):
    keelway_alone().command("jupyter", "setup", cwd=root)
    manager, client = start_new_kernel(180, "keelway_shop", cwd=root / "notebooks")

    def run(code, status="ok"):
        """What the cell prints, and the cells that it adds."""
        printed = []
        reply = client.execute_interactive(
            code, timeout=180, output_hook=lambda sent: printed.append(sent["content"].get("text"))
        )["content"]
        text = "".join(filter(None, printed))
        assert reply["status"] == status, (text, reply)
        return text, [item["text"] for item in reply.get("payload", ())]

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_kernel_has_the_project_reloads_it_and_writes_out_a_node(root, cell):
    assert "4 local" in cell("print(len(catalog.load('orders')), context.env or 'local')")[0]
    assert "'large'" in cell("print(catalog.describe_datasets('sales'))")[0]
    assert (
        "'Cairo': 120.6" in cell("print(session.run(pipeline_names=['sales'])['totals'].load())")[0]
    )

    sales = root / "src/shop/pipelines/sales/__init__.py"
    sales.write_text(sales.read_text().replace('name="tidy"', 'name="tidy_up"'))
    cell("%reload_kedro --env prod --params least=100,rounding.digits=0")
    assert "tidy_up" in cell("print(pipelines['sales'].describe())")[0]
    assert "prod 100" in cell("print(context.env, context.params['least'])")[0]
    assert "Riyadh" not in cell("print(session.run(tags=['money'])['totals'].load())")[0]

    (code,) = cell("%load_node large")[1]
    cell(code)
    assert "[120.55]" in cell("print(list(_.amount))")[0]
    assert "Did you mean 'large'?" in cell("%load_node larg", status="error")[0]
    assert "not in a project" in cell("%reload_keelway /", status="error")[0]


def test_ipython_opens_with_the_project_in_the_environment_asked_for(root):
    code = "print('found', context.params['rounding'], 'orders' in catalog)"

    result = keelway_alone().command("ipython", "--env", "prod", "-c", code, cwd=root)

    assert "found Rounding(digits=1, label='prod') True" in result.stdout


def test_kedros_extension_opens_a_project_from_elsewhere(root, tmp_path):
    code = f"%load_ext kedro.ipython\n%reload_kedro {root}\nprint('found', list(pipelines))"

    result = keelway_alone().script("-m", "IPython", "-c", code, cwd=tmp_path)

    assert "found ['__default__', 'notes', 'sales']" in result.stdout


@pytest.mark.parametrize("application", ["lab", "notebook"])
def test_jupyter_starts_with_the_projects_kernel_as_its_default(root, tmp_path, application):
    with open(root / "src/shop/settings.py", "a") as settings:
        settings.write(
            '\nDISABLE_HOOKS_FOR_PLUGINS = ("kedro-dagster", "kedro-mlflow", "kedro-viz")\n'
        )
    engine, port = keelway_beside_kedro(), free_port()
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    line = [engine.python, "-m", "keelway", "jupyter", application, *options]
    env = engine.environment({"JUPYTER_TOKEN": "test"})

    with (
        server(line, port, tmp_path / "log", cwd=root, env=env),
        urllib.request.urlopen(f"http://127.0.0.1:{port}/api/kernelspecs?token=test") as response,
    ):
        kernels = json.load(response)

    assert kernels["default"] == "keelway_shop"
    assert kernels["kernelspecs"]["keelway_shop"]["spec"]["display_name"] == "Keelway (shop)"
