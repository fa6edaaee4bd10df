"""The virtual phone turns upright for an app that asks for it, as our own clients see it."""

import numpy as np
import pytest

from device_env import make
from device_env.controls.gestures import Tap
from tests.support import eventually


class Upright:
    """Grey, with a white top left quarter."""

    package, portrait = "org.example.upright", True

    def __init__(self):
        self.touches = []

    def tick(self):
        pass

    def touch(self, phase, x, y, time_s, aspect):
        self.touches.append((x / aspect, y))

    def draw(self, width, height):
        image = np.full((height, width, 3), 100, np.uint8)
        image[: height // 2, : width // 2] = 255
        return image


@pytest.mark.parametrize(
    ("capture", "control", "rotation"),
    [
        ("screencap-raw", "input", 1),
        ("screenrecord", "input", 3),
        ("minicap", "input", 1),
        ("scrcpy", "scrcpy", 1),
    ],
)
def test_frames_and_touches_are_upright(shelf, scrcpy_file, open_on, capture, control, rotation):
    serial, phone = shelf.attach(app := Upright(), cutout_px=40, rotation=rotation)
    device = shelf.client.device(serial)
    assert device.shell("wm size") == "Physical size: 360x780"
    assert f"orientation={rotation - 1}, logicalFrame=[0, 0, 360, 780]" in device.shell(
        "dumpsys input"
    )
    navigator = open_on(serial, capture, control)
    snapshot = navigator.look()
    height, width = snapshot.area.shape[:2]
    assert height / width == pytest.approx(740 / 360, rel=0.04)
    assert (snapshot.viewport.area.top > 0) == (rotation == 1)
    assert snapshot.area[height // 4, width // 4, 0] > 230 > snapshot.area[-height // 4, 9, 0]
    navigator.do(Tap((0.25, 0.75)), snapshot)
    eventually(lambda: phone.catch_up() or app.touches)
    assert app.touches[0] == pytest.approx((0.25, 0.75), abs=0.01)


@pytest.mark.parametrize("turned", [False, True])
def test_a_persons_touch_is_heard_where_it_was(shelf, turned):
    serial, phone = shelf.attach(Upright())
    if turned:
        phone.inject_fault("turn")
    navigator = make.open_navigator(*make.resolve(make.EnvSettings(device=serial, game="practice")))
    viewport, touchscreen = navigator.look().viewport, navigator.device.touchscreen()
    try:
        eventually(lambda: phone.glass_listeners)
        phone.touch_screen("down", (90, 585))
        touch = eventually(lambda: touchscreen.touches(viewport))[0]
    finally:
        touchscreen.close()
        navigator.device.close()
    assert touch.at == pytest.approx((0.25, 0.75), abs=0.01)
