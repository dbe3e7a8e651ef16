"""The same projects and command lines on Kedro and on Keelway."""

import re
import shlex
import shutil
import tarfile

import pytest

from tests.services.compat import shop
from tests.services.compat.engines import kedro, keelway_alone, keelway_beside_kedro

VERSION = re.compile(r"\d{4}-\d\d-\d\dT[\d.]+Z")
PLUGINS_OFF = '\nDISABLE_HOOKS_FOR_PLUGINS = ("kedro-dagster", "kedro-mlflow", "kedro-viz")\n'


@pytest.fixture
def make_shop(tmp_path, write_files):
    def make(name, *additions):
        root = write_files(tmp_path / name, shop.FILES)
        for files in additions:
            write_files(root, files)
        with open(root / "src/shop/settings.py", "a") as settings:
            settings.write(PLUGINS_OFF)
        return root

    return make


def data_of(root):
    files = sorted(path for path in (root / "data").rglob("*") if path.is_file())
    return [(VERSION.sub("V", str(path.relative_to(root))), path.read_bytes()) for path in files]


def journal_of(root):
    journal = root / "journal.jsonl"
    return VERSION.sub("V", journal.read_text()).splitlines() if journal.exists() else []


def outcome(engine, root, lines, env=None):
    """Each line's exit status, the data that they leave, and the hook calls that they cause."""
    results = [engine.command(*shlex.split(line), cwd=root, env=env, status=None) for line in lines]
    print(*(result.stdout for result in results))
    return [result.returncode for result in results], data_of(root), journal_of(root)


@pytest.mark.parametrize(
    ("lines", "statuses"),
    [
        (["run", "run --from-nodes large --params least=100,day=monday"], [0, 0]),
        (["run --env prod --to-outputs east.note", "run --only-missing-outputs"], [0, 0]),
        (["run --pipelines sales", "run --namespaces west"], [0, 0]),
        (["run --pipeline sales --nodes tidy", "run --config nightly.yml"], [0, 0]),
        (["run --params least=-1", "run --pipelines absent"], [1, 1]),
    ],
    ids=lambda value: " then ".join(map(str, value)),
)
def test_command_lines_leave_the_same_files_and_hook_calls(make_shop, lines, statuses):
    theirs = outcome(kedro(), make_shop("kedro"), lines)

    assert theirs[0] == statuses
    assert outcome(keelway_alone(), make_shop("keelway"), lines) == theirs


@pytest.mark.parametrize(
    ("additions", "line", "sign"),
    [
        (shop.OWN_CLASSES, "run --runner shop.parts.Runner --params day=1", "own store"),
        (shop.OWN_COMMANDS, "run --config nightly.yml", "own run"),
    ],
    ids=["classes", "cli.py"],
)
def test_a_projects_own_parts_are_used_as_in_kedro(make_shop, additions, line, sign):
    theirs = outcome(kedro(), make_shop("kedro", additions), [line])

    assert theirs[0] == [0]
    assert sign in "".join(theirs[2])
    assert outcome(keelway_alone(), make_shop("keelway", additions), [line]) == theirs


def test_spawned_workers_do_what_kedro_does_in_sequence_with_kedro_installed_or_not(make_shop):
    status, data, journal = outcome(kedro(), make_shop("kedro"), ["run"], {"KEDRO_ENV": "prod"})
    env = {"KEDRO_ENV": "prod", "KEDRO_MP_CONTEXT": "spawn"}

    for name, engine in [("alone", keelway_alone()), ("beside", keelway_beside_kedro())]:
        ours = outcome(engine, make_shop(name), ["run --runner ParallelRunner"], env)
        assert (ours[0], ours[1], sorted(ours[2])) == (status, data, sorted(journal))


def test_versions_that_either_wrote_load_in_the_other(make_shop):
    root = make_shop("shop")
    note = root / "data/reports/east-xx.txt"
    kedro().command("run", "--pipelines=sales", "--params=rounding.label=first", cwd=root)
    (first,) = (root / "data/reports/latest/totals.json").iterdir()

    keelway_alone().command("run", "--pipelines=notes", cwd=root)
    assert "first" in note.read_text()
    keelway_alone().command("run", "--pipelines=sales", "--params=rounding.label=second", cwd=root)
    kedro().command("run", "--pipelines=notes", cwd=root)
    assert "second" in note.read_text()
    keelway_alone().command("run", "--pipelines=notes", f"-lv=totals:{first.name}", cwd=root)
    assert "first" in note.read_text()


