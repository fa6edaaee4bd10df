"""The commands on a small game of our own."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import adbutils
import pytest

from tests.device_env.backends.web.test_browser import has_ended
from tests.support import csv_rows, eventually


@contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "balloma_agent", *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_training_goes_on_after_the_page_hangs(pages, stripes, run):
    device = "--device", f"web:{pages}?hang", "--set", "web.timeout_s=3"
    run("train", *device, "--game", stripes, "--agent", "random", "--episodes", 2, "--out", "run")
    assert [row["done"] for row in csv_rows("run/steps.csv")].count("True") == 2
    assert [row["kind"] for row in csv_rows("run/events.csv")][-2:] == ["crashed", "resumed"]


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
def test_ctrl_c_saves_the_run_and_ends_every_browser(pages, stripes, browsers):
    flags = "--game", stripes, "--agent", "random", "--envs", 2, "--out", "run"
    with started("train", "--device", f"web:{pages}", *flags) as process:
        steps = Path("run/steps.csv")
        eventually(lambda: steps.is_file() and "True" in steps.read_text(), 120)
        running = browsers(process.pid)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
    assert running
    eventually(lambda: all(map(has_ended, running)))
    assert not any("crashed" in path.read_text() for path in Path("run").glob("events.csv"))
    assert any(Path("run/checkpoints").iterdir())


def test_the_same_profile_plays_through_the_phone_and_adb(
    pages, stripes, run, shelf, scrcpy_file, browsers
):
    with started("phone", "--port", 0, "--no-delays", "--app", f"web:{pages}") as phone:
        said = phone.stdout.readline()
        assert "720x1560" in said
        shelf.connect(serial := re.search(r"adb connect (\S+)", said)[1])
        run("record", "--device", serial, "--game", stripes, "--agent", "random", "--episodes", 2)
        device = adbutils.AdbDevice(shelf.client, serial)
        assert device.screenshot().size == (720, 1560)
        running = browsers(phone.pid)
        phone.kill()
    eventually(lambda: all(map(has_ended, running)))


def test_the_phone_refuses_what_it_cannot_show(run):
    assert "web:ADDRESS" in run("phone", "--app", "desktop", status=2).err
    assert "no file" in run("phone", "--app", "web:gone.html", status=2).err
    assert "only the settings of --app" in run("phone", "--set", "web.width=400", status=2).err
