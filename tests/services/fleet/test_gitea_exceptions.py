"""A clone from a forge has one commit, and an exception's age lies in the ones before."""

from tests.policies.fleet.scenes import FleetCommand, commit, write
from tests.policies.fleet.test_fleet_gate import OWN, commit_long_ago, in_days, project, waiver


def test_the_age_of_a_waiver_comes_from_the_history_on_the_forge(host, tmp_path):
    shop = project(tmp_path / "shop", loses_output=True)
    commit_long_ago(write(shop, {OWN: waiver(in_days(20))}), 70)
    host.push(commit(shop, {"README.md": "Later."}), "exceptions/shop")
    forge, env = {"kind": "gitea", "url": host.url}, {"FORGE_TOKEN": host.token}
    fleet = FleetCommand(tmp_path, [{"repo": "exceptions/shop"}], forge=forge, env=env)

    (row,) = fleet.json("exceptions")["exceptions"]

    assert (row["age_days"], row["findings"]) == (70, 1)
