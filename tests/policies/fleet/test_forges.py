from types import SimpleNamespace

import pytest

from keelway_policies.fleet.errors import FleetError, RepositoryError
from keelway_policies.fleet.forges import api
from keelway_policies.fleet.forges.github import api_urls
from tests.policies.fleet.fake_forges import FakeGitHub, FakeGitLab
from tests.policies.fleet.forge_contract import BRANCH, DRAFT, READY, ForgeContract

NOW = 1_800_000_000


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client slept, on a clock that only sleeping moves."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, time=lambda: NOW + sum(slept))
    monkeypatch.setattr(api, "time", clock)
    return slept


class FaultContract(ForgeContract):
    """What a real server cannot be made to do on demand."""

    @pytest.mark.parametrize(
        ("status", "headers", "message", "seconds"),
        [
            (429, {"Retry-After": "17"}, "", 17),
            (403, {"Retry-After": "5", "X-RateLimit-Reset": str(NOW + 900)}, "", 5),
            (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(NOW + 900)}, "", 901),
            (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": str(NOW + 30)}, "", 31),
            (403, {}, "You have exceeded a secondary rate limit.", 60),
            (429, {}, "", 60),
        ],
    )
    def test_waits_out_a_rate_limit(
        self, host, forge, repo, waits, status, headers, message, seconds
    ):
        host.faults.append((status, headers, {"message": message}))
        assert forge.open(repo, BRANCH, READY).number == 1
        assert waits == [seconds]

    def test_gives_up_on_a_limit_that_never_lifts(self, host, forge, repo):
        host.faults += [(429, {"Retry-After": "1"}, {})] * 9
        with pytest.raises(FleetError, match="run again later"):
            forge.requests(repo, BRANCH)

    def test_forbidden_is_not_mistaken_for_a_rate_limit(self, host, forge, repo, waits):
        quota = {"X-RateLimit-Remaining": "4990", "X-RateLimit-Reset": str(NOW + 900)}
        host.faults.append((403, quota, {"message": "Resource not accessible"}))
        with pytest.raises(RepositoryError, match="403: Resource not accessible"):
            forge.open(repo, BRANCH, READY)
        assert waits == []

    def test_retries_a_passing_fault_and_reports_a_lasting_one(self, host, forge, repo):
        host.faults += [(502, {}, "<html>")] * 2
        assert forge.requests(repo, BRANCH) == []
        host.faults += [(503, {}, "<html>")] * 9
        with pytest.raises(RepositoryError, match="503: Service Unavailable"):
            forge.requests(repo, BRANCH)

    def test_a_lost_answer_makes_no_second_request(self, host, forge, repo):
        host.lose_next_answer = True
        assert forge.open(repo, BRANCH, READY).number == 1
        assert len(host.repos[repo.name].pulls) == 1

    def test_reads_every_page_of_requests(self, host, forge, repo):
        for _ in range(101):
            host._add_pull(host.repos[repo.name], BRANCH, "Old", "").state = "closed"
        assert [it.number for it in forge.requests(repo, BRANCH)] == list(range(101, 0, -1))

    def test_follows_a_rename(self, host, forge, repo):
        host.faults.append((301, {"Location": host.url + host.calls[-1][1]}, {}))
        assert forge.repository("former/name") == repo

    def test_the_token_goes_to_no_other_server(self, host, forge, repo):
        with FakeGitHub() as other:
            host.faults.append((200, {"Link": f'<{other.url}/x?page=2>; rel="next"'}, []))
            assert forge.requests(repo, BRANCH) == []
            host.faults.append((301, {"Location": f"{other.url}/x"}, {}))
            with pytest.raises(RepositoryError, match="301"):
                forge.repository(repo.name)
        assert other.calls == []

    def test_a_page_that_is_not_the_api_is_named(self, host, forge):
        host.faults.append((200, {}, "<html>Sign in</html>"))
        with pytest.raises(RepositoryError, match="did not answer in JSON"):
            forge.repository("data/flights")


class TestGitHub(FaultContract):
    @pytest.fixture
    def host(self):
        with FakeGitHub() as fake:
            yield fake

    def test_writes_are_a_second_apart(self, forge, repo, waits):
        request = forge.open(repo, BRANCH, READY)
        forge.requests(repo, BRANCH)
        forge.update(repo, request, READY)
        assert waits == [1]

    def test_a_plan_without_drafts_gets_the_word_in_the_title(self, host, forge, repo):
        host.has_drafts = False
        request = forge.open(repo, BRANCH, DRAFT)
        assert host.repos[repo.name].pulls[0].title == "Draft: Upgrade again"
        for proposal in (READY, DRAFT):
            assert forge.update(repo, request, proposal).proposal == proposal

    def test_check_runs_count_beside_statuses(self, host, forge, repo):
        request = forge.open(repo, BRANCH, READY)
        states = {"success": "passed", None: "pending", "neutral": "skipped", "timed_out": "failed"}
        runs = [{"head_sha": request.head, "name": "job", "conclusion": end} for end in states]
        host.repos[repo.name].runs = runs * 30
        found = forge.checks(repo, request, request.head)
        assert [check.state for check in found] == [*states.values()] * 30

    def test_merges_in_a_way_that_the_repository_allows(self, host, forge, repo):
        host.repos[repo.name].merge_methods = ["squash"]
        request = forge.open(repo, BRANCH, READY)
        forge.add_reviewers(repo, request, ["data/platform"])
        forge.merge(repo, request, request.head)
        assert host.assigned(repo.name, 1) == ([], ["team platform"])
        assert forge.requests(repo, BRANCH)[0].state == "merged"

    def test_finds_the_api_of_each_edition(self):
        assert api_urls("https://github.com")[0] == "https://api.github.com"
        assert api_urls("https://acme.ghe.com")[1] == "https://api.acme.ghe.com/graphql"
        assert api_urls("https://git.example.com")[0] == "https://git.example.com/api/v3"


class TestGitLab(FaultContract):
    @pytest.fixture
    def host(self):
        with FakeGitLab() as fake:
            yield fake

    def test_a_pipeline_on_the_merged_result_counts(self, host, forge, repo):
        request, pull = forge.open(repo, BRANCH, READY), host.repos[repo.name].pulls[0]
        pull.pipeline = {"sha": "earlier", "ref": BRANCH, "status": "success"}
        assert forge.checks(repo, request, request.head) == []
        pull.pipeline = {"sha": "merged", "ref": "refs/merge-requests/1/merge", "status": "running"}
        host.report(repo.name, "merged", "tests", "failure")
        host.report(repo.name, "merged", "deploy", "manual")
        found = dict(forge.checks(repo, request, request.head))
        assert found == {"pipeline": "pending", "tests": "failed", "deploy": "skipped"}

    def test_a_role_that_may_not_merge_is_not_taken_for_a_bad_token(self, host, forge, repo):
        host.may_merge, request = False, forge.open(repo, BRANCH, READY)
        with pytest.raises(RepositoryError, match="401"):
            forge.merge(repo, request, request.head)

    def test_discovers_subgroups(self, host, forge):
        host.add_repository("data/ops/flights")
        assert [it.name for it in forge.discover("data", None)] == ["data/ops/flights"]
        assert forge.requests(forge.repository("data/ops/flights"), BRANCH) == []
