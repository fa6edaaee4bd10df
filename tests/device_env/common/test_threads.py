"""A program ends cleanly although a background thread is at work in OpenCV."""

import subprocess
import sys

import pytest

BUSY = """
import threading, cv2, numpy as np
begun, image = threading.Event(), np.random.default_rng(0).integers(0, 255, (300, 300), np.uint8)

def work(*_):
    begun.set()
    for _ in range(100):
        cv2.imencode(".png", image)
    print("finished")
    return {}
"""
PAGE = """
from pathlib import Path
from http.client import HTTPConnection
from calibration.web.server import LocalServer, Site

with LocalServer(Site((Path("page.html"),), work, work)) as server:
    link = HTTPConnection("127.0.0.1", server.server_port)
    link.request("%s", f"/{server.token}/%s", %r)
    begun.wait()
"""
LATE = """
import atexit, time
atexit.register(time.sleep, 0.1)
from device_env.common.threads import delays_exit

def work_for_ever():
    while True:
        with delays_exit():
            work()

threading.Thread(target=work_for_ever, daemon=True).start()
begun.wait()
"""


@pytest.mark.parametrize(
    "program",
    [PAGE % ("GET", "state", None), PAGE % ("POST", "command", "{}"), LATE],
    ids=["state", "command", "no new work begins"],
)
def test_the_exit_waits_for_work_that_has_begun(program):
    done = subprocess.run([sys.executable, "-c", BUSY + program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "finished\n", "")
