import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

import adbutils
import cv2
import hypothesis
import pytest

from balloma_agent import cli
from calibration.original import import_original
from device_env import make
from device_env.games import load_game
from device_env.virtual.adbd import AdbDaemon
from device_env.virtual.game import PracticeGame
from device_env.virtual.phone import Hardware, VirtualPhone
from device_env.virtual.shell import Shell
from tests.support import REAL, json_lines

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")
cv2.setNumThreads(1)
os.environ.setdefault("OMP_NUM_THREADS", "1")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """An empty working folder, and no way to reach or start the user's adb server."""
    monkeypatch.chdir(tmp_path)
    for name in ("ANDROID_SERIAL", "ANDROID_ADB_SERVER_HOST", "ADB_SERVER_SOCKET", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("SCRCPY_SERVER_PATH", raising=False)
    monkeypatch.setattr("device_env.scrcpy_file.installed_places", list)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(free_port()))
    monkeypatch.setenv("ADBUTILS_ADB_PATH", str(tmp_path / "no-adb"))


@pytest.fixture(scope="session")
def adb_server(tmp_path_factory):
    """The port of a real adb server that looks for no USB phone, emulator or network phone."""
    try:
        program = shutil.which("adb") or adbutils.adb_path()
    except adbutils.AdbError:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("adb is not installed")
    port, home = free_port(), str(tmp_path_factory.mktemp("adb-home"))
    off = dict.fromkeys(("ADB_MDNS", "ADB_EMU", "ADB_USB", "ADB_LOCAL_TRANSPORT_MAX_PORT"), "0")
    server = subprocess.Popen(
        [program, "-P", str(port), "server", "nodaemon"],
        env={**os.environ, **off, "HOME": home, "ANDROID_USER_HOME": home},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(200):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        else:
            pytest.fail("the adb server did not start")
        yield port
    finally:
        server.kill()
        server.wait()


class Shelf:
    """Serves phones on loopback, and attaches them to the test's adb server."""

    def __init__(self, port):
        self.client = adbutils.AdbClient("127.0.0.1", port, socket_timeout=20)
        self.daemons = {}

    def attach(self, app=None, shell=Shell, authorized=True, **hardware):
        hardware = Hardware(**{"panel": (360, 780), **hardware})
        phone = VirtualPhone(hardware, app or PracticeGame(seed=1), time.monotonic)
        daemon = AdbDaemon(shell(phone), 0, authorized)
        threading.Thread(target=daemon.serve_forever, args=(0.02,), daemon=True).start()
        self.daemons[daemon.serial] = daemon
        self.connect(daemon.serial, "device" if authorized else "unauthorized")
        return daemon.serial, phone

    def connect(self, serial, state="device"):
        self.client.connect(serial)
        self.wait_for(serial, state)

    def unplug(self, serial):
        self.daemons[serial].shutdown()
        self.daemons[serial].server_close()

    def wait_for(self, serial, state):
        for _ in range(400):
            if {phone.serial: phone.state for phone in self.client.list()}.get(serial) == state:
                return
            time.sleep(0.025)
        pytest.fail(f"{serial} did not become {state}")


@pytest.fixture
def shelf(isolated, adb_server, monkeypatch):
    monkeypatch.setenv("ANDROID_ADB_SERVER_PORT", str(adb_server))
    shelf = Shelf(adb_server)
    if any(not phone.serial.startswith("127.0.0.1:") for phone in shelf.client.list()):
        pytest.skip("this adb sees a real phone although told not to; unplug it")
    yield shelf
    for phone in shelf.client.list():
        shelf.client.disconnect(phone.serial)
        shelf.wait_for(phone.serial, None)
    for serial in shelf.daemons:
        shelf.unplug(serial)


@pytest.fixture
def real():
    if not REAL.is_dir():
        pytest.skip("the real screenshots and dumps, in ../shared/real, are absent")
    return REAL


@pytest.fixture
def balloma(real):
    """The Balloma profile, with the original program's pictures imported."""
    return import_original(load_game("balloma"), real / "balloma/original/config.json")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json_lines(self.out)


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs the command line in this process, and checks its exit status."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["balloma-agent", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        if torch := sys.modules.get("torch"):
            torch.set_flush_denormal(False)  # training sets it, and Hypothesis refuses to run so
        outcome = Outcome(stopped.value.code or 0, *capsys.readouterr())
        assert outcome.status == status, outcome.out + outcome.err
        return outcome

    return run


@pytest.fixture
def scrcpy_file(isolated, tmp_path, monkeypatch):
    """The virtual phone plays the server itself, so any file will do."""
    path = tmp_path / "scrcpy-server"
    path.write_bytes(bytes(100_000))
    monkeypatch.setenv("SCRCPY_SERVER_PATH", str(path))
    return path


@pytest.fixture
def hands(shelf):
    """Opens a player on an attached phone, by exactly the methods named, and closes it after."""
    opened = []

    def hands(serial, capture="screencap-raw", control="input"):
        player = make.open_player(*make.resolve(make.EnvSettings(device=serial, game="practice")))
        player.device.source.capture.use([capture])
        player.device.source.control.use([control])
        opened.append(player)
        return player

    yield hands
    for player in opened:
        player.device.close()
