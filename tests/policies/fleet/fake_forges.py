"""Local stand-ins for GitHub and GitLab, written from the vendors' REST documents.

They hold no git data. Each also has the methods with which the contract sets a scene.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

TOKEN = "made-up-forge-token"
MOMENT = "2026-03-01T10:00:00Z"


class FakeForge:
    token = TOKEN

    def __init__(self):
        self.repos = {}
        self.users = ["token-owner"]
        self.calls = []
        # Answers (status, headers, body) that replace the next ones.
        self.faults = []
        self.lose_next_answer = False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def add_repository(self, name, *, topics=(), archived=False, empty=False):
        self.repos[name] = SimpleNamespace(
            name=name, id=len(self.repos) + 1, topics=list(topics), archived=archived,
            empty=empty, branches={}, pulls=[], statuses=[], runs=[], merge_methods=["merge"],
        )  # fmt: skip

    def commit(self, name, branch):
        sha = self.repos[name].branches[branch] = f"{len(self.calls):040x}"
        self.calls.append(None)
        return sha

    def delete_branch(self, name, branch):
        del self.repos[name].branches[branch]

    def merge(self, name, number):
        pull = self.repos[name].pulls[number - 1]
        pull.state, pull.sha = "merged", self.repos[name].branches[pull.branch]

    def decline(self, name, number):
        self.repos[name].pulls[number - 1].state = "closed"

    def add_reviewer(self, name, user):
        self.users.append(user)

    def assigned(self, name, number):
        pull = self.repos[name].pulls[number - 1]
        return sorted(pull.labels), sorted(pull.reviewers)

    def report(self, name, commit, check, state):
        """`state` is pending, success or failure."""
        self.repos[name].statuses.append((commit, check, state))

    def _latest(self, repo, commit):
        return {check: state for sha, check, state in repo.statuses if sha == commit}.items()

    def _merge(self, repo, pull, sha):
        if pull.state != "open" or pull.draft or pull.title.startswith("Draft:"):
            return 405, {}, {"message": "Method Not Allowed"}
        if sha != repo.branches[pull.branch]:
            return 409, {}, {"message": "The head of the branch has moved."}
        self.merge(repo.name, pull.number)
        return 200, {}, {"merged": True}

    def request_from_fork(self, name, branch):
        self._add_pull(self.repos[name], branch, "From a fork", "", fork=True)

    def _add_pull(self, repo, branch, title, body, *, draft=False, fork=False):
        pull = SimpleNamespace(
            number=len(repo.pulls) + 1, branch=branch, title=title, body=body, draft=draft,
            state="open", fork=fork, sha=repo.branches.get(branch), labels=[], reviewers=[],
            pipeline=None,
        )  # fmt: skip
        repo.pulls.append(pull)
        return pull

    def _is_open(self, repo, branch):
        return any(p.branch == branch and p.state == "open" and not p.fork for p in repo.pulls)

    def _page(self, items, path, query, default_size):
        size, page = min(int(query.get("per_page", default_size)), 100), int(query.get("page", 1))
        following = f"{self.url}{path}?{urlencode(query | {'page': page + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return 200, headers, items[(page - 1) * size : page * size]


class FakeGitHub(FakeForge):
    kind = "github"
    has_drafts = True

    def answer(self, method, path, query, headers, body):
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if (method, path) == ("POST", "/api/graphql"):
            return self._graphql(body)
        if match := re.fullmatch(r"/api/v3/orgs/([^/]+)/repos", path):
            found = [self._repo(r) for r in self.repos.values() if r.name.split("/")[0] == match[1]]
            if found:
                return self._page(found, path, query, 30)
        part = r"/api/v3/repos/([^/]+/[^/]+)/(commits|issues|pulls)/(\w+)/([\w-]+)"
        if match := re.fullmatch(part, path):
            call = method, match[2], match[4]
            return self._part(self.repos[match[1]], call, match[3], path, query, body)
        match = re.fullmatch(r"/api/v3/repos/([^/]+/[^/]+)(/pulls)?(?:/(\d+))?", path)
        if not match or not (repo := self.repos.get(match[1])):
            return 404, {}, {"message": "Not Found"}
        if method != "GET" and repo.archived:
            return 403, {}, {"message": "Repository was archived so is read-only."}
        if not match[2]:
            return 200, {}, self._repo(repo)
        if match[3]:
            pull = repo.pulls[int(match[3]) - 1]
            if method == "PATCH":
                vars(pull).update({k: body[k] for k in ("title", "body", "state") if k in body})
            return 200, {}, self._pull(repo, pull)
        if method == "POST":
            return self._create(repo, body)
        found = [self._pull(repo, pull) for pull in reversed(repo.pulls)]
        found = [it for it in found if query.get("state", "open") in ("all", it["state"])]
        if ":" in query.get("head", ""):
            found = [it for it in found if it["head"]["label"] == query["head"]]
        return self._page(found, path, query, 30)

    def _part(self, repo, call, key, path, query, body):
        if call == ("GET", "commits", "check-runs"):
            runs = [run for run in repo.runs if run["head_sha"] == key]
            status, headers, page = self._page(runs, path, query, 30)
            return status, headers, {"total_count": len(runs), "check_runs": page}
        if call == ("GET", "commits", "status"):
            found = [{"context": name, "state": state} for name, state in self._latest(repo, key)]
            status, headers, page = self._page(found, path, query, 30)
            return status, headers, {"total_count": len(found), "statuses": page}
        pull = repo.pulls[int(key) - 1]
        if call == ("POST", "issues", "labels"):
            pull.labels = list({*pull.labels, *body["labels"]})
            return 200, {}, [{"name": name} for name in pull.labels]
        if call == ("POST", "pulls", "requested_reviewers"):
            if not set(body["reviewers"]) <= set(self.users):
                return 422, {}, {"message": "Reviews may only be requested from collaborators."}
            teams = (f"team {slug}" for slug in body["team_reviewers"])
            pull.reviewers = list({*pull.reviewers, *body["reviewers"], *teams})
            return 201, {}, self._pull(repo, pull)
        if call != ("PUT", "pulls", "merge"):
            return 404, {}, {"message": "Not Found"}
        if body["merge_method"] not in repo.merge_methods:
            return 405, {}, {"message": "That merge method is not allowed on this repository."}
        return self._merge(repo, pull, body["sha"])

    def _create(self, repo, body):
        if body.get("draft") and not self.has_drafts:
            return 422, {}, {"message": "Draft pull requests are not supported in this repository."}
        problem = None
        if self._is_open(repo, body["head"]):
            problem = {"code": "custom", "message": "A pull request already exists."}
        elif body["head"] not in repo.branches or body["base"] != "main":
            problem = {"code": "invalid", "field": "head"}
        if problem:
            return 422, {}, {"message": "Validation Failed", "errors": [problem]}
        draft = body.get("draft", False)
        pull = self._add_pull(repo, body["head"], body["title"], body["body"], draft=draft)
        return 201, {}, self._pull(repo, pull)

    def _graphql(self, body):
        name, number = body["variables"]["id"].split("#")
        draft = "convertPullRequestToDraft(" in body["query"]
        known = draft or "markPullRequestReadyForReview(" in body["query"]
        if not known or not self.has_drafts:
            return 200, {}, {"errors": [{"type": "UNPROCESSABLE"}]}
        self.repos[name].pulls[int(number) - 1].draft = draft
        return 200, {}, {"data": {}}

    def _repo(self, repo):
        return {
            "full_name": repo.name, "default_branch": "main",
            "archived": repo.archived, "topics": repo.topics,
            "allow_merge_commit": "merge" in repo.merge_methods,
            "allow_squash_merge": "squash" in repo.merge_methods,
        }  # fmt: skip

    def _pull(self, repo, pull):
        source = f"outsider/{repo.name.split('/')[1]}" if pull.fork else repo.name
        return {
            "number": pull.number,
            "node_id": f"{repo.name}#{pull.number}",
            "html_url": f"{self.url}/{repo.name}/pull/{pull.number}",
            "state": "open" if pull.state == "open" else "closed",
            "title": pull.title,
            "body": pull.body or None,
            "draft": pull.draft,
            "created_at": MOMENT,
            "merged_at": MOMENT if pull.state == "merged" else None,
            "head": {
                "label": f"{source.split('/')[0]}:{pull.branch}",
                "sha": pull.sha,
                "repo": {"full_name": source},
            },
        }


class FakeGitLab(FakeForge):
    kind = "gitlab"
    may_merge = True

    def answer(self, method, path, query, headers, body):
        if headers["PRIVATE-TOKEN"] != TOKEN:
            return 401, {}, {"message": "401 Unauthorized"}
        if match := re.fullmatch(r"/api/v4/groups/([^/]+)/projects", path):
            return self._projects(unquote(match[1]), path, query)
        if path == "/api/v4/users":
            users = [{"id": number, "username": name} for number, name in enumerate(self.users, 1)]
            return 200, {}, [user for user in users if user["username"] == query["username"]]
        if match := re.fullmatch(r"/api/v4/projects/(.+)/repository/commits/(\w+)/statuses", path):
            # Without `ref`, only those of the default branch are listed.
            latest = self._latest(self.repos[unquote(match[1])], match[2]) if "ref" in query else ()
            found = [
                {"name": name, "status": state.replace("failure", "failed"), "allow_failure": True}
                for name, state in latest
            ]
            return self._page(found, path, query, 20)
        if match := re.fullmatch(r"/api/v4/projects/([^/]+)/merge_requests/(\d+)/merge", path):
            repo = self.repos[unquote(match[1])]
            if not self.may_merge:
                return 401, {}, {"message": "401 Unauthorized"}
            return self._merge(repo, repo.pulls[int(match[2]) - 1], body["sha"])
        match = re.fullmatch(r"/api/v4/projects/([^/]+)(/merge_requests)?(?:/(\d+))?", path)
        if not match or not (repo := self.repos.get(unquote(match[1]))):
            return 404, {}, {"message": "404 Project Not Found"}
        if method != "GET" and repo.archived:
            return 403, {}, {"message": "403 Forbidden"}
        if not match[2]:
            return 200, {}, self._project(repo)
        if match[3]:
            pull = repo.pulls[int(match[3]) - 1]
            if method == "PUT":
                pull.title = body.get("title", pull.title)
                pull.body = body.get("description", pull.body)
                if "add_labels" in body:
                    pull.labels = list({*pull.labels, *body["add_labels"].split(",")})
                if "reviewer_ids" in body:
                    pull.reviewers = [self.users[number - 1] for number in body["reviewer_ids"]]
                pull.state = "closed" if body.get("state_event") == "close" else pull.state
            return 200, {}, self._request(repo, pull)
        if method == "POST":
            if self._is_open(repo, body["source_branch"]):
                return 409, {}, {"message": ["Another open merge request already exists"]}
            pull = self._add_pull(repo, body["source_branch"], body["title"], body["description"])
            return 201, {}, self._request(repo, pull)
        pulls = [p for p in reversed(repo.pulls) if query.get("source_branch") in (None, p.branch)]
        return self._page([self._request(repo, pull) for pull in pulls], path, query, 20)

    def _projects(self, group, path, query):
        inside = [repo for repo in self.repos.values() if repo.name.startswith(f"{group}/")]
        if not inside:
            return 404, {}, {"message": "404 Group Not Found"}
        if query.get("include_subgroups") != "true":
            inside = [repo for repo in inside if repo.name.rpartition("/")[0] == group]
        found = [self._project(r) for r in inside if query.get("topic") in (None, *r.topics)]
        return self._page(found, path, query, 20)

    def _project(self, repo):
        return {
            "id": repo.id, "path_with_namespace": repo.name, "archived": repo.archived,
            "default_branch": None if repo.empty else "main", "topics": repo.topics,
        }  # fmt: skip

    def _request(self, repo, pull):
        return {
            "id": 9000 + pull.number,
            "iid": pull.number,
            "web_url": f"{self.url}/{repo.name}/-/merge_requests/{pull.number}",
            "state": "opened" if pull.state == "open" else pull.state,
            "title": pull.title,
            "description": pull.body.rstrip() or None,
            "draft": pull.title.startswith("Draft:"),
            "sha": pull.sha,
            "source_branch": pull.branch,
            "reviewers": [{"id": self.users.index(name) + 1} for name in pull.reviewers],
            "head_pipeline": pull.pipeline,
            "source_project_id": 0 if pull.fork else repo.id,
            "target_project_id": repo.id,
            "created_at": "2026-03-01T09:00:00.081Z",
            "merged_at": MOMENT if pull.state == "merged" else None,
        }


def _handler(forge):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url = urlsplit(self.path)
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            forge.calls.append((self.command, self.path))
            if forge.faults:
                status, headers, body = forge.faults.pop(0)
            else:
                query = dict(parse_qsl(url.query))
                status, headers, body = forge.answer(
                    self.command, url.path, query, self.headers, sent
                )
            if forge.lose_next_answer:
                forge.lose_next_answer = False
                return
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        do_GET = do_POST = do_PATCH = do_PUT = respond

        def log_message(self, *arguments):
            pass

    return Handler
