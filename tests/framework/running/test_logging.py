import json

import pytest

HANDLER = """
    import logging

    class Shouting(logging.StreamHandler):
        def format(self, record):
            return record.getMessage().upper()
    """


def logging_file(handler):
    return {
        "conf/logging.yml": f"version: 1\nhandlers:\n  own: {handler}\nroot: {{handlers: [own]}}\n"
    }


def test_the_logger_named_kedro_also_means_ours(demo):
    demo.write(logging_file("{class: logging.FileHandler, filename: run.log}"))
    demo.append("conf/logging.yml", "loggers: {kedro.io.data_catalog: {level: warning}}")
    assert not demo("run").output
    log = (demo.root / "run.log").read_text()
    assert "Running clean" in log
    assert "Saving" not in log


@pytest.mark.parametrize(
    ("handler", "cause"),
    [
        ("{class: subprocess.Popen, args: [touch, ran]}", "outside the modules"),
        ("{class: logging.os.system, command: touch ran}", "outside the modules"),
        ("{class: logging.basicConfig}", "not a logging.Handler"),
        ("{'()': os.system, command: touch ran}", "'()' could call any code"),
        ("{class: logging.StreamHandler, stream: 'ext://demo.planted.x'}", "outside the modules"),
    ],
)
def test_logging_config_cannot_run_code(demo, handler, cause):
    demo.write(logging_file(handler) | {"src/demo/planted.py": "open('ran', 'w')"})
    errors = demo("run", status=1).stderr
    assert "logging.yml:3: " in errors
    assert cause in errors
    assert not (demo.root / "ran").exists()


def test_a_class_on_the_allowlist_is_used(demo):
    demo.write(logging_file("{class: demo.logs.Shouting}") | {"src/demo/logs.py": HANDLER})
    demo("run", status=1, env={"KEELWAY_LOGGING_MODULE_ALLOWLIST": "demo.log"})
    assert (
        "RUNNING CLEAN" in demo("run", env={"KEELWAY_LOGGING_MODULE_ALLOWLIST": "x, demo"}).stderr
    )


def test_no_log_line_or_traceback_or_history_shows_a_secret(demo):
    leaking = """
        import logging

        def count(raw):
            try:
                raise ValueError("cannot reach " + os.environ["URL"])
            except ValueError:
                logging.getLogger(__name__).exception("Trying %s", os.environ["URL"])
                raise
        """
    demo.append("src/demo/nodes.py", leaking)
    demo.write(logging_file("{class: logging.FileHandler, filename: run.log}"))
    result = demo(
        "run", "--params", "api_key=Ferry-77", env={"URL": "pg://etl:Gr4nite@db/Ferry-77"}, status=1
    )
    stored = [(demo.root / path).read_bytes() for path in ("run.log", ".keelway/history.db")]
    for text in (result.output.encode(), *stored):
        assert b"pg://etl:***@db/***" in text
        assert b"Gr4nite" not in text
        assert b"Ferry-77" not in text


def test_with_json_logs_every_line_is_json_also_of_a_failure(demo):
    demo.write({"fail_total": ""})
    result = demo("run", "--run-id", "r1", env={"KEELWAY_LOG_FORMAT": "json"}, status=1)
    lines = [json.loads(line) for line in result.output.splitlines()]
    assert {line["run_id"] for line in lines} == {"r1"}
    assert "total went wrong" in lines[-1]["message"]


def test_what_a_node_or_its_thread_prints_is_masked(demo):
    leaking = """
        import threading

        def count(raw):
            phrase = open("conf/base/credentials.yml").read().split()[-1]
            print("using", phrase)
            thread = threading.Thread(target=int, args=[phrase])
            thread.start()
            thread.join()
            return len(raw)
        """
    demo.append("src/demo/nodes.py", leaking)
    demo.write({"conf/base/credentials.yml": "db:\n  phrase: Gr4nite-Ferry"})
    output = demo("run").output
    assert "using ***" in output
    assert "with base 10: '***'" in output
    assert "Gr4nite" not in output
