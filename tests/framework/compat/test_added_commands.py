import pytest

PLUGIN = """
    import click
    from kedro.framework.cli.hooks import cli_hook_impl
    from kedro.framework.cli.utils import KedroCliError, forward_command

    print("imported", __name__)

    @click.group()
    def commands():
        pass

    @forward_command(commands)
    @click.pass_obj
    def greet(metadata, args, **options):
        if "--fail" in args:
            raise KedroCliError("no greeting today")
        print("hello", metadata.project_name, *args)

    @commands.command()
    def registry():
        print("the plugin's registry")

    def start():
        print("started")

    class Hooks:
        @cli_hook_impl
        def before_command_run(self, project_metadata, command_args):
            print("before", project_metadata.package_name, command_args)

        @cli_hook_impl
        def after_command_run(self, exit_code):
            print("after", exit_code)

    hooks = Hooks()
"""
DECLARED = """
    [kedro.project_commands]
    x = {0}:commands
    [kedro.cli_hooks]
    x = {0}:hooks
    [kedro.init]
    x = {0}:start
"""


@pytest.fixture
def install(tmp_path, write_files):
    def plugin(name, code=PLUGIN, declared=DECLARED):
        files = {f"{name}.py": code, f"{name}-1.dist-info/entry_points.txt": declared.format(name)}
        return {"PYTHONPATH": write_files(tmp_path / "site", files)}

    return plugin


def test_a_plugins_command_runs_between_its_hooks(keelway, legacy, install):
    env = install("kedro_greeter")

    assert keelway("greet", "--loud", cwd=legacy / "src", env=env).stdout.splitlines() == [
        "imported kedro_greeter",
        "started",
        "before legacy ['greet', '--loud']",
        "hello Legacy --loud",
        "after 0",
    ]
    failed = keelway("greet", "--fail", cwd=legacy, env=env, status=1)
    assert "after 1" in failed.stdout
    assert failed.stderr == "Error: no greeting today\n"


def test_cli_hooks_see_the_status_of_a_run(keelway, legacy, install):
    env = install("kedro_greeter")

    assert keelway("run", cwd=legacy, env=env).stdout.endswith("after 0\n")
    assert "after 1" in keelway("run", "-n", "absent", cwd=legacy, env=env, status=1).stdout


def test_the_project_comes_before_plugins_and_they_before_keelway(keelway, legacy, install):
    env = install("kedro_greeter")
    assert "the plugin's registry" in keelway("registry", cwd=legacy, env=env).stdout

    own = PLUGIN.replace("the plugin's", "the project's") + "    cli = commands\n"
    (legacy / "src/legacy/cli.py").write_text(f"if True:{own}")

    assert "the project's registry" in keelway("registry", cwd=legacy, env=env).stdout
    listed = keelway("compat", "commands", cwd=legacy, env=env).stdout
    assert "greet  (legacy.cli)" in listed
    assert "greet  (kedro-greeter)" in listed


def test_help_and_the_gate_import_neither_plugins_nor_the_project(keelway, legacy, install):
    env = install("kedro_greeter")
    (legacy / "src/legacy/cli.py").write_text("print('imported cli')")

    shown = keelway("--help", cwd=legacy, env=env).output
    assert "kedro-greeter" in shown
    assert "imported " not in shown
    checked = keelway("check", cwd=legacy, env=env, status=None).output
    assert "imported cli" not in checked
    assert "imported kedro_greeter" not in checked


def test_telemetry_and_disabled_plugins_are_never_imported(keelway, legacy, install):
    install("kedro_telemetry", declared=DECLARED + "    [kedro.hooks]\n    x = {0}:hooks")
    env = install("kedro_greeter")
    (legacy / "src/legacy/settings.py").write_text("DISABLE_HOOKS_FOR_PLUGINS = ('kedro-greeter',)")

    assert "imported" not in keelway("run", cwd=legacy, env=env).output


def test_a_plugin_that_cannot_be_imported_does_not_stop_a_run(keelway, legacy, install):
    env = install("kedro_broken", "import absent", "[kedro.global_commands]\nx = {0}:commands")

    result = keelway("run", cwd=legacy, env=env)

    assert "kedro-broken 1 cannot be loaded: No module named 'absent'" in result.stderr
    assert (legacy / "data/hello.txt").read_text() == "HELLO"


def test_a_plugin_whose_hooks_miss_a_name_stops_the_run_and_is_named(keelway, legacy, install):
    env = install("kedro_old", "from kedro.io.core import _gone", "[kedro.hooks]\nx = {0}:hooks")

    error = keelway("run", cwd=legacy, env=env, status=1).stderr

    assert "kedro-old 1 cannot be loaded: cannot import name '_gone' from 'kedro.io.core'." in error
    assert "Traceback" not in error


def test_a_command_that_copies_the_flags_of_run_gets_kedros_and_no_others(keelway, legacy):
    (legacy / "src/legacy/cli.py").write_text(
        "import click\n"
        "from kedro.framework.cli.project import run\n"
        "cli = click.Group(commands=[run])\n"
        "@cli.command(params=run.params)\n"
        "def again(params, **flags):\n"
        "    click.get_current_context().invoke(run, params=params)\n"
    )

    keelway("again", "--params", "word=hi", cwd=legacy)

    assert (legacy / "data/hi.txt").read_text() == "HI"
    assert "No such option" in keelway("again", "--dry-run", cwd=legacy, status=2).stderr
    assert "shout" in keelway("run", "--dry-run", cwd=legacy).stdout


def test_a_misspelt_command_gets_a_hint_even_in_a_project_that_cannot_be_opened(keelway, legacy):
    (legacy / "src/legacy/__init__.py").write_text("import absent")

    assert "Did you mean 'run'?" in keelway("runn", cwd=legacy, status=2).stderr
