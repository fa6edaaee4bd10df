"""What every controller promises, through the real adb."""

import pytest

from device_env.backends.android.input.scrcpy import DOWN, UP, touch_message
from device_env.backends.android.methods import CONTROLS
from device_env.common.errors import DeviceError
from device_env.controls.gestures import Hold, Lift, Press, Swipe, Tap, Tilt
from tests.support import eventually

pytestmark = pytest.mark.usefixtures("scrcpy_file")
every_controller = pytest.mark.parametrize("method", CONTROLS)


def near(*pixels):
    return [pytest.approx(pixel, abs=3) for pixel in pixels]


@every_controller
@pytest.mark.parametrize(
    ("hardware", "corner", "middle"),
    [
        ({}, (0, 0), (390, 180)),
        ({"cutout_px": 30}, (30, 0), (405, 180)),
        ({"cutout_px": 30, "rotation": 3, "android": 6}, (0, 0), (375, 180)),
        ({"override": (540, 1170), "cutout_px": 30}, (30, 0), (600, 270)),
        ({"encoder_rounds_to": 16}, (0, 0), (390, 180)),
        ({"encoder_rounds_to": 16, "scrcpy_version": "2.4"}, (0, 0), (390, 180)),
        ({"override": (720, 1280)}, (0, 0), (640, 360)),
    ],
)
def test_touches_land_where_they_are_meant_to(shelf, open_on, method, hardware, corner, middle):
    serial, phone = shelf.attach(**hardware)
    navigator = open_on(serial, control=method)
    snapshot = navigator.look()
    navigator.do(Swipe((0, 0), (0.5, 0.5), 40), snapshot)
    assert list(eventually(lambda: phone.touches)[0][:2]) == near(corner, middle)
    navigator.tap(navigator.game.profile.screens["playing"].button, snapshot)
    assert eventually(lambda: navigator.look().screen == "pause")


@every_controller
def test_the_area_is_found_again_when_the_phone_is_turned_over(shelf, open_on, method):
    serial, phone = shelf.attach(cutout_px=30)
    navigator = open_on(serial, "scrcpy", method)
    assert [navigator.look().viewport.touch_px((0, 0))] == near((30, 0))
    phone.hardware.rotation = 3
    snapshot = eventually(
        lambda: (snapshot := navigator.look()).viewport.area.left == 0 and snapshot
    )
    navigator.do(Tap((0.5, 0.5)), snapshot)
    assert [eventually(lambda: phone.touches)[0][0]] == near((375, 180))


@every_controller
def test_a_long_press_neither_blocks_nor_lets_others_pile_up(shelf, open_on, method):
    serial, phone = shelf.attach()
    navigator = open_on(serial, control=method)
    viewport, controller = navigator.look().viewport, navigator.device.controller
    assert controller.send(Press((0.5, 0.5), 3000), viewport)
    assert [controller.send(Tap((0.6, 0.6)), viewport) for _ in range(5)] == [False] * 5
    controller.wait()
    ((start, end, held_s),) = eventually(lambda: phone.touches)
    assert start == end and held_s > 2


@every_controller
def test_a_joystick_is_one_finger_that_stays_down(shelf, open_on, method):
    serial, phone = shelf.attach()
    navigator = open_on(serial, control=method)
    snapshot = navigator.look()
    for at in ((0.15, 0.5), (0.1, 0.6)):
        navigator.do(Hold((0.1, 0.5), at), snapshot)
    assert eventually(lambda: phone.finger_down) and not phone.touches
    navigator.do(Lift(), snapshot)
    assert list(eventually(lambda: phone.touches)[0][:2]) == near((78, 180), (78, 216))


@every_controller
@pytest.mark.parametrize(
    "gesture", [Hold((0.1, 0.5), (0.1, 0.6)), Swipe((0.5, 0.5), (0.6, 0.6), 900)]
)
def test_every_finger_is_lifted_on_the_way_out(shelf, open_on, method, gesture):
    serial, phone = shelf.attach()
    navigator = open_on(serial, control=method)
    navigator.do(gesture, navigator.look(), wait=False)
    navigator.device.close()
    assert eventually(lambda: phone.touches) and phone.finger_down is None


@every_controller
@pytest.mark.parametrize("android", [6, 13])
def test_a_refused_touch_names_the_setting(shelf, open_on, method, android):
    navigator = open_on(shelf.attach(refuses_touches=True, android=android)[0], control=method)
    with pytest.raises(DeviceError, match=r"USB debugging \(Security settings\)"):
        eventually(lambda: navigator.do(Tap((0.5, 0.5)), navigator.look()))


@pytest.mark.parametrize(
    ("method", "android", "holds"), [("input", 9, False), ("input", 10, True), ("scrcpy", 9, True)]
)
def test_what_each_can_do(shelf, open_on, method, android, holds):
    controller = open_on(shelf.attach(android=android)[0], control=method).device.controller
    assert [controller.can(kind) for kind in (Swipe, Hold, Tilt)] == [True, holds, False]


def test_scrcpys_touch_message_byte_for_byte():
    down = "02 00 fffffffffffffffe 00000140 0000004a 0280 0128 ffff 00000000 00000000"
    assert touch_message(DOWN, (0.5, 0.25), (640, 296)) == bytes.fromhex(down)
    up = "02 01 fffffffffffffffe 0000027f 00000127 0280 0128 0000 00000000 00000000"
    assert touch_message(UP, (1, 1), (640, 296)) == bytes.fromhex(up)


def test_a_finger_is_lifted_after_the_server_died_under_it(shelf, open_on):
    serial, phone = shelf.attach()
    navigator = open_on(serial, "scrcpy", "scrcpy")
    navigator.do(Hold((0.1, 0.5), (0.1, 0.6)), navigator.look())
    eventually(lambda: phone.finger_down)
    server = navigator.device.source.capture.call(lambda source: source)
    old, phone.hardware.tear_next_frame = server.channel(), True
    eventually(lambda: server.channel() is not old)
    navigator.device.close()
    assert eventually(lambda: phone.finger_down is None)


def test_a_finger_is_lifted_when_the_server_is_gone_for_good(shelf, open_on):
    serial, phone = shelf.attach()
    navigator = open_on(serial, "scrcpy", "scrcpy")
    navigator.do(Hold((0.1, 0.5), (0.1, 0.6)), navigator.look())
    eventually(lambda: phone.finger_down)
    navigator.device.source.capture.close()
    navigator.device.close()
    assert eventually(lambda: phone.finger_down is None)
