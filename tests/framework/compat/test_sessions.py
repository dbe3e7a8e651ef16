def test_a_service_session_keeps_simultaneous_runs_apart(aliased, legacy):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        from kedro.framework.session import KedroServiceSession
        from kedro.runner import SequentialRunner

        runner = SequentialRunner()
        service = KedroServiceSession.create(serving_mode=True)
        with service, ThreadPoolExecutor(4) as pool:
            run = lambda n: service.run(runtime_params={"word": f"w{n}"}, runner=runner)
            list(pool.map(run, range(12)))
            print(service.load_context({"word": "x"}).params, service.load_context().params)
    """

    assert aliased(code, legacy) == "{'word': 'x'} {'word': 'hello'}\n"
    written = {path.stem: path.read_text() for path in (legacy / "data").iterdir()}
    assert written == {f"w{number}": f"W{number}" for number in range(12)}


def test_the_service_session_can_be_a_projects_session_class(keelway, legacy):
    (legacy / "src/legacy/settings.py").write_text(
        "from kedro.framework.session import KedroServiceSession as SESSION_CLASS"
    )

    keelway("run", "--params", "word=hi", cwd=legacy)

    assert (legacy / "data/hi.txt").read_text() == "HI"


def test_a_store_gets_the_error_and_no_secret(keelway, legacy, write_files):
    settings = """
        from pathlib import Path
        from kedro.framework.session.store import BaseSessionStore

        class SESSION_STORE_CLASS(BaseSessionStore):
            def save(self):
                Path("kept.txt").write_text(repr(self.data))
    """
    write_files(legacy, {"src/legacy/settings.py": settings})

    keelway("run", "--params", "word=[1],password=hunter22", cwd=legacy, status=1)

    kept = (legacy / "kept.txt").read_text()
    assert "'type': 'AttributeError'" in kept
    assert "hunter22" not in kept


def test_what_a_script_changes_in_the_globals_reaches_its_sessions(aliased, legacy, tmp_path):
    (legacy / "conf").rename(tmp_path / "other")
    code = f"""
        from kedro.framework.project import pipelines, settings
        from kedro.framework.session import KedroSession
        from kedro.framework.startup import bootstrap_project

        bootstrap_project(".")
        settings.set("CONF_SOURCE", "other")
        pipelines["copy"] = pipelines["__default__"]
        KedroSession.create({str(tmp_path)!r}).run(pipeline_names=["copy"])
    """

    aliased(code, legacy)

    assert (tmp_path / "data/hello.txt").read_text() == "HELLO"


def test_a_snapshot_needs_no_credentials_and_shows_no_password(aliased, legacy):
    (legacy / "conf/base/catalog.yml").write_text(
        "shout: {type: no.Such, filepath: 'sftp://me:hunter22@host/a', credentials: absent}"
    )
    code = """
        from kedro.inspection import get_project_snapshot
        snapshot = get_project_snapshot(".")
        print(snapshot.datasets["shout"].filepath, snapshot.parameters, snapshot.metadata)
    """

    printed = aliased(code, legacy)

    assert printed.startswith("sftp://me:***@host/a ['word']")
    assert "kedro_version='1.2.0'" in printed


def test_a_projects_own_setting_is_back_after_a_test_has_patched_it(legacy, aliased):
    (legacy / "src/legacy/settings.py").write_text("CONF_SOURCE = 'own'")
    code = """
        from unittest.mock import patch
        from kedro.framework.project import settings
        from kedro.framework.startup import bootstrap_project

        bootstrap_project(".")
        with patch.object(settings, "CONF_SOURCE", "outer"), patch.object(settings, "HOOKS", [1]):
            with patch.object(settings, "CONF_SOURCE", "inner"):
                print(settings.CONF_SOURCE)
            print(settings.CONF_SOURCE)
        print(settings.CONF_SOURCE, settings.HOOKS)
        """

    assert aliased(code, legacy).split() == ["inner", "outer", "own", "()"]
