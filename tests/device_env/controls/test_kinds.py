"""Each control through the real adb, judged by the virtual phone's own record."""

from contextlib import closing
from pathlib import Path

import pytest
import yaml

from balloma_agent import make_env
from device_env.backends.android.input.scrcpy import DOWN, key_message, touch_message
from device_env.common.errors import InputError
from device_env.controls.actions import ActionMap
from device_env.controls.events import KeyEvent
from device_env.profiles.games import load_game
from tests.support import eventually

pytestmark = pytest.mark.usefixtures("scrcpy_file")


def at(x, y):
    return {"anchor": [x / 780, y / 360]}


def box(left, top, right, bottom):
    return {"anchor": [0, 0], "edges": [edge / 360 for edge in (left, top, right, bottom)]}


BUTTONS = {"a": at(600, 200), "b": at(680, 260)}
CONTROLS = {
    "hold": {"kind": "hold", "at": at(600, 200)},
    "slide": {"kind": "slide", "box": box(200, 180, 500, 220), "columns": 3},
    "buttons": {"kind": "buttons", "buttons": BUTTONS},
    "held": {"kind": "buttons", "buttons": BUTTONS, "held": True},
    "drag": {"kind": "drag", "box": box(200, 100, 400, 300), "columns": 2, "rows": 2},
    "gamepad": {"kind": "gamepad", "centre": at(150, 200), "directions": 4, "buttons": BUTTONS},
    "keys": {"kind": "keys", "choices": ["left", ["up", "a"]]},
    "tapped": {"kind": "keys", "choices": ["left", "space"], "tapped": True},
}


@pytest.fixture(autouse=True)
def profile(isolated):
    (folder := Path("templates/mine")).mkdir(parents=True)
    data = {"version": 1, "extends": "practice", "actions": CONTROLS}
    (folder / "profile.yaml").write_text(yaml.safe_dump(data))


def play(shelf, name, method, actions, **hardware):
    serial, phone = shelf.attach(**hardware)
    with closing(make_env(device=serial, game="mine", actions=name, control=method)) as env:
        env.reset()
        phone.touches.clear()
        for action in actions:
            env.step(action)
    eventually(lambda: not phone.fingers)
    return phone


A, B = (600, 200), (680, 260)


@pytest.mark.parametrize("method", ["scrcpy", "input"])
@pytest.mark.parametrize(
    ("name", "actions", "strokes"),
    [
        ("hold", [1, 1, 0, 1], [(A, A)] * 2),
        ("slide", [1, 2, 3, 0], [((250, 200), (450, 200))]),
        ("buttons", [1, 1, 0, 2], [(A, A), (A, A), (B, B)]),
        ("held", [1, 1, 2, 0], [(A, A), (B, B)]),
        ("drag", [1, 0, 7, 0], [((250, 150), (350, 150)), ((350, 250), (350, 150))]),
    ],
)
def test_one_finger(shelf, method, name, actions, strokes):
    phone = play(shelf, name, method, actions)
    eventually(lambda: len(phone.touches) >= len(strokes))
    made = [(*start, *end) for start, end, _ in phone.touches]
    assert made == [pytest.approx((*start, *end), abs=3) for start, end in strokes]


def test_a_stick_stays_down_while_buttons_come_and_go(shelf):
    phone = play(shelf, "gamepad", "scrcpy", [1, 6, 12, 2, 0])
    eventually(lambda: len(phone.touches) == 3)
    strokes = (*A, *A), (*B, *B), (150, 200, 150, 243)
    assert [(*s, *e) for s, e, _ in phone.touches] == [pytest.approx(s, abs=3) for s in strokes]


@pytest.mark.parametrize(
    ("name", "method", "actions", "codes"),
    [
        ("keys", "scrcpy", [1, 1, 2], [21, -21, 19, 29, -19, -29]),
        ("tapped", "scrcpy", [1, 1, 0, 2], [21, -21, 21, -21, 62, -62]),
        ("tapped", "input", [1, 0, 1, 0, 2], [21, -21, 21, -21, 62, -62]),
    ],
)
def test_keys(shelf, name, method, actions, codes):
    phone = play(shelf, name, method, actions)
    eventually(lambda: len(phone.keys) == len(codes))
    made = [code if down else -code for code, down in phone.keys]
    assert (made[:4], set(made[4:])) == (codes[:4], set(codes[4:]))


@pytest.mark.parametrize(("name", "android"), [("gamepad", 13), ("keys", 13), ("hold", 9)])
def test_what_input_cannot_send_is_refused_at_the_start(shelf, name, android):
    serial, phone = shelf.attach(android=android)
    with pytest.raises(InputError, match=r"scrcpy.*--actions one of: swipe"):
        make_env(device=serial, game="mine", actions=name, control="input")
    assert not phone.touches


@pytest.mark.parametrize("name", CONTROLS)
def test_each_action_is_the_nearest_to_its_own_gesture(name):
    actions = ActionMap(load_game("mine").profile.actions[name], continuous=False)
    every, area = list(range(actions.space.n)), (780, 360)
    assert [actions.nearest(actions.gesture(n, area), area) for n in every] == every
    smooth = ActionMap(actions.control, continuous=True)
    smooth.space.seed(0)
    assert any(smooth.gesture(smooth.space.sample(), area) for _ in range(9))


def test_scrcpys_messages_byte_for_byte():
    assert key_message(KeyEvent("enter", False)) == bytes.fromhex("0001 00000042" + "00" * 8)
    assert touch_message(DOWN, (0, 0), (640, 296), 2)[:10] == bytes.fromhex(
        "0200" + "00" * 7 + "02"
    )
