import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device_env.common.errors import InputError
from device_env.common.geometry import Box
from device_env.controls.actions import ActionMap
from device_env.controls.gestures import Press, Tilt
from device_env.controls.kinds.press import PressControl
from device_env.profiles.games import load_game

S8 = (2960, 1440)


def actions(name, continuous=False, no_touch=()):
    return ActionMap(load_game("balloma").profile.actions[name], continuous, no_touch)


def measure(swipe, area=S8):
    dx, dy = ((swipe.end[i] - swipe.start[i]) * area[i] for i in (0, 1))
    return math.hypot(dx, dy), math.degrees(math.atan2(dy, dx)) % 360, swipe.duration_ms


def test_eight_directions_and_rest():
    swipes = actions("swipe")
    assert swipes.gesture(0, S8) is None
    for action in range(1, 9):
        assert measure(swipes.gesture(action, S8)) == pytest.approx((216, 45 * (action - 1), 100))


def test_the_originals_actions():
    discrete, continuous = actions("original"), actions("original", True)
    assert discrete.space.n == 359
    assert discrete.gesture(90, S8).start == pytest.approx((0.9, 0.5))
    assert measure(discrete.gesture(90, S8)) == pytest.approx((100, 90, 500), abs=0.3)
    assert measure(continuous.gesture([-1, -1, -1], S8)) == pytest.approx((1, 0, 1), abs=0.01)
    assert measure(continuous.gesture([1, 1, 1], S8)) == pytest.approx((10, 359, 2000), abs=0.01)


@given(st.lists(st.floats(-3, 3), min_size=3, max_size=3), st.integers(900, 3400))
def test_no_swipe_leaves_the_area(action, width):
    wide = load_game("balloma", {"actions": {"swipe": {"length_range": [0.1, 0.9]}}})
    swipe = ActionMap(wide.profile.actions["swipe"], True).gesture(action, (width, 1440))
    assert all(0 < share < 1 for share in (*swipe.start, *swipe.end))


def test_taps_and_tilts():
    assert actions("tap").gesture(5, S8).at == pytest.approx((0.5, 0.5))
    assert actions("tap", True).gesture([0, -1], S8).at == pytest.approx((0.5, 0.2))
    assert actions("tilt").gesture(0, S8) == Tilt(0, 0)
    assert actions("tilt").gesture(3, S8).down == pytest.approx(9.81 / 2)


def test_a_swipe_into_a_no_touch_zone_is_dropped():
    zone = Box(anchor="right", edges=(-0.14, -0.04, -0.12, 0))
    swipes = actions("swipe", no_touch=[zone])
    assert [a for a in range(1, 9) if swipes.gesture(a, S8) is None] == [1]


@pytest.mark.parametrize(
    ("continuous", "action"), [(False, 9), (False, 1.5), (True, [0, 0]), (True, [math.nan] * 3)]
)
def test_an_action_outside_the_space_is_refused(continuous, action):
    with pytest.raises(InputError, match="is not in"):
        actions("swipe", continuous).gesture(action, S8)


def test_a_press_of_chosen_length():
    press = PressControl(
        kind="press", at={"anchor": "centre"}, lengths=3, duration_range_ms=(100, 900)
    )
    assert [ActionMap(press, False).gesture(a, S8).duration_ms for a in (1, 2, 3)] == [
        100,
        500,
        900,
    ]
    assert ActionMap(press, True).gesture([0.5], S8) == Press((0.5, 0.5), 700)
