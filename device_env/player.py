"""Eyes and hands on one game on one device, and the way from any known screen back to play."""

import contextlib
import logging
import math
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from device_env.buttons import Buttons
from device_env.desktop import is_desktop
from device_env.device import Device
from device_env.errors import Trouble
from device_env.fit import Fit
from device_env.games import Game
from device_env.geometry import Point
from device_env.gestures import Gesture, Keys, Tap
from device_env.lookout import obstruction
from device_env.pictures import write_picture
from device_env.profile import PLAYING, UNKNOWN
from device_env.sight import Eyes, Sight

_POLL_S = 0.05
_REACTION_S = 2.5  # for a tapped button to do something, before it is tapped again
_MENU_OPENS_S = 0.4
_USUAL_S, _LOADING_S = 5, 20  # for a level to load
_MOST_TAPS = 8
_FRESH_TIMER_S = 2
_KEY_DOWN_S = 0.08
_PASSING_S = 3  # a countdown or a fade is over by then


class Player:
    """`meet` may be set to learn an unknown screen that could be one of those named.

    `guard` may raise at any look, and `on_unknown` hears of an unknown screen that stays.
    """

    def __init__(self, device: Device, game: Game, fit: Fit | None = None) -> None:
        self.device, self._fit = device, fit
        self.meet: Callable[[Sequence[str]], None] | None = None
        self._carried: set[str] = set()  # counts that did not start at zero the last time
        self.guard: Callable[[], None] = lambda: None
        self.on_unknown: Callable[[Sight], None] = lambda sight: None
        self.last_sight: Sight | None = None
        self.adopt(game)

    def adopt(self, game: Game) -> None:
        self.game, self.eyes, self._buttons = game, Eyes(game, self._fit), Buttons(game)

    @property
    def calibration_command(self) -> str:
        device = f" --device {shlex.quote(self.device.name)}" * is_desktop(self.device.name)
        return f"balloma-agent calibrate --game {self.game.reference}{device}"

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

    def use_way_out(self, name: str, sight: Sight) -> None:
        """Presses the key of the screen `name`, or else taps its button.

        Raises `Trouble` if the button does not look as it should, or another app has the focus.
        """
        screen, clock = self.game.profile.screens[name], self.device.clock
        if screen.key and self.device.controller.can(Keys):
            self.do(Keys((screen.key,)), sight)
            clock.wait_until(clock.now() + _KEY_DOWN_S)
            self.do(Keys(), sight)
        elif button := screen.button:
            handset, size = self.device.handset, sight.viewport.area.size
            if handset and (trouble := obstruction(handset, self.game.profile.app)):
                raise trouble
            if sight.reading.seen == name and self._buttons.lacks(name):
                sight = self.look(sight.frame.time_s + _PASSING_S / 3)  # not while it fades in
                if sight.reading.seen != name:
                    return
            if sight.reading.seen == name and not self._buttons.seen(name, sight.area):
                # It may be sliding in.
                sight = self.look_until(
                    lambda now: now.reading.seen != name or self._buttons.seen(name, now.area),
                    _REACTION_S,
                )
                if sight.reading.seen != name:
                    return
                if not self._buttons.seen(name, sight.area):
                    raise self.lost(sight, f"the '{name}' screen's button looks wrong", "button")
            # A button that is its own template is tapped where it was found.
            if screen.template and screen.template.box.rect(size).holds(button.pixel(size)):
                x, y = (a + b for a, b in zip(button.offset, sight.reading.shift, strict=True))
                button = button.model_copy(update={"offset": (x, y)})
            self.tap(button, sight)

    def try_to_meet(self, sight: Sight, names: Sequence[str]) -> Sight:
        """Looks again, if `sight` is unknown and could be one of `names` that has no template."""
        missing = [name for name in names if not self.eyes.reader.knows(name)]
        if not (self.meet and missing and sight.screen == UNKNOWN and sight.frame.in_front):
            return sight
        self.meet(missing)
        return self.look()

    def restart(self, untouched: bool = False) -> Sight:
        """Brings the game to the start of play, and returns the sight that confirms it.

        If `untouched`, play that has only just begun is taken as it is.
        """
        sight = self._restarted(untouched)
        read = {name: value for name, value in sight.reading.values.items() if value is not None}
        self._carried = (self._carried - read.keys()) | {name for name in read if read[name]}
        return sight

    def _restarted(self, untouched: bool) -> Sight:
        profile = self.game.profile
        # A game that we were playing may have ended since the last look.
        sight = self.known_sight([*profile.lobbies, *([] if untouched else profile.endings)])
        timed = sight.reading.values.get("time") is not None
        if untouched and timed and self._looks_new(sight, _FRESH_TIMER_S):
            return sight
        for _ in range(_MOST_TAPS):
            left = self.game.profile.screens.get(sight.reading.seen)
            before, (sight, begun) = sight, self._leave(sight)
            if begun:
                self._buttons.worked(before.reading.seen)
                return sight
            if sight.reading == before.reading and self.device.handset and self.device.real_time:
                self.device.handset.renew()  # the tap may have worked, unseen
                sight = self.look()
            if sight.screen == UNKNOWN:
                sight = self.known_sight([left.leads_to] if left else [])
                if (
                    sight.screen == PLAYING
                    and (sight := self._once_reloaded(sight)).screen == PLAYING
                ):
                    return sight
        raise self.lost(sight, f"taps on the '{sight.screen}' screen change nothing", "stuck")

    def known_sight(self, expected: Sequence[str] = ()) -> Sight:
        """Waits as long as the game's window lacks the focus, but not for an unknown screen."""

        def settles(sight: Sight) -> bool:
            return sight.screen != UNKNOWN or not sight.frame.in_front

        def after(wait_s: float) -> Sight:
            return self.try_to_meet(self.look_until(settles, wait_s), expected)

        while True:
            if not settles(sight := after(_PASSING_S)) and not settles(sight := after(_USUAL_S)):
                self.on_unknown(sight)
                sight = after(_LOADING_S - _USUAL_S - _PASSING_S)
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
        picture = self.game.local / "last-unexpected-screen.png"
        with contextlib.suppress(OSError):  # a viewer may have it open
            write_picture(picture, sight.frame.image)
        missing = self.eyes.reader.missing_screens()
        lacks = f" The profile has no template for: {', '.join(missing)}." if missing else ""
        return Trouble(
            kind,
            f"On {self.device.name}, {what}. The screen is saved in {picture}.{lacks} Open a level "
            f"of {self.game.profile.app or self.game.name}, and run: {self.calibration_command}",
        )

    def _leave(self, sight: Sight) -> tuple[Sight, bool]:
        """Taps the screen's button. Returns what followed, and whether that is new play."""
        screens = self.game.profile.screens
        if sight.screen == UNKNOWN:
            return sight, False
        before, screen = sight, screens[sight.reading.seen]
        if not screen.has_way_out and sight.screen == PLAYING:
            return sight, True  # a game that cannot be restarted goes on from where it is
        self.use_way_out(before.reading.seen, sight)
        at_once = before.screen == screen.leads_to == PLAYING and not self._looks_new(before)
        sight = self.look_until(
            lambda now: now.screen != before.screen or (at_once and self._looks_new(now)),
            _REACTION_S,
        )
        unseen = (
            not self.eyes.reader.knows(screen.leads_to) and screens[screen.leads_to].has_way_out
        )
        if unseen and (before.screen == PLAYING or not self.meet):
            return self._leave_unseen_menu(screen.leads_to, before)
        if sight.screen != PLAYING or (before.screen == PLAYING and screen.leads_to != PLAYING):
            return sight, False
        if before.screen == PLAYING:
            earlier, later = (s.reading.values.get("time_left") for s in (before, sight))
            young = (sight.reading.values.get("time") or 0) < _REACTION_S + _FRESH_TIMER_S
            return sight, young and (not (earlier and later) or later > earlier)
        sight = self._once_reloaded(sight)
        return sight, sight.screen == PLAYING

    def _leave_unseen_menu(self, name: str, before: Sight) -> tuple[Sight, bool]:
        """For a menu that our own tap has opened, of which the profile has only the button."""
        self.device.clock.wait_until(self.device.clock.now() + _MENU_OPENS_S)
        menu = self.look()
        if menu.screen not in (UNKNOWN, before.screen):
            return menu, False
        if menu.screen == UNKNOWN and not self._buttons.has_ink(name, menu.area):
            return menu, False  # it may be an advert
        self.use_way_out(name, menu)

        def begun(now: Sight) -> bool:
            timed = now.reading.values.get("time") is not None
            counted = not self._counts_are_zero(before)
            return self._looks_new(now) and (menu.screen == UNKNOWN or timed or counted)

        # With no menu seen, no timer and nothing gathered, no picture can tell; the wait must do.
        sight = self.look_until(begun, _REACTION_S)
        return sight, self._looks_new(sight)

    def _once_reloaded(self, sight: Sight) -> Sight:
        """A menu can close a moment before the level reloads, and show the old game's HUD."""
        return sight if self._looks_new(sight) else self.look_until(self._looks_new, _REACTION_S)

    def _looks_new(self, sight: Sight, timer_below_s: float = _REACTION_S + _FRESH_TIMER_S) -> bool:
        young = (sight.reading.values.get("time") or 0) < timer_below_s
        return sight.screen == PLAYING and young and self._counts_are_zero(sight)

    def _counts_are_zero(self, sight: Sight) -> bool:
        terms = self.game.profile.reward.numbers.items()
        counts = {name for name, term in terms if term.goes == "up"} - self._carried
        return not any(sight.reading.values[name] for name in counts)
