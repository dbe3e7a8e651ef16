"""Stands between the fleet and Gitea, to see every call and to cut the client off at one."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx


@contextmanager
def relay_to(url):
    """`intercept(call, is_done)` is asked before and after each call. True drops the call."""
    relay = SimpleNamespace(calls=[], intercept=lambda call, is_done: False)

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            call = f"{self.command} {self.path}"
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            relay.calls.append(call)
            if relay.intercept(call, False):
                return
            answer = client.request(
                self.command, self.path, headers=self.headers.items(), content=body
            )
            if relay.intercept(call, True):
                return
            with suppress(ConnectionError):
                self.send_response(answer.status_code)
                for name in ("Content-Type", "Link", "WWW-Authenticate"):
                    if name in answer.headers:
                        self.send_header(name, answer.headers[name])
                self.send_header("Content-Length", str(len(answer.content)))
                self.end_headers()
                self.wfile.write(answer.content)

        do_GET = do_POST = do_PATCH = forward

        def log_message(self, *arguments):
            pass

    with (
        httpx.Client(base_url=url, timeout=120) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        relay.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            server.shutdown()


def is_write(call):
    method, path = call.split()
    return method != "GET" and not path.endswith("git-upload-pack")
