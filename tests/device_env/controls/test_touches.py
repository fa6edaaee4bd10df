from itertools import pairwise

import numpy as np
import pytest

from device_env.backends.android.getevent import FingerTracker, Panel, parse_panel
from device_env.controls.actions import ActionMap
from device_env.controls.gestures import Hold, Lift, Press, Swipe, Tap
from device_env.controls.kinds.keys import KeysControl
from device_env.controls.kinds.press import PressControl
from device_env.controls.touches import Strokes, Touch
from device_env.profiles.games import load_game

AREA = (780, 360)


def tracked(text):
    tracker = FingerTracker()
    return [touch for line in text.split("\n") if (touch := tracker.feed(line))]


def test_real_dumps(real):
    old = tracked((real / "android/getevent_protocol_a.txt").read_bytes().decode())
    assert (old[0].phase, old[0].at, old[0].time_s) == ("down", (446, 600), 53890.81399)
    assert [touch.phase for touch in old] == ["down", "up"]
    two = tracked((real / "android/getevent_two_fingers.txt").read_bytes().decode())
    assert (two[0].phase, two[0].at, two[0].time_s) == ("down", (616, 32), None)
    assert {touch.phase for touch in two[1:]} == {"move"}
    assert min(touch.at[0] for touch in two) > 500  # the second finger stays left of that


def test_labelled_lines_and_a_second_touch_at_the_same_place():
    down, sync = "EV_ABS ABS_MT_TRACKING_ID 0000000a", "[ 12.5] EV_SYN SYN_REPORT 00000000"
    place = "EV_ABS ABS_MT_POSITION_X 00000010\nEV_ABS ABS_MT_POSITION_Y 00000020"
    lift = "EV_ABS ABS_MT_TRACKING_ID ffffffff\nEV_KEY BTN_TOUCH UP"
    touches = tracked("\n".join([down, place, sync, "junk", lift, sync, down, sync]))
    assert [(t.phase, t.at) for t in touches] == [(p, (16, 32)) for p in ("down", "up", "down")]


def finger(x, number=None, major=None):
    events = {"POSITION_X": x, "POSITION_Y": x, "TRACKING_ID": number, "TOUCH_MAJOR": major}
    return "".join(f"EV_ABS ABS_MT_{k} {v:08x}\n" for k, v in events.items() if v is not None)


NEXT, REPORT = (f"EV_SYN {name} 00000000\n" for name in ("SYN_MT_REPORT", "SYN_REPORT"))


@pytest.mark.parametrize(
    "reports",
    [
        [finger(100, 0) + NEXT + finger(900, 1) + NEXT, finger(900, 1) + NEXT],
        [finger(100, 5), finger(900, 6)],
        [finger(100, major=9) + NEXT, finger(100, major=0) + NEXT, finger(900, major=9) + NEXT],
    ],
    ids=["the first of a list lifts", "a slot is used again", "a lift is a size of 0"],
)
def test_another_finger_is_never_a_move(reports):
    touches = [(t.phase, t.at[0]) for t in tracked(REPORT.join(reports) + REPORT)]
    assert touches[:2] == [("down", 100), ("up", 100)]
    assert touches[2:] in ([], [("down", 900)])


def test_the_touchscreen_is_told_from_a_touchpad():
    def device(number, props):
        axes = "".join(
            f"ABS_MT_POSITION_{a} : value 0, min 0, max {n}, fuzz 0\n"
            for a, n in (("X", 99), ("Y", 199))
        )
        return f"add device {number}: /dev/input/event{number}\n{axes}input props:\n{props}\n"

    panel = parse_panel(device(1, "INPUT_PROP_POINTER") + device(2, "INPUT_PROP_DIRECT"))
    assert panel == Panel("/dev/input/event2", ((0, 99), (0, 199)))
    alike = "".join(device(number, "INPUT_PROP_DIRECT") for number in (11, 2, 3))
    assert parse_panel(alike) == panel
    turned = [panel.on_screen((25, 20), rotation) for rotation in range(4)]
    assert turned == [(0.25, 0.1), (0.1, 0.75), (0.75, 0.9), (0.9, 0.25)]
    assert parse_panel("could not open /dev/input/event0, Permission denied") is None


def test_a_stroke_is_shared_out_among_steps():
    strokes = Strokes()
    for time_s, phase, x in ((0.1, "down", 0.25), (0.2, "move", 0.5), (0.35, "up", 0.75)):
        strokes.add(Touch(time_s, phase, (x, 0.5)))

    def steps(kind, **how):
        return [strokes.gesture(kind, start, start + 0.2, **how) for start in (0, 0.2, 0.4)]

    assert steps(Swipe) == [
        Swipe((0.25, 0.5), (0.5, 0.5), 100),
        Swipe((0.5, 0.5), (0.75, 0.5), 150),
        None,
    ]
    assert steps(Tap) == [Tap((0.25, 0.5)), None, None]
    assert steps(Press) == [Press((0.25, 0.5), 250), None, None]
    assert steps(Press, live=True) == [None, Press((0.25, 0.5), 250), None]
    assert steps(Hold) == [Hold((0.25, 0.5), (0.5, 0.5)), Lift(), Lift()]


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("down_s", [0.01, 0.12, 0.15, 0.19])
def test_a_flick_is_one_whole_swipe_wherever_it_falls(down_s, live):
    phases = ["down", *["move"] * 4, "up"]
    flick = [Touch(down_s + 0.02 * i, phase, (i / 8, 0.5)) for i, phase in enumerate(phases)]
    strokes, swipes = Strokes(), []
    for start_s, end_s in pairwise((-0.8, 0.2, 0.4, 0.6) if live else (0, 0.2, 0.4, 0.6)):
        while flick and (not live or flick[0].time_s <= end_s):
            strokes.add(flick.pop(0))
        swipes.append(strokes.gesture(Swipe, start_s, end_s, live))
    assert list(filter(None, swipes)) == [Swipe((0, 0.5), (5 / 8, 0.5), 100)]


def test_hands_off_is_no_action_of_a_control_that_cannot_rest():
    assert ActionMap(CONTROLS["original"], False).nearest(None, AREA) is None


CONTROLS = {
    **load_game("practice").profile.actions,
    "press": PressControl(kind="press", at={"anchor": "centre"}),
    "keys": KeysControl(kind="keys", choices=["up", ["up", "left"], "space"]),
}


@pytest.mark.parametrize("name", sorted(set(CONTROLS) - {"original"}))
def test_an_action_is_the_nearest_to_its_own_gesture(name):
    discrete, continuous = (ActionMap(CONTROLS[name], form) for form in (False, True))
    for index in range(discrete.space.n):
        gesture = discrete.gesture(index, AREA)
        assert discrete.nearest(gesture, AREA) == index
        if (numbers := continuous.nearest(gesture, AREA)) is not None:
            assert continuous.space.contains(np.float32(numbers).clip(-1, 1))
            assert discrete.nearest(continuous.gesture(numbers, AREA), AREA) == index
