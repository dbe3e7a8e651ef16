"""The page that `keelway graph` writes, on 400 nodes in 20 namespaces, of which one failed."""

import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.framework.tenancy.projects import project_files
from tests.services.pages import examples
from tests.services.pages.browsing import (
    SCREENS,
    box,
    is_wider_than_the_screen,
    label_size,
    least_contrast,
    listed,
    style,
    touch,
)

FAILED = "region_7.make_report_fares"


@pytest.fixture(scope="module")
def after_a_failed_run(keelway, write_files, tmp_path_factory):
    def write(registry, catalog, data):
        files = project_files("example", registry, catalog=catalog) | data
        folder = write_files(tmp_path_factory.mktemp("project"), files)
        keelway("run", "--keep-going", cwd=folder, status=1)
        keelway("graph", "--output", "graph.html", cwd=folder)
        return folder / "graph.html"

    return write


@pytest.fixture(scope="module")
def regions(after_a_failed_run):
    return after_a_failed_run(examples.REGISTRY, examples.CATALOG, {"data/orders.json": "1"})


def selected(page):
    return page.locator(".details h3")


@pytest.mark.parametrize("screen", SCREENS)
def test_one_click_says_what_failed_why_what_it_blocked_and_where_the_data_is(
    visit, regions, screen
):
    page = visit(regions, screen=screen)
    page.get_by_role("link", name=f"{FAILED} failed").click()

    expect(selected(page)).to_have_text(FAILED)
    expect(page.locator(".details .error")).to_contain_text("3 <b>negative</b> values")
    expect(page.locator(".blocked h4")).to_have_text("Blocked (21)")
    expect(listed(page, "Blocked").first).to_have_text("region_7.report")
    expect(listed(page, "Reads")).to_contain_text(["data/region_7/score.json"])
    expect(box(page, FAILED)).to_be_in_viewport(ratio=0.99)
    assert label_size(page) >= 10
    assert least_contrast(page) >= 4.5
    assert not is_wider_than_the_screen(page)


def test_the_password_in_an_error_is_nowhere_in_the_file(regions):
    assert "https://me:***@host.example" in regions.read_text("utf-8")
    assert "made-up" not in regions.read_text("utf-8")


def test_a_dataset_says_where_it_is_stored(visit, regions):
    page = visit(regions, "#view=region_3")
    box(page, "region_3.clean_table").click()
    expect(page.locator(".details")).to_contain_text("data/region_3/clean.json")
    box(page, "region_3.clean_fares").click()
    expect(page.locator(".details")).to_contain_text("in memory")


def test_a_reload_keeps_the_view_and_back_returns_to_the_one_before(visit, regions):
    page = visit(regions)
    box(page, "region_3").click()
    box(page, "region_3.clean").click()
    box(page, "region_3.enrich").click()
    page.get_by_label("Zoom in").click()
    size = label_size(page)
    page.wait_for_function("() => history.state?.at[2] > 1")

    page.reload()
    expect(selected(page)).to_have_text("region_3.enrich")
    assert label_size(page) == pytest.approx(size)
    link = "#" + page.url.partition("#")[2]

    page.go_back()
    expect(selected(page)).to_have_text("region_3.clean")
    page.go_back()
    expect(selected(page)).to_be_hidden()
    page.go_back()
    expect(page.locator(".vertex.group")).to_have_count(20)
    expect(selected(visit(regions, link))).to_have_text("region_3.enrich")


def test_a_trace_goes_beyond_the_view_and_outlives_it(visit, regions):
    page = visit(regions, "#view=region_3&pick=step:region_3.score")
    expect(page.locator(".details .downstream")).to_contain_text("(25)20 are outside this view.")

    page.get_by_role("link", name="region_13", exact=True).click()
    expect(selected(page)).to_have_text("region_3.score")
    expect(page.locator(".vertex.step.downstream")).to_have_count(20)

    page.get_by_role("link", name="Draw the whole trace").click()
    expect(page.locator(".vertex.step.downstream")).to_have_count(25)
    expect(page.locator(".vertex.step.upstream")).to_have_count(14)


def test_nodes_that_did_not_run_have_a_list_and_a_colour(visit, regions):
    page = visit(regions)
    page.get_by_role("link", name="21 not run").click()
    expect(page.locator(".results a.entry")).to_have_count(21)
    page.keyboard.press("Enter")
    expect(listed(page, "Blocked by")).to_have_text([FAILED])

    names = ("region_7.report", FAILED, "region_7.score")
    assert len({style(box(page, it).locator("rect"), "fill") for it in names}) == 3
    page.get_by_role("searchbox").fill("not run")
    expect(page.locator(".results h4")).to_have_text("21 found")


def test_upstream_and_downstream_differ_in_colour_and_in_line(visit, regions):
    page = visit(regions, "#pick=step:region_3.enrich")
    up, down = (page.locator(f".edge.{it}").first for it in ("upstream", "downstream"))
    for name in ("stroke", "strokeDasharray"):
        assert style(up, name) != style(down, name)


def test_a_namespace_opens_with_readable_names_that_fill_the_canvas(visit, regions):
    page = visit(regions)
    box(page, "region_3").click()
    expect(box(page, "region_3.make_clean_fares").locator("text").first).to_be_visible()
    assert label_size(page) >= 10
    drawing, canvas = (page.locator(it).bounding_box() for it in (".drawing", ".canvas"))
    assert drawing["width"] > canvas["width"] / 2
    assert drawing["height"] > canvas["height"] / 2


