"""Replacing, renaming and removing parts of a profile on the calibration page."""

from playwright.sync_api import expect

from device_env.profiles.games import load_game
from tests.calibration.web.user import BUTTON, OVER, PAUSED, SCORE, TIME_UP, User
from tests.support import FIXTURES


def test_a_misnamed_screen_is_marked_again_or_renamed(page, serve, shots):
    user = User(page, serve(*shots)[1])
    user.mark("number", *SCORE, text="120")
    user.mark_screen(PAUSED, "puase")
    user.mark_screen(PAUSED, "fail", answer="is the screen 'puase' already")
    user.press("Remove puase from screens", "Removed")
    user.mark_screen(PAUSED, "fail")
    user.mark("button", BUTTON, name="playing", leads_to="fail")
    user.rename("fail", "screens", "playing", answer="is taken")
    page.keyboard.press("Escape")
    user.rename("fail", "screens", "pause", answer="no longer ends an episode")
    user.mark_screen(OVER, "fail")  # whose picture must not take the place of the renamed one's
    user.press("Save", "Saved")
    user.seek(PAUSED)
    user.sees("screenpause")
    assert load_game("mine").profile.screens["playing"].leads_to == "pause"


def test_a_second_screen_never_silently_replaces_the_first(page, serve, shots):
    user = User(page, serve(*shots)[1])
    page.click("[data-tool=screen]")
    expect(user.field("screen", "name")).to_have_value("")
    user.mark_screen(OVER, "fail")
    expect(user.field("screen", "name")).to_have_value("")
    user.mark_screen(TIME_UP, "fail", answer="'fail' is marked already")
    user.sees("screenunknown")
    user.press("Add this as another look of it", "'fail_2', which counts as 'fail'")
    for position in (OVER, TIME_UP):
        user.seek(position)
        user.sees("screenfail")
    user.press("Save", "Saved")
    user.mark_screen(PAUSED, "fail", answer="'fail' is marked already")
    user.press("Replace 'fail'", "Replaced")
    user.press("Save", "Saved")
    user.press("Undo", "Undone: Replaced")  # although its picture has been written over
    user.seek(OVER)
    user.sees("screenfail")


def test_what_goes_with_a_removed_part_is_named_and_a_renamed_part_keeps_it(page, serve):
    user = User(page, serve("calibrate", "--web", f"--device=replay:{FIXTURES}/recording-v1")[1])
    user.press("Remove counter from numbers", "with it the reward term of 'diamonds'")
    user.press("Undo", "Undone")
    user.press("Remove pause from screens", "its button, the button on 'playing' that led to it")
    user.press("Undo", "Undone")
    user.rename("counter", "numbers", "gems")
    user.sees("gems0gems_total7")
    user.rename("joystick", "actions", "stick")
    user.press("Save", "Saved")
    profile = load_game("practice").profile
    assert list(profile.reward.numbers) == ["gems"]
    assert profile.reward.numbers["gems"].total_from == "gems_total"
    assert profile.screens["playing"].shows == ("gems", "timer")
    assert (profile.screens["playing"].leads_to, profile.actions["tilt"].alternative) == (
        "pause",
        "stick",
    )
