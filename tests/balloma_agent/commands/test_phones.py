"""The commands, through the real adb."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from device_env.profiles.fit import load_fit
from device_env.profiles.games import load_game
from tests.support import RealBalloma, csv_rows


@pytest.mark.parametrize(
    ("flags", "screen", "area"),
    [
        (["--size", "2960x1440", "--no-delays"], (2960, 1440), (0, 0, 2960, 1440)),
        (["--size", "1560x720", "--cutout", "53"], (1560, 720), (53, 0, 1560, 720)),
    ],
)
def test_calibrate_and_train_on_the_served_phone(run, shelf, flags, screen, area):
    command = [sys.executable, "-m", "balloma_agent", "phone", "--port", "0", "--seed", "1", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as phone:
        try:
            serial = re.search(r"adb connect (\S+)", phone.stdout.readline())[1]
            shelf.connect(serial)
            run("calibrate", "--yes")
            run("train", "--seconds", 2, "--episodes", 3, "--seed", 0, "--out", "r")
        finally:
            phone.kill()
    fit = load_fit(load_game("practice"), serial)
    assert (fit.screen, fit.touch_confirmed) == (screen, True)
    assert fit.area_in(screen) == pytest.approx(area, abs=3)
    rows = csv_rows("r/steps.csv")
    assert {(row["episode"], row["device"]) for row in rows} == {(e, serial) for e in "123"}
    lengths = [float(row["vector_size"]) for row in rows if row["vector_size"]]
    assert lengths == pytest.approx([0.15 * screen[1]] * len(lengths), rel=0.01)
    assert all(float(row["read_time"]) < 4 for row in rows if row["step"] == "0")


@pytest.mark.parametrize("rotation", [1, 3])
def test_calibrate_and_train_on_the_real_screens(run, shelf, balloma, rotation):
    app = RealBalloma()
    shelf.attach(app, panel=(720, 1560), cutout_px=53, rotation=rotation)
    assert "Touch: the game reacted" in run("calibrate", "--yes").out
    run("train", "--seconds", 45, "--episodes", 3, "--out", "r")
    rows = csv_rows("r/steps.csv")
    assert [row["outcome"] for row in rows if row["done"] == "True"] == ["fail"] * 3
    assert {row["read_diamonds_total"] for row in rows if row["screen"] == "playing"} == {"7"}
    assert (app.restarts, app.stray_touches) == (4, 0)  # calibration played one game too


def test_devices_lists_the_unusable_with_their_fixes(run, shelf):
    assert "No phone is attached" in run("devices").out
    ready, locked, gone = (shelf.attach(authorized=ok)[0] for ok in (True, False, True))
    shelf.unplug(gone)
    shelf.wait_for(gone, "offline")
    listed = {line["serial"]: line for line in run("devices", "--json").json}
    assert (listed[ready]["model"], listed[ready]["fix"]) == ("Virtual Phone", None)
    assert "Allow USB debugging" in listed[locked]["fix"]
    assert "plug it in again" in listed[gone]["fix"]


def test_an_unusable_phone_is_no_reason_to_go_virtual(run, shelf):
    shelf.attach(authorized=False)
    assert "Allow USB debugging" in run("train", status=2).err
    assert not Path("runs").exists()


def test_one_of_several_phones_must_be_chosen(run, shelf, monkeypatch):
    (first, _), (second, phone) = shelf.attach(), shelf.attach()
    error = run("train", status=2).err
    assert first in error and second in error and "--device" in error
    assert second in run("train", "--device", "R58M", status=2).err
    monkeypatch.setenv("ANDROID_SERIAL", second)
    run("train", "--agent", "random", "--seed", 0, "--steps", 3, "--out", "r")
    assert csv_rows("r/steps.csv")[0]["device"] == second
    assert phone.touches


def test_refused_touches_stop_it_before_training(run, shelf):
    shelf.attach(refuses_touches=True)
    assert "Security settings" in run("calibrate", "--yes", status=1).err


def test_recording_a_person_touches_nothing_during_play(run, shelf):
    _, phone = shelf.attach()
    run("record", "--steps", 4, "--out", "rec")
    assert all(start == end for start, end, _ in phone.touches)
    assert [row["action"] for row in csv_rows("rec/frames.csv")] == [""] * 5
