"""What every forge client must do. A subclass gives the `host` fixture: a server to set up."""

import uuid
from dataclasses import replace

import pytest

from keelway_policies.fleet.errors import FleetError, RepositoryError
from keelway_policies.fleet.forges import Proposal
from keelway_policies.fleet.forges.clients import FORGES

BRANCH = "keelway/upgrade"
READY = Proposal("Upgrade", "Ünïcode, `code` and\n\na second paragraph.", draft=False)
DRAFT = Proposal("Upgrade again", "Conflicts remain.", draft=True)


class ForgeContract:
    more_than_a_page = 205

    @pytest.fixture
    def forge(self, host):
        return FORGES[host.kind](host.url, host.token)

    @pytest.fixture
    def org(self):
        return f"org-{uuid.uuid4().hex[:8]}"

    @pytest.fixture
    def repo(self, host, forge, org):
        host.add_repository(f"{org}/flights")
        host.commit(f"{org}/flights", BRANCH)
        return forge.repository(f"{org}/flights")

    def test_describes_a_repository(self, host, forge, org):
        host.add_repository(f"{org}/old", archived=True)
        found = forge.repository(f"{org}/old")
        assert (found.name, found.default_branch, found.archived) == (f"{org}/old", "main", True)
        assert found.clone_url == f"{host.url}/{org}/old.git"

    def test_what_is_missing_is_an_error_of_that_item_alone(self, forge, org):
        with pytest.raises(RepositoryError, match="not found"):
            forge.repository(f"{org}/absent")
        with pytest.raises(RepositoryError, match="not found"):
            forge.discover(org, None)

    def test_a_wrong_token_stops_everything_and_is_not_shown(self, host, org):
        with pytest.raises(FleetError, match="refused the token") as raised:
            FORGES[host.kind](host.url, "not-the-right-one").repository(f"{org}/flights")
        assert "not-the-right-one" not in str(raised.value)

    def test_discovers_every_page_and_filters_by_topic(self, host, forge, org):
        names = [f"{org}/r{number:03}" for number in range(self.more_than_a_page)]
        tagged = [names[0], names[-1]]
        for name in names:
            host.add_repository(name, topics=["keelway"] if name in tagged else [], empty=True)
        assert sorted(it.name for it in forge.discover(org, None)) == names
        assert sorted(it.name for it in forge.discover(org, "keelway")) == tagged
        assert forge.requests(forge.repository(names[0]), BRANCH) == []

    def test_a_request_reads_back_as_written_and_moves_in_and_out_of_draft(self, forge, repo):
        request = forge.open(repo, BRANCH, DRAFT)
        assert (request.state, request.proposal) == ("open", DRAFT)
        for proposal in (READY, DRAFT):
            assert forge.update(repo, request, proposal).proposal == proposal
            assert forge.requests(repo, BRANCH) == [replace(request, proposal=proposal)]

    def test_opening_twice_makes_one_request(self, forge, repo):
        first = forge.open(repo, BRANCH, DRAFT)
        second = forge.open(repo, BRANCH, READY)
        assert (second.number, second.proposal) == (first.number, READY)
        assert len(forge.requests(repo, BRANCH)) == 1

    def test_tells_closed_from_merged_after_the_branch_is_gone(self, host, forge, repo):
        host.decline(repo.name, forge.open(repo, BRANCH, READY).number)
        forge.close(repo, forge.open(repo, BRANCH, READY), replace(READY, body="Withdrawn."))
        host.merge(repo.name, forge.open(repo, BRANCH, READY).number)
        host.delete_branch(repo.name, BRANCH)
        merged, withdrawn, declined = forge.requests(repo, BRANCH)
        assert (merged.state, withdrawn.state, declined.state) == ("merged", "closed", "closed")
        assert merged.merged_at >= merged.opened_at
        assert (withdrawn.proposal.body, declined.merged_at) == ("Withdrawn.", None)

    def test_knows_what_was_merged_after_the_branch_moves_on(self, host, forge, repo):
        tip = host.commit(repo.name, BRANCH)
        host.merge(repo.name, forge.open(repo, BRANCH, READY).number)
        assert host.commit(repo.name, BRANCH) != tip
        assert forge.merged_commit(repo, forge.requests(repo, BRANCH)[0]) == tip

    def test_ignores_other_branches_and_forks(self, host, forge, repo):
        host.commit(repo.name, "feature")
        forge.open(repo, "feature", READY)
        host.request_from_fork(repo.name, BRANCH)
        assert forge.requests(repo, BRANCH) == []

    def test_gives_the_latest_result_of_every_check_of_one_commit(self, host, forge, repo):
        earlier, tip = (host.commit(repo.name, BRANCH) for _ in range(2))
        request = forge.open(repo, BRANCH, READY)
        host.report(repo.name, earlier, "old", "failure")
        assert (request.head, forge.checks(repo, request, tip)) == (tip, [])
        many = [f"job {number}" for number in range(self.more_than_a_page)]
        results = [("tests", "pending"), ("lint", "failure"), ("tests", "failure")]
        results += [*((name, "success") for name in many), ("lint", "success"), ("slow", "pending")]
        for name, state in results:
            host.report(repo.name, tip, name, state)
        expected = {
            "tests": "failed",
            "slow": "pending",
            **dict.fromkeys([*many, "lint"], "passed"),
        }
        assert sorted(forge.checks(repo, request, tip)) == sorted(expected.items())

    def test_labels_and_reviewers_add_to_those_that_are_there(self, host, forge, org, repo):
        request, users = forge.open(repo, BRANCH, READY), [f"{org}-a", f"{org}-b"]
        for label, user in zip(("platform", "needs review"), users, strict=True):
            host.add_reviewer(repo.name, user)
            for _ in range(2):
                forge.add_labels(repo, request, [label])
                forge.add_reviewers(repo, request, [user])
        assert host.assigned(repo.name, request.number) == (["needs review", "platform"], users)
        with pytest.raises(RepositoryError):
            forge.add_reviewers(repo, request, ["nobody-of-that-name"])

    def test_merges_only_the_commit_that_it_is_given(self, host, forge, repo):
        earlier, tip = (host.commit(repo.name, BRANCH) for _ in range(2))
        request = forge.open(repo, BRANCH, READY)
        with pytest.raises(RepositoryError, match="409"):
            forge.merge(repo, request, earlier)
        forge.merge(repo, request, tip)
        assert forge.requests(repo, BRANCH)[0].state == "merged"

    def test_a_draft_is_not_merged(self, host, forge, repo):
        tip = host.commit(repo.name, BRANCH)
        with pytest.raises(RepositoryError, match="405"):
            forge.merge(repo, forge.open(repo, BRANCH, DRAFT), tip)
