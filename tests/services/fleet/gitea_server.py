"""A real Gitea on the loopback address, and the calls with which tests set a scene in it."""

import base64
import os
import shutil
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.policies.fleet.scenes import git
from tests.services.programs import free_port, program, server

SETTINGS = """
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 5
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


@contextmanager
def running_gitea():
    # Gitea refuses to run as root, and another user cannot enter pytest's own folders.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        home, port = Path(name), free_port()
        (home / "app.ini").write_text(SETTINGS.format(home=home, port=port))
        command = [program("gitea"), "--config", str(home / "app.ini")]
        if os.geteuid() == 0:
            for path in (home, home / "app.ini"):
                shutil.chown(path, "nobody", "nogroup")
            command = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", *command]
        env = {"HOME": name, "USER": "nobody", "GITEA_WORK_DIR": name}

        def admin(arguments):
            options = {"env": os.environ | env, "cwd": home, "text": True}
            return subprocess.check_output([*command, *arguments.split()], **options)

        admin("migrate")
        created = admin(
            "admin user create --admin --username platform --email platform@example.com "
            "--random-password --must-change-password=false --access-token"
        )
        token = created.partition("Access token")[2].splitlines()[0].split()[-1]
        with server([*command, "web"], port, home / "log.txt", env=env, cwd=home):
            yield GiteaHost(f"http://127.0.0.1:{port}", token)


class GiteaHost:
    kind = "gitea"

    def __init__(self, url, token):
        self.url, self.token = url, token
        self._client = httpx.Client(
            base_url=f"{url}/api/v1", headers={"Authorization": f"token {token}"}, timeout=120
        )
        self._organisations = set()

    def call(self, method, path, **body):
        response = self._client.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def add_repository(self, name, *, topics=(), archived=False, empty=False):
        org, short = name.split("/")
        self.add_organisation(org)
        self.call("POST", f"/orgs/{org}/repos", name=short, auto_init=not empty, private=True)
        if topics:
            self.call("PUT", f"/repos/{name}/topics", topics=list(topics))
        if archived:
            self.call("PATCH", f"/repos/{name}", archived=True)

    def push(self, folder, name):
        self.add_repository(name, topics=["keelway"], empty=True)
        self.git(folder, "push", "--quiet", f"{self.url}/{name}.git", "main")
        # Gitea digests a push in the background.
        for _ in range(600):
            if not self.call("GET", f"/repos/{name}")["empty"]:
                return
            time.sleep(0.1)
        raise TimeoutError(name)

    def clone(self, name, folder, branch="main"):
        self.git(None, "clone", "--quiet", "--branch", branch, f"{self.url}/{name}.git", folder)
        return folder

    def git(self, folder, *arguments):
        return git(folder, "-c", f"http.extraHeader=Authorization: token {self.token}", *arguments)

    def requests(self, name):
        found = self.call("GET", f"/repos/{name}/pulls?state=all")
        return sorted(found, key=lambda request: request["number"])

    def commit(self, name, branch, path=None):
        exists = self._client.get(f"/repos/{name}/branches/{branch}").is_success
        where = {"branch": branch} if exists else {"branch": "main", "new_branch": branch}
        content = base64.b64encode(b"A note.\n").decode()
        path = path or f"{uuid.uuid4().hex}.txt"
        answer = self.call("POST", f"/repos/{name}/contents/{path}", content=content, **where)
        return answer["commit"]["sha"]

    def delete_branch(self, name, branch):
        self.call("DELETE", f"/repos/{name}/branches/{branch}")

    def merge(self, name, number, style="squash"):
        # Gitea answers 405 until its background check of the request has finished.
        for _ in range(300):
            response = self._client.post(f"/repos/{name}/pulls/{number}/merge", json={"Do": style})
            if response.status_code != 405:
                break
            time.sleep(0.2)
        assert response.is_success, response.text

    def decline(self, name, number):
        self.call("PATCH", f"/repos/{name}/pulls/{number}", state="closed")

    def add_reviewer(self, name, user):
        account = {"username": user, "email": f"{user}@example.com", "password": uuid.uuid4().hex}
        self.call("POST", "/admin/users", **account, must_change_password=False)
        self.call("PUT", f"/repos/{name}/collaborators/{user}", permission="write")

    def assigned(self, name, number):
        request = self.call("GET", f"/repos/{name}/pulls/{number}")
        reviewers = (user["login"] for user in request["requested_reviewers"] or ())
        return sorted(label["name"] for label in request["labels"]), sorted(reviewers)

    def report(self, name, commit, check, state):
        self.call("POST", f"/repos/{name}/statuses/{commit}", context=check, state=state)

    def tip(self, name, branch):
        """From git, since the API learns of a push a moment later."""
        return self.git(None, "ls-remote", f"{self.url}/{name}.git", f"heads/{branch}").split()[0]

    def request_from_fork(self, name, branch):
        outsider = f"{name.split('/')[0]}-outside"
        self.add_organisation(outsider)
        fork = self.call("POST", f"/repos/{name}/forks", organization=outsider)["full_name"]
        self.commit(fork, branch)
        self.call(
            "POST", f"/repos/{name}/pulls", head=f"{outsider}:{branch}", base="main", title="x"
        )

    def add_organisation(self, org):
        if org not in self._organisations:
            self.call("POST", "/orgs", username=org)
            self._organisations.add(org)
