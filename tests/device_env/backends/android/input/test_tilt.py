"""Tilt, through the real adb and the virtual phone's emulator console."""

import contextlib
import math
import socket
import threading
from pathlib import Path

import pytest

from device_env.backends.android.input.emulator import acceleration, has_console
from device_env.common.errors import DeviceError
from device_env.controls.gestures import Tilt
from device_env.simulator.phone.console import Console
from tests.support import csv_rows


@pytest.fixture
def emulator(shelf, monkeypatch, tmp_path):
    serial, phone = shelf.attach()
    shelf.client.disconnect(serial)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    (tmp_path / ".emulator_console_auth_token").write_text("s3cret\n")
    with Console(phone, 0, token="s3cret") as console:
        threading.Thread(target=console.serve_forever, args=(0.02,), daemon=True).start()
        name = f"emulator-{console.server_address[1]}"
        shelf.client.connect(f"emu:{console.server_address[1]},{serial.partition(':')[2]}")
        shelf.wait_for(name, "device")
        yield name, phone, console
        console.shutdown()
    with contextlib.suppress(OSError):
        shelf.unplug(serial)
    shelf.wait_for(name, None)


@pytest.mark.parametrize("rotation", range(4))
def test_the_game_feels_the_tilt_that_was_meant(emulator, open_on, monkeypatch, rotation):
    serial, phone, _ = emulator
    navigator, felt = open_on(serial), []
    snapshot = navigator.look()
    phone.hardware.rotation = rotation
    monkeypatch.setattr(phone, "tilt", lambda *pull: felt.append(pull))
    navigator.do(Tilt(3, -1), snapshot)
    navigator.device.close()
    assert felt == [pytest.approx((3, -1)), pytest.approx((0, 0))]


def test_readings_that_android_documents():
    assert acceleration(Tilt(0, 0), 0) == (0, 0, 9.81)
    assert acceleration(Tilt(0, 9.81), 0) == (0, 9.81, 0)  # upright
    assert acceleration(Tilt(0, 9.81), 1) == (9.81, 0, 0)  # upright, in landscape
    assert math.hypot(*acceleration(Tilt(3, 4), 3)) == pytest.approx(9.81)


def test_a_wrong_token_is_reported(emulator, open_on):
    serial, _, console = emulator
    console.token, navigator = "another", open_on(serial)
    with pytest.raises(DeviceError, match="token does not match"):
        navigator.do(Tilt(1, 1), navigator.look())


def test_an_emulator_trains_on_tilt(run, emulator):
    run("train", "--agent", "random", "--actions", "tilt", "--steps", 4, "--out", "r")
    assert all(row["tilt_right"] for row in csv_rows("r/steps.csv"))


def test_an_emulator_without_a_console_cannot_be_tilted():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        assert not has_console(f"emulator-{unanswered.getsockname()[1]}")


def test_a_retail_phone_takes_the_touch_alternative(run, shelf):
    _, phone = shelf.attach()
    outcome = run("train", "--agent", "random", "--seed", 0, "--actions", "tilt", "--steps", 4)
    assert "cannot be tilted; using 'joystick'" in outcome.err
    assert phone.touches and phone.finger_down is None


def test_a_retail_phone_is_refused_without_one(run, shelf):
    _, phone = shelf.attach()
    error = run("train", "--game", "balloma", "--actions", "tilt", status=2).err
    assert "only an emulator" in error and "swipe, tap, original" in error
    assert not phone.touches
