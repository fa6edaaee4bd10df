"""Finds out whether it matters where a game is touched, on a device that can repeat a round."""

from typing import Any

import numpy as np

from device_env.backends.base import Device
from device_env.common.errors import DeviceError
from device_env.controls.kinds.slide import SlideControl
from device_env.controls.kinds.tap import TapControl
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING
from device_env.recovery.menus import MenuNavigator
from device_env.vision.change import changed, thumbnail

_STEPS, _SEED = 16, 0


def grid_for(device: Device, game: Game) -> dict[str, Any]:
    """Plays the same start with touches further right, and further down. The grid keeps several
    cells only along an axis on which that changed anything."""
    control = next(iter(game.profile.actions.values()))
    if device.real_time or not device.reseed or not isinstance(control, TapControl | SlideControl):
        return {}
    try:
        plays = [
            _play(device, game, control, at) for at in ((-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5))
        ]
    except DeviceError:
        return {}
    across, down = (
        any(changed(a, b).any() for a, b in zip(plays[0], other, strict=False))
        for other in plays[1:]
    )
    most = 7 if isinstance(control, SlideControl) and across != down else 4
    if isinstance(control, SlideControl) and not (across or down):
        return {}
    return {"columns": most if across else 1, "rows": most if down else 1}


def _play(
    device: Device, game: Game, control: TapControl | SlideControl, at: tuple[float, float]
) -> list[np.ndarray]:
    assert device.reseed
    device.reseed(_SEED)
    navigator, pictures = MenuNavigator(device, game), []
    snapshot = navigator.restart()
    for step in range(_STEPS):
        if step % 4 == 0 and (gesture := control.continuous([*at], snapshot.viewport.area.size)):
            navigator.do(gesture, snapshot, wait=False)
        if (snapshot := navigator.look(snapshot.frame.time_s + 0.1)).screen != PLAYING:
            break
        pictures.append(thumbnail(snapshot.area))
    if control.release:
        navigator.do(control.release, snapshot)
    return pictures
