"""No work on the calibration page is lost, nor any that was done beside it."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from device_env.profiles.games import load_game
from tests.calibration.web.user import OVER, SCORE, User


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one process a Ctrl-C")
def test_ctrl_c_before_the_first_number_keeps_the_screens(page, serve, shots):
    process, url = serve(*shots)
    User(page, url).mark_screen(OVER, "fail")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert "Play cannot be recognised yet" in process.stdout.read()
    user = User(page, serve(*shots)[1])
    user.mark("number", *SCORE, text="120")
    user.sees("screenplayingscore120")
    user.seek(OVER)
    user.sees("screenfail")


def test_a_second_page_is_refused_and_an_edit_by_hand_is_kept(page, serve, shots):
    user = User(page, serve(*shots)[1])
    user.mark("number", *SCORE, text="120")
    words = [sys.executable, "-m", "balloma_agent", *shots]
    second = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert second.returncode == 2 and "Another page is calibrating 'mine'" in second.stderr
    user.press("Save", "Saved")
    with Path("templates/mine/profile.yaml").open("a") as file:
        file.write("rate_hz: 9\n")
    user.mark_screen(OVER, "fail")
    user.press("Save", "Those changes are kept")
    assert (load_game("mine").profile.rate_hz, load_game("mine").profile.endings) == (9, ["fail"])
    user.press("Undo", "Undone")
    user.press("Save", "Saved")
    assert (load_game("mine").profile.rate_hz, load_game("mine").profile.endings) == (9, [])


def test_a_profile_with_no_end_screen_is_saved_with_a_warning(page, serve, shots):
    process, url = serve(*shots)
    user = User(page, url)
    user.mark("number", *SCORE, text="120")
    user.sees("There is no end screen", "#gaps")
    user.press("Save and finish", "Warning: There is no end screen")
    assert process.wait(30) == 0
    assert "Warning: There is no end screen" in process.stdout.read()


def test_a_number_that_was_removed_and_saved_can_come_back_as_another_kind(page, serve, shots):
    user = User(page, serve(*shots)[1])
    user.mark("number", *SCORE, text="120", kind="text")
    user.press("Save", "Saved")
    user.press("Remove score from numbers", "Removed")
    user.press("Save", "Saved")
    user.mark("number", *SCORE, text="120", kind="digits")
    user.press("Save", "Saved")
    assert load_game("mine").profile.numbers["score"].kind == "digits"
