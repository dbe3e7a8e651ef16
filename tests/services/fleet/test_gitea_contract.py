from tests.policies.fleet.forge_contract import ForgeContract


class TestGitea(ForgeContract):
    # The server is set to five items a page.
    more_than_a_page = 7
