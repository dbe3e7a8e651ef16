"""Keelway is a platform too, and checks its own starters as a company does."""

import pytest

from keelway_starters.packaged import TEMPLATES
from tests.services.programs import program
from tests.services.starters.conftest import CHECKOUT
from tests.services.starters.shell import Shell


@pytest.mark.parametrize("starter", sorted(folder.name for folder in TEMPLATES.glob("company-*")))
def test_it_installs_runs_and_passes_its_tests_and_the_strict_gate(starter):
    if starter == "company-spark":
        program("java")
    shell = Shell(CHECKOUT, SPARK_LOCAL_IP="127.0.0.1")

    output = shell.run(f"keelway platform check --starter {starter} --profile strict")

    assert f"ok      {starter}, new: test" in output
    assert "Passed: no findings" in output
