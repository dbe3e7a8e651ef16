"""Follows the README of company-daily."""

import re
import shlex
import subprocess

import pandas as pd

from tests.framework.running.forking import Forking


def test_the_readme_walks_through_a_late_a_corrected_and_a_bad_day_and_a_backfill(
    keelway, tmp_path
):
    keelway("new", "--starter", "company-daily", "--name", "flight-days", cwd=tmp_path)
    project, outputs = tmp_path / "flight-days", []
    example = (project / "README.md").read_text().partition("## The example")[2]
    runs = Forking(tmp_path)
    try:
        for line in [
            "keelway run",
            *"".join(re.findall(r"```sh\n(.*?)```", example, re.S)).splitlines(),
        ]:
            if line.startswith("keelway "):
                words = shlex.split(line, comments=True)[1:]
                outputs.append(runs(*words, cwd=project, status=int("# fails" in line)).output)
            else:
                subprocess.run(line, shell=True, cwd=project, check=True)
    finally:
        runs.close()

    _, gaps, late, corrected, bad, states, resumed, backfill = outputs
    days = [
        sorted({int(day) for day in re.findall(r"Running \w+\[2013-03-(\d+)\]", output)})
        for output in (late, corrected, bad, resumed, backfill)
    ]
    assert days == [[3], [2], [5, 6], [5], [1, 2, 3]]
    assert re.search(r"2013-03-03 +1 +gap", gaps)
    assert "XXX" in bad
    assert re.search(r"2013-03-05 +1 +failed", states)
    flights = pd.concat(map(pd.read_csv, (project / "data/01_raw/flights").iterdir()))
    delays = flights.dropna(subset=["dep_delay"]).groupby("origin")["dep_delay"]
    report = pd.read_csv(project / "data/08_reporting/punctuality.csv")
    assert report["days"].tolist() == [6, 6, 6]
    assert report["flights"].tolist() == delays.size().tolist()
    assert report["late"].tolist() == delays.agg(lambda it: (it > 15).sum()).tolist()
