"""The page that `keelway tenant status` writes."""

from playwright.sync_api import expect

from tests.framework.tenancy.projects import project_files
from tests.services.pages.browsing import SCREENS, is_wider_than_the_screen, least_contrast

REGISTRY = """
    from keelway import Node, Pipeline

    def register_pipelines():
        return {"__default__": Pipeline([Node(int, "params:price", None, name="price")])}
    """


def test_a_failing_tenant_and_its_cause_are_shown_on_each_screen(
    keelway, write_files, visit, tmp_path
):
    files = project_files("shop", REGISTRY, catalog="", parameters="price: '<b>dear</b>'")
    tenants = "acme: {storage: [data/acme]}\nbolt: {storage: [data/bolt]}"
    write_files(tmp_path, files | {"tenants.yml": tenants})
    for command in ("run --tenant bolt", "tenant status --output status.html"):
        keelway(*command.split(), "--tenants", "tenants.yml", cwd=tmp_path, status=1)

    for screen in SCREENS:
        page = visit(tmp_path / "status.html", screen=screen)
        expect(page.locator("tbody tr")).to_contain_text(["bolt", "acme"])
        expect(page.get_by_text("'<b>dear</b>'")).to_be_visible()
        assert least_contrast(page) >= 4.5
        assert not is_wider_than_the_screen(page)
