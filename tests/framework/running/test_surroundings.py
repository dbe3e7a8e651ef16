import resource
import subprocess
import sys

import pytest

from tests.framework.running.projects import Demo


def test_odd_paths_with_no_home_no_git_and_a_c_locale(tmp_path, keelway, write_files):
    demo = Demo(tmp_path / "Équipe données [2] {x}", keelway, write_files)
    demo.edit("conf/base/catalog.yml", "data/report.json", "data/résumé.json\n  versioned: true")
    demo.append(
        "conf/base/catalog.yml", '"{n}ount": {type: json.JSONDataset, filepath: "data/{n}.json"}'
    )
    bare = {"LC_ALL": "C", "PATH": ""}
    for args in (["run", "--stale-only"], ["run", "-r", "ParallelRunner"], ["runs", "show"]):
        subprocess.run(
            [sys.executable, "-m", "keelway", *args], cwd=demo.root, env=bare, check=True
        )
    assert len(list(demo.root.glob("data/résumé.json/*/résumé.json"))) == 2
    assert demo.data("am") == 6


def test_a_locale_that_cannot_spell_a_path_is_named_as_the_cause(demo):
    demo.write({"tenants.yml": "acme: {storage: données}"})
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    output = demo("run", "--tenants=tenants.yml", "--tenant=acme", env=ascii_only, status=1).output
    assert "Set LC_ALL=C.UTF-8" in output
    assert "Traceback" not in output


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
REFERENCES = "a0: [x]\n" + "".join(f"a{n + 1}: ['${{a{n}}}', '${{a{n}}}']\n" for n in range(60))


@pytest.mark.parametrize("content", [ALIASES, REFERENCES, "a: " + "[" * 10**6], ids=len)
def test_config_past_a_limit_is_refused_under_a_cap_on_memory_and_time(demo, content):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)

    demo.write({"conf/base/parameters_more.yml": content})
    command = [sys.executable, "-m", "keelway", "run"]
    result = subprocess.run(command, cwd=demo.root, preexec_fn=cap, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: conf/base/parameters_more.yml:")
    assert "more than" in result.stderr
