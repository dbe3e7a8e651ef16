"""The page that `keelway fleet report` writes, on 200 projects and on a few odd ones."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.policies.fleet.scenes import (
    FleetCommand,
    commit,
    make_starter,
    new_project,
    project_files,
    write,
)
from tests.services.pages.browsing import (
    SCREENS,
    box,
    is_wider_than_the_screen,
    label_size,
    least_contrast,
    listed,
    touch,
)
from tests.services.pages.examples import make_fleet


def report_of(fleet, *options):
    fleet("report", "--output", fleet.path.with_name("report.html"), *options)
    return fleet.path.with_name("report.html")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return report_of(make_fleet(tmp_path_factory.mktemp("fleet"), 200))


def names(page):
    return page.locator(".projects td.name:visible")


def row(page, name):
    return page.locator(f'tr[data-name="{name}"]')


@pytest.mark.parametrize("screen", SCREENS)
def test_two_clicks_say_who_needs_attention_and_what_they_must_do(visit, report, screen):
    page = visit(report, screen=screen)
    page.get_by_role("link", name="9 need attention").click()
    expected = [f"{it}{n}" for it in ("fuel", "revenue", "crews") for n in ("", "-1", "-2")]
    expect(names(page)).to_have_text(expected)
    expect(row(page, "fuel").get_by_role("link", name="1 error")).to_be_in_viewport(ratio=0.99)
    expect(row(page, "crews")).to_contain_text(f"by {date.today() + timedelta(12)}")
    assert least_contrast(page) >= 4.5
    assert not is_wider_than_the_screen(page)

    row(page, "fuel").get_by_role("link", name="1 error").click()
    for words in ("pipeline_registry.py:9", "produces 'summary'", "Add it to the catalog."):
        expect(page.get_by_role("dialog")).to_contain_text(words)


def test_a_failing_project_is_the_first_row_of_the_first_screen(visit, report):
    page = visit(report)
    expect(names(page).first).to_have_text("fuel")
    expect(names(page).first).to_be_in_viewport()
    page.get_by_role("link", name="Show all 200").click()
    expect(names(page)).to_have_count(200)


def test_a_rules_name_opens_the_rule_and_back_retraces_each_step(visit, report):
    page = visit(report)
    dialog = page.get_by_role("dialog")
    row(page, "fuel").get_by_role("link", name="no-memory-outputs").click()
    expect(dialog).to_contain_text("Every final output is saved whole")
    dialog.get_by_role("link", name="fuel-2").click()
    page.reload()
    expect(dialog).to_have_accessible_name("fuel-2")

    dialog.get_by_role("link", name="Draw where").click()
    expect(page.locator(".details h3")).to_be_in_viewport()
    expect(listed(page, "All downstream")).to_have_text(["forecast-2"])
    for name in ("fuel-2", "no-memory-outputs"):
        page.go_back()
        expect(dialog).to_have_accessible_name(name)
    page.go_back()
    expect(dialog).to_be_hidden()


def test_a_figure_lists_the_projects_that_lower_it_and_a_team_has_a_link(visit, report):
    page = visit(report)
    page.get_by_role("link", name="Have validators 98%").click()
    expect(names(page)).to_have_text(["revenue", "revenue-1", "revenue-2"])
    page.get_by_label("Team", exact=True).select_option("pricing")
    expect(page.get_by_text("No project fits")).to_be_visible()
    page.get_by_label("Which projects").select_option("attention")

    sent = visit(report, "#" + page.url.partition("#")[2])
    expect(names(sent)).to_have_text(["fuel", "fuel-1", "fuel-2"])


def test_the_keyboard_alone_finds_opens_and_closes_a_project(visit, report):
    page = visit(report)
    page.keyboard.press("/")
    page.keyboard.type("churn-24")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_have_accessible_name("churn-24")
    page.keyboard.press("Escape")
    expect(names(page).get_by_role("link")).to_be_focused()
    expect(page).to_have_url(f"{report.as_uri()}#find=churn-24")


def test_a_trace_goes_beyond_a_teams_view(visit, report):
    page = visit(report, "#view=team:operations")
    box(page, "s3://lake/flights.json").click()
    expect(page.locator(".details .downstream")).to_contain_text("(7)5 are outside this view.")
    page.locator(".views").get_by_role("link", name="pricing", exact=True).click()
    expect(page.locator(".details h3")).to_have_text("s3://lake/flights.json")
    expect(page.locator(".vertex.step.downstream")).to_have_count(4)


def test_on_a_phone_a_swipe_on_the_lineage_moves_the_page_and_a_pinch_zooms(visit, report):
    page = visit(report, "#view=*", screen="phone")
    size, top = label_size(page), page.evaluate("scrollY")
    assert size >= 10
    touch(page, [(160, 300), (125, 300)], [(230, 300), (265, 300)])
    assert label_size(page) == pytest.approx(2 * size, rel=0.1)
    touch(page, [(200, 450), (200, 200)])
    page.wait_for_function("(top) => scrollY > top + 100", arg=top)


def test_a_headline_that_seems_to_disagree_with_the_rollout_is_explained(visit, tmp_path):
    new_project(make_starter(tmp_path / "starter"), tmp_path, "old", "v3")
    write(tmp_path, {"policy.yml": "keelway_versions: '>=9'\nrules: {supported-version: off}"})
    page = visit(report_of(FleetCommand(tmp_path, ["old"], policy="policy.yml")))
    expect(page.locator(".metric").first).to_contain_text("On a supported Keelway0%")
    expect(page.locator(".key")).to_have_text("up to date 1")
    expect(page.locator(".note")).to_contain_text("1 project on Keelway 0.1.0, but the policy")
    expect(row(page, "old")).to_contain_text("Move it to a supported Keelway.")


def test_each_trouble_has_its_task(visit, tmp_path):
    starter = make_starter(tmp_path / "starter")
    commit(new_project(starter, tmp_path, "open"))
    notes = commit(new_project(starter, tmp_path, "draft")) / "NOTES.md"
    commit(notes.parent, {"NOTES.md": notes.read_text().replace("Line 5.", "Our line.")})
    commit(tmp_path / "broken", project_files("broken") | {".keelway-policy.yml": "waivers: 3"})
    commit(tmp_path / "warned", project_files("warned", [("a", "b")], {"a": "data/a.json"}))
    day = date.today() + timedelta(60)
    write(tmp_path, {"policy.yml": f"enforce: {{no-memory-outputs: {{error: {day}}}}}"})
    fleet = FleetCommand(tmp_path, ["open", "draft", "warned", "broken"], policy="policy.yml")
    fleet.upgrade(status=1)

    page = visit(report_of(fleet, "--to", "v2"))

    expect(names(page)).to_have_text(["broken", "draft", "warned", "open"])
    tasks = [".keelway-policy.yml", "Finish the draft", f"fails from {day}", "Review and merge"]
    expect(page.locator(".projects .text")).to_contain_text(tasks)
    expect(page.get_by_role("link", name="3 need attention")).to_be_visible()


def test_a_teams_text_stays_text_and_its_secrets_stay_out(visit, tmp_path):
    odd = "<img src=x> & #b=c"
    place = f"abfs://lake@account/{odd}.json?sv=1&sig=made-up-signature"
    write(tmp_path / odd, project_files("a", [("a", "b")], {"a": "data/a.json", "b": place}))
    write(tmp_path / "b", project_files("b", [("a", "b")], {"a": place, "b": "data/b.json"}))
    file = report_of(FleetCommand(tmp_path, [{"path": odd, "team": odd}, "b"]))
    page = visit(file)

    names(page).get_by_role("link", name=odd).click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{odd}.json")
    page.get_by_role("link", name="Draw where").click()
    expect(page.locator(".details h3")).to_have_text(odd)
    expect(page.locator("img")).to_have_count(0)
    assert "made-up" not in file.read_text("utf-8")
