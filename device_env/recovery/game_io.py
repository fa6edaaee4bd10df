"""Eyes and hands on one game on one device."""

import contextlib
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from device_env.backends.desktop.windows import is_desktop
from device_env.backends.device import Device
from device_env.common.advice import command
from device_env.common.errors import Trouble
from device_env.common.geometry import Point
from device_env.common.pictures import write_picture
from device_env.controls.gestures import Gesture, Tap
from device_env.profiles.fit import Fit
from device_env.profiles.games import Game
from device_env.profiles.profile import UNKNOWN
from device_env.vision.perception import Eyes, Sight

_POLL_S = 0.05
_USUAL_S, _LOADING_S = 5, 20  # for a level to load
PASSING_S = 3  # a countdown or a fade is over by then


class Operator:
    """`meet` may be set to learn an unknown screen that could be one of those named.

    `guard` may raise at any look, and `on_unknown` hears of an unknown screen that stays.
    """

    def __init__(self, device: Device, game: Game, fit: Fit | None = None) -> None:
        self.device, self._fit = device, fit
        self.meet: Callable[[Sequence[str]], None] | None = None
        self.guard: Callable[[], None] = lambda: None
        self.on_unknown: Callable[[Sight], None] = lambda sight: None
        self.last_sight: Sight | None = None
        self.adopt(game)

    def adopt(self, game: Game) -> None:
        self.game, self.eyes = game, Eyes(game, self._fit)

    @property
    def calibration_command(self) -> str:
        device = ["--device", self.device.name] * is_desktop(self.device.name)
        return command("calibrate", "--game", self.game.original or self.game.reference, *device)

    def look(self, due_s: float | None = None) -> Sight:
        frame = self.device.source.grab(due_s)
        if not frame.in_front:  # whatever covers the game is none of our business
            frame = replace(frame, image=np.zeros_like(frame.image))
        self.last_sight = sight = self.eyes.see(frame)
        self.guard()
        return sight

    def look_until(
        self, wanted: Callable[[Sight], bool], timeout_s: float, poll_s: float = _POLL_S
    ) -> Sight:
        """The first sight that is wanted, or else one taken after the time ran out."""
        clock = self.device.clock
        deadline_s = clock.now() + timeout_s - 1e-6
        sight = self.look()
        while not wanted(sight) and sight.frame.time_s < deadline_s:
            sight = self.look(sight.frame.time_s + poll_s)
        return sight

    def do(self, gesture: Gesture, sight: Sight, wait: bool = True) -> None:
        """Carries out the gesture after any other, in the game area as `sight` found it."""
        controller = self.device.controller
        controller.wait()
        controller.send(gesture, sight.viewport)
        if wait:
            controller.wait()

    def tap(self, button: Point, sight: Sight, wait: bool = True) -> None:
        size = sight.viewport.area.size
        x, y = button.pixel(size)
        self.do(Tap((x / size[0], y / size[1])), sight, wait)

    def try_to_meet(self, sight: Sight, names: Sequence[str]) -> Sight:
        """Looks again, if `sight` is unknown and could be one of `names` that has no template."""
        missing = [name for name in names if not self.eyes.reader.knows(name)]
        if not (self.meet and missing and sight.screen == UNKNOWN and sight.frame.in_front):
            return sight
        self.meet(missing)
        return self.look()

    def known_sight(self, expected: Sequence[str] = ()) -> Sight:
        """Waits as long as the game's window lacks the focus, but not for an unknown screen."""

        def settles(sight: Sight) -> bool:
            return sight.screen != UNKNOWN or not sight.frame.in_front

        def after(wait_s: float) -> Sight:
            return self.try_to_meet(self.look_until(settles, wait_s), expected)

        while True:
            if not settles(sight := after(PASSING_S)) and not settles(sight := after(_USUAL_S)):
                self.on_unknown(sight)
                sight = after(_LOADING_S - _USUAL_S - PASSING_S)
            if sight.frame.in_front:
                break
            self.wait_for_focus()
        if sight.screen == UNKNOWN:
            raise self.lost(sight, f"no known screen came up in {_LOADING_S} s")
        return sight

    def wait_for_focus(self) -> None:
        if not self.look().frame.in_front:
            logging.getLogger(__name__).warning(
                "Click on the game's window; waiting for the focus."
            )
            self.look_until(lambda sight: sight.frame.in_front, math.inf, 4 * _POLL_S)

    def lost(self, sight: Sight, what: str, kind: str = "unknown-screen") -> Trouble:
        picture, saved = self.game.local / "last-unexpected-screen.png", ""
        if not self.game.original:
            with contextlib.suppress(OSError):  # a viewer may have it open
                write_picture(picture, sight.frame.image)
                saved = f" The screen is saved in {picture}."
        missing = self.eyes.reader.missing_screens()
        lacks = f" The profile has no template for: {', '.join(missing)}." if missing else ""
        return Trouble(
            kind,
            f"On {self.device.name}, {what}.{saved}{lacks} Open a level "
            f"of {self.game.profile.app or self.game.name}, and run: {self.calibration_command}",
        )
