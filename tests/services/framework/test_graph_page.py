"""The page that `keelway graph` writes, in Chromium."""

from playwright.sync_api import expect, sync_playwright

from tests.framework.tenancy.projects import project_files
from tests.services.programs import program

REGISTRY = """
    from keelway import Node, Pipeline

    def register_pipelines():
        chain = Pipeline([Node(abs, f"t{n}", f"t{n + 1}", name=f"step_{n}") for n in range(25)])
        areas = [Pipeline(chain, namespace=f"area_{n}", inputs="t0") for n in range(20)]
        return {"__default__": sum(areas)}
    """


def test_one_of_500_nodes_is_found_and_traced(keelway, write_files, tmp_path):
    write_files(tmp_path, project_files("areas", REGISTRY, catalog=""))
    keelway("graph", "--output", "graph.html", cwd=tmp_path)
    address, errors, requests = (tmp_path / "graph.html").as_uri(), [], []

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        expect(page.locator(".vertex.group:visible")).to_have_count(20)

        page.keyboard.press("/")
        page.keyboard.type("area_7.step_24")
        page.keyboard.press("Enter")

        expect(page.locator(".details h3")).to_have_text("area_7.step_24")
        expect(page.locator(".vertex.step.lit:visible")).to_have_count(25)

    assert (errors, requests) == ([], [address])
