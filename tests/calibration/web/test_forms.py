"""The calibration page's forms and messages."""

from playwright.sync_api import expect

from device_env.profiles.games import load_game
from tests.calibration.web.user import BUTTON, OVER, PAUSED, SCORE, TITLE, User


def test_forms_and_messages_do_not_go_stale(page, serve, shots):
    user = User(page, serve(*shots)[1])
    user.mark("number", *SCORE, text="120")
    expect(user.field("number", "text")).to_have_value("")
    user.drag(*SCORE)
    user.field("number", "text").fill("120")
    user.seek(1)
    expect(user.field("number", "text")).to_have_value("")
    expect(page.locator("#drawn")).to_be_hidden()
    user.mark_screen(PAUSED, "pause")
    user.mark_screen(OVER, "fail")
    user.mark("button", key="r", leads_to="pause")
    user.field("button", "name").fill("pause")
    expect(user.field("button", "key")).to_have_value("")
    expect(user.field("button", "leads_to")).to_have_value("playing")
    user.mark("term", weight="3")
    expect(user.field("term", "weight")).to_have_value("3")
    user.press("Undo", "Undone")
    expect(user.field("term", "weight")).to_have_value("0.1")

    page.route("**/state", lambda route: route.abort())
    user.sees("does not answer", "#message")
    page.unroute("**/state")
    expect(page.locator("#message")).to_have_text("")


def test_errors_are_in_the_words_of_the_form(page, serve, shots):
    user = User(page, serve(*shots)[1])
    letters = "The name must be English letters, digits and _, with a letter first. Correct '<b>1'."
    user.mark("screen", *TITLE, name="<b>1", answer=letters)
    user.mark("screen", *TITLE, name="unknown", answer="Use another name.")
    user.mark("number", *SCORE, text="120")
    user.mark("button", BUTTON, name="playing", key="ctrl", answer="The key must be a letter")
    user.mark("control", kind="keys", choices="left, f1", answer="Each key must be a letter")
    user.mark("control", *TITLE, kind="tap", columns="99", answer="columns must be at most 64.")
    user.mark("term", leap="0", answer="The most per step must be above 0.")
    user.press("Remove tap from actions", "A profile needs one control.")


def test_the_control_form_has_the_fields_of_its_kind(page, serve, shots):
    user = User(page, serve(*shots)[1])
    user.mark("control", *TITLE, kind="tap", columns="4", rows="2")
    expect(user.field("control", "choices")).to_be_hidden()
    user.mark("control", kind="keys", choices="left, up+space")
    expect(user.field("control", "columns")).to_be_hidden()
    user.mark("control", kind="tap", rows="5")
    user.press("Save", "Saved")
    actions = load_game("mine").profile.actions
    assert (actions["tap"].columns, actions["tap"].rows) == (4, 5)
    assert actions["keys"].choices == (("left",), ("up", "space"))


def test_each_click_adds_a_button(page, serve, shots):
    user = User(page, serve(*shots)[1])
    for kind in ("buttons", "gamepad"):
        user.mark("control", (0.1, 0.9), kind=kind)
        user.mark("control", (0.3, 0.9), kind=kind, button="jump", answer="Added the button 'jump'")
        user.mark("control", (0.5, 0.9), answer="Added the button")
    user.mark("control", *TITLE, kind="slide", columns="7")
    user.mark("control", BUTTON, kind="hold")
    page.select_option("#controls", "keys")
    user.field("control", "choices").fill("left")
    user.field("control", "tapped").check()
    user.press("Use this control", "Added the control 'keys'")
    user.press("Save", "Saved")
    actions = load_game("mine").profile.actions
    assert list(actions["buttons"].buttons) == ["button1", "jump", "button2"]
    assert list(actions["gamepad"].buttons) == ["jump", "button1"]
    assert actions["gamepad"].centre == actions["buttons"].buttons["button1"]
    assert actions["keys"].tapped and actions["slide"].columns == 7

    page.select_option("#controls", "buttons")
    user.field("control", "anew").check()
    user.drag(BUTTON)
    user.press("Use this control", "Added the button")
    user.press("Save", "Saved")
    assert load_game("mine").profile.actions["buttons"].buttons == {"button1": actions["hold"].at}