def test_at_double_zoom_the_drawing_has_most_of_the_window(visit, regions):
    page = visit(regions, screen="zoomed")
    assert page.locator(".canvas").bounding_box()["height"] > 250
    page.get_by_role("button", name="Views").click()
    page.locator(".views").get_by_role("link", name="region_12", exact=True).click()
    expect(page.locator(".lists")).to_be_hidden()
    assert label_size(page) >= 10


def test_a_phone_has_a_legend_a_pinch_and_a_panel_that_closes(visit, regions):
    page = visit(regions, "#view=region_3", screen="phone")
    expect(page.locator(".legend")).to_be_in_viewport(ratio=0.99)
    box(page, "region_3.clean").tap()
    node, panel = (
        box(page, "region_3.clean").bounding_box(),
        page.locator(".details").bounding_box(),
    )
    assert node["y"] + node["height"] <= panel["y"]
    page.get_by_label("Close", exact=True).tap()
    expect(page.locator(".details")).to_be_hidden()

    before = label_size(page)
    touch(page, [(160, 400), (125, 400)], [(230, 400), (265, 400)])
    assert label_size(page) == pytest.approx(2 * before, rel=0.1)


def test_search_puts_the_exact_name_first_and_the_arrows_move_through_it(visit, regions):
    page = visit(regions)
    page.keyboard.press("/")
    page.keyboard.type("region_1.clean")
    page.keyboard.press("Enter")
    expect(selected(page)).to_have_text("region_1.clean")

    page.get_by_role("searchbox").fill("clean")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(selected(page)).to_have_text("region_2.clean")


def test_the_keyboard_alone_moves_through_the_drawing(visit, regions):
    page = visit(regions, "#pick=step:region_3.clean")
    page.locator(".canvas").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(selected(page)).to_have_text("region_3.clean_table")
    page.keyboard.press("Escape")
    expect(selected(page)).to_be_hidden()


def test_resizing_the_window_keeps_the_zoom(visit, regions):
    page = visit(regions, "#view=region_3")
    opening = label_size(page)
    page.get_by_label("Zoom in").click()
    page.set_viewport_size({"width": 1000, "height": 700})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert label_size(page) == pytest.approx(1.4 * opening)


def test_namespaces_are_in_the_order_of_their_numbers_and_slow_nodes_took_time(visit, regions):
    page = visit(regions)
    expect(page.locator("[data-view^=region]")).to_have_text([f"region_{n}" for n in range(20)])
    expect(page.locator(".slowest")).to_contain_text("region_2.make_clean_fares")
    times = page.locator(".slowest small").all_inner_texts()
    assert not [it for it in times if re.fullmatch(r"\d ms", it)]


def test_a_node_that_runs_for_each_key_names_the_key_that_failed(visit, after_a_failed_run):
    days = {f"data/days/2026-03-0{day}.json": str(day - 2) for day in (1, 2, 3)}
    page = visit(after_a_failed_run(examples.DAILY_REGISTRY, examples.DAILY_CATALOG, days))
    page.get_by_role("link", name="invert failed").click()
    for words in ("1 key failed, 2 keys finished", "2026-03-02: ZeroDivisionError", "data/days"):
        expect(page.locator(".details")).to_contain_text(words)

    listed(page, "Blocked").first.click()
    expect(page.locator(".details")).to_contain_text("not run for all keys\n2 keys finished")


def touches(point, rectangle):
    return all(
        -0.01 <= point[axis] - rectangle[axis] <= rectangle[axis + 2] + 0.01 for axis in (0, 1)
    )


def overlap(a, b):
    return all(min(a[n] + a[n + 2], b[n] + b[n + 2]) > max(a[n], b[n]) for n in (0, 1))


def test_boxes_never_overlap_and_edges_join_their_ends_even_in_cycles(visit, regions):
    page = visit(regions)

    @given(
        st.lists(st.tuples(st.integers(30, 300), st.integers(24, 45)), min_size=1, max_size=14),
        st.lists(st.tuples(st.integers(0, 13), st.integers(0, 13)), max_size=30, unique=True),
        st.sampled_from([[1000, 700], [390, 600], [640, 250]]),
    )
    def check(sizes, pairs, screen):
        edges = [[a, b] for a, b in pairs if a != b and max(a, b) < len(sizes)]
        layout = page.evaluate("it => layOut(...it)", [list(map(list, sizes)), edges, screen])
        boxes = layout["boxes"]
        assert [tuple(it[2:]) for it in boxes] == sizes
        assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
        for (a, b), route in zip(edges, layout["routes"], strict=True):
            assert touches(route[0], boxes[a])
            assert touches(route[-1], boxes[b])

    check()


def test_a_chain_deeper_than_the_call_stack_runs_one_way(visit, regions):
    assert visit(regions).evaluate("""() => {
      const edges = listOf(14999, (it) => [it, it + 1]);
      const { boxes, sideways } = layOut(listOf(15000, () => [60, 24]), edges, [1000, 700]);
      return edges.every(([a, b]) => boxes[a][+!sideways] < boxes[b][+!sideways]);
    }""")