SCRIPT = """
import dataclasses, json
from kedro.framework.project import pipelines, settings
from kedro.framework.session import KedroServiceSession, KedroSession
from kedro.framework.session.session import KedroSessionError
from kedro.framework.startup import bootstrap_project
from kedro.inspection import get_project_snapshot

metadata = bootstrap_project(".")
from shop.hooks import note
note(metadata, sorted(pipelines), settings.CONF_SOURCE, len(settings.HOOKS))
snapshot = get_project_snapshot(".", runtime_params={"day": "monday"})
snapshot.pipelines.sort(key=lambda pipeline: pipeline.name)
note(json.dumps(dataclasses.asdict(snapshot), sort_keys=True))

with KedroSession.create(env="prod") as session:
    context = session.load_context()
    note(context.params, context.config_loader["globals"], sorted(session.store))
    note(list(session.run(pipeline_name="sales", to_nodes=["tidy"])))
    try:
        session.run()
    except KedroSessionError:
        note("one run only")

with KedroServiceSession.create(session_id="service", serving_mode=True) as service:
    for day in ("monday", "tuesday"):
        outputs = service.run(pipeline_names=["sales"], runtime_params={"day": day})
        note(outputs["totals"].load())
"""


def test_a_script_drives_sessions_and_inspection_as_in_kedro(make_shop):
    seen = []
    for name, engine in [("kedro", kedro()), ("keelway", keelway_alone())]:
        root = make_shop(name)
        engine.script("-c", SCRIPT, cwd=root)
        seen.append((data_of(root), journal_of(root)))

    assert '["one run only"]' in seen[0][1]
    assert seen[1] == seen[0]


def test_a_project_from_kedro_new_passes_its_tests_runs_and_logs(tmp_path, write_files):
    tools = "--tools=lint,test,log,docs,data"
    kedro().command("new", "--name=shop", tools, "--example=n", "--telemetry=no", cwd=tmp_path)
    theirs, ours = tmp_path / "shop", tmp_path / "copy"
    own_tests = keelway_alone().script("-m", "pytest", "-o", "addopts=", cwd=theirs)
    assert "1 passed" in own_tests.stdout
    kedro().command("pipeline", "create", "orders", cwd=theirs)
    write_files(
        theirs,
        {
            "data/01_raw/orders.csv": "city,amount\ncairo,1.5\ncairo,2\ndubai,4\n",
            "conf/base/catalog.yml": """
                orders: {type: pandas.CSVDataset, filepath: data/01_raw/orders.csv}
                totals: {type: pandas.CSVDataset, filepath: data/08_reporting/totals.csv}
                """,
            "src/shop/pipelines/orders/pipeline.py": """
                import logging
                from kedro.pipeline import Node, Pipeline

                def add_up(orders):
                    logging.getLogger(__name__).info("Adding up")
                    return orders.groupby("city", as_index=False).sum()

                def create_pipeline(**kwargs):
                    return Pipeline([Node(add_up, "orders", "totals")])
                """,
        },
    )
    shutil.copytree(theirs, ours, ignore=shutil.ignore_patterns("info.log"))

    kedro().command("run", cwd=theirs)
    output = keelway_alone().command("run", cwd=ours).stdout

    assert data_of(ours) == data_of(theirs)
    assert "Adding up" in output
    log = (ours / "info.log").read_text()
    assert "Adding up" in log
    assert "Saving totals" in log


def test_a_packaged_project_runs_from_its_wheel_and_config_archive(make_shop, tmp_path):
    root, engine = make_shop("shop"), keelway_beside_kedro()
    engine.command("package", cwd=root)
    archive = root / "dist/conf-shop.tar.gz"
    with tarfile.open(archive) as tar:
        assert [name for name in tar.getnames() if "local" in name] == ["conf/local"]
    (wheel,) = (root / "dist").glob("*.whl")
    server = tmp_path / "server"
    shutil.copytree(root / "data", server / "data")
    engine.script("-m", "pip", "install", "--no-deps", "--target", server, wheel, cwd=tmp_path)

    options = ["--conf-source", archive, "--env=prod", "--runner=ParallelRunner"]
    engine.script("-m", "shop", *options, cwd=server, env={"KEDRO_MP_CONTEXT": "spawn"})

    assert (server / "data/reports/west-xx.txt").read_text().endswith("(Grace)")


SESSIONS = """
from kedro.framework.session import KedroSession
from kedro.framework.startup import bootstrap_project

def say(folder, **options):
    try:
        KedroSession.create(folder, **options).run(pipeline_names=["sales"])
        print("outcome: ran")
    except Exception as error:
        print("outcome:", type(error).__name__)

bootstrap_project(".")
say("misspelt")
say(".", runtime_params={"rounding.label": "new"})
"""


def test_a_missing_folder_fails_as_in_kedro_but_a_dotted_parameter_is_not_passed_over(make_shop):
    theirs, ours = make_shop("kedro"), make_shop("keelway")

    def outcomes(engine, root):
        return re.findall(r"(?m)^outcome: (\w+)", engine.script("-c", SESSIONS, cwd=root).stdout)

    assert outcomes(kedro(), theirs) == ["MissingConfigException", "ran"]
    assert '"plain"' in next(theirs.glob("data/reports/latest/*/*/totals.json")).read_text()
    assert outcomes(keelway_alone(), ours) == ["MissingConfigException", "ConfigError"]
