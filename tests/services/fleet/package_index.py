"""A package index on the loopback address, with wheels of a few lines each."""

import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class PackageIndex:
    def __init__(self, folder, url):
        self._folder, self.url = folder, url

    def publish(self, name, version, code="", requires=()):
        module = name.replace("-", "_")
        info = f"{module}-{version}.dist-info"
        metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        files = {
            f"{module}.py": f"VERSION = {version!r}\n{code}",
            f"{info}/METADATA": "\n".join(
                [*metadata, *(f"Requires-Dist: {r}" for r in requires), ""]
            ),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD"))
        (self._folder / name).mkdir(exist_ok=True)
        with zipfile.ZipFile(
            self._folder / name / f"{module}-{version}-py3-none-any.whl", "w"
        ) as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)


class _Handler(SimpleHTTPRequestHandler):
    """A folder's listing is all that the simple index protocol asks for."""

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def running_index(folder):
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield PackageIndex(folder, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
