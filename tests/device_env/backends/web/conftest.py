import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
import yaml

from device_env.backends.web.chromium import installed_places
from tests.conftest import lacking


@pytest.fixture(scope="session")
def pages():
    """The folder of our own pages. A test that asks for it needs a browser."""
    if not any(map(shutil.which, installed_places())):
        lacking("Chromium")
    return Path(__file__).parent / "pages"


class _Site(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        self.send_response({"/": 200, "/redirect": 302, "/file": 200}.get(path, 404))
        self.send_header("Location", query)
        if path == "/file":
            self.send_header("Content-Disposition", "attachment")
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(self.server.page)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """A server of our own on loopback, which counts the connections that are made to it."""

    def __init__(self, page=b"A page"):
        super().__init__(("127.0.0.1", 0), _Site)
        self.page, self.connections, self.url = page, 0, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, request, address):
        self.connections += 1
        return True


@pytest.fixture
def site():
    made = []
    yield lambda *page: made.append(Site(*page)) or made[-1]
    for server in made:
        server.shutdown()
        server.server_close()


@pytest.fixture
def browsers():
    """Lists the processes of the browsers and drivers that a process has started."""

    def browsers(pid=None):
        found = []
        for child in psutil.Process(pid).children(recursive=True):
            try:
                if "chrom" in child.name().lower() or "run-driver" in child.cmdline():
                    found.append(child)
            except psutil.Error:
                continue
        return found

    return browsers


@pytest.fixture
def stripes(isolated):
    """The profile of pages/index.html, which shows stripes in play and squares after it."""
    (folder := Path("templates/stripes")).mkdir(parents=True)
    upright = np.tile(np.repeat(np.uint8([34, 255, 34, 255]), 10), (40, 1))
    squares = np.kron([[255, 34], [34, 255]], np.ones((20, 20))).astype(np.uint8)
    box = {"anchor": "top-left", "edges": [50 / 360, 50 / 360, 90 / 360, 90 / 360]}
    screens = {}
    for name, picture in {"playing": upright, "fail": squares}.items():
        cv2.imwrite(str(folder / f"{name}.png"), picture)
        screens[name] = {"template": {"image": f"{name}.png", "box": box}}
    screens["fail"]["button"] = {"anchor": [0.5, 0.3]}
    low = {"anchor": [0.5, 0.8], "edges": [-0.1, -0.1, 0.1, 0.1]}
    profile = {
        "version": 1,
        "screens": screens,
        "actions": {"tap": {"kind": "tap", "box": low, "columns": 1, "rows": 1}},
        "observations": {"mark": {"box": box}},
    }
    (folder / "profile.yaml").write_text(yaml.safe_dump(profile))
    return "stripes"
