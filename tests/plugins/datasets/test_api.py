import json
import threading
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from keelway.errors import DatasetError
from keelway_plugins.datasets.api import APIDataset


class Endpoint(BaseHTTPRequestHandler):
    def answer(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        self.server.seen.append((self.command, self.path, self.headers["Authorization"], body))
        self.send_response(404 if "missing" in self.path else 500 if body == ["bad"] else 200)
        self.end_headers()
        self.wfile.write(b'{"ok": true}')

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_load_sends_its_parameters_as_text_and_its_credentials(api):
    load_args = {"params": {"q": "a&b=c"}, "timeout": [30, 30]}
    dataset = APIDataset(url=api.url, load_args=load_args, credentials=["u", "p"])
    assert dataset.load().json() == {"ok": True}
    assert api.seen == [("GET", "/?q=a%26b%3Dc", "Basic dTpw", None)]
    assert dataset.exists()
    assert not APIDataset(url=f"{api.url}/missing").exists()


@pytest.mark.parametrize(
    ("save_args", "data", "bodies"),
    [
        ({"chunk_size": 2}, [1, 2, 3], [[1, 2], [3]]),
        ({"send_individually": True}, [{"a": 1}, {"a": 2}], [{"a": 1}, {"a": 2}]),
        ({}, {"a": 1}, [{"a": 1}]),
        ({}, '{"a": 1}', [{"a": 1}]),
    ],
)
def test_a_save_sends_json(api, save_args, data, bodies):
    APIDataset(url=api.url, method="PUT", save_args=save_args).save(data)
    assert api.seen == [("PUT", "/", None, body) for body in bodies]


def test_a_failed_save_says_how_much_was_sent(api):
    dataset = APIDataset(url=api.url, method="POST", save_args={"chunk_size": 1})
    with pytest.raises(DatasetError, match="not JSON serializable"):
        dataset.save(["fine", object()])
    assert api.seen == []
    with pytest.raises(DatasetError, match=r"500.*The first 1 of 3 requests were accepted"):
        dataset.save(["fine", "bad", "never"])


def test_the_last_response_can_be_kept(api, tmp_path):
    kept = {"type": "json.JSONDataset", "filepath": tmp_path / "answer.json"}
    dataset = APIDataset(url=api.url, method="POST", response_dataset=kept)
    dataset.save({"a": 1})
    assert dataset.get_last_response() == {"ok": True}


@pytest.mark.parametrize("key", ["api_key", "appid"])
def test_a_failed_request_shows_no_secret(api, key):
    secret = f"open sesame/{key[::-1]}"
    dataset = APIDataset(url=f"{api.url}/missing", load_args={"params": {key: secret}})
    with pytest.raises(DatasetError, match="404") as failure:
        dataset.load()
    assert "sesame" not in "".join(traceback.format_exception(failure.value)) + repr(dataset)
