"""Eyes and hands on one game on one device, and the way from any known screen back to play."""

from collections.abc import Callable

from device_env import files
from device_env.device import Device
from device_env.errors import DeviceError
from device_env.fit import Fit
from device_env.games import Game
from device_env.geometry import Point
from device_env.gestures import Gesture, Tap
from device_env.profile import PLAYING, UNKNOWN
from device_env.sight import Eyes, Sight

_POLL_S = 0.05
_REACTION_S = 2.5  # for a tapped button to do something, before it is tapped again
_MENU_OPENS_S = 0.4
_LOADING_S = 20
_MOST_TAPS = 8
_FRESH_TIMER_S = 2


class Player:
    def __init__(self, device: Device, game: Game, fit: Fit | None = None) -> None:
        self.device, self.game = device, game
        self.eyes = Eyes(game, fit)

    def look(self, due_s: float | None = None) -> Sight:
        return self.eyes.see(self.device.source.grab(due_s))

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

    def restart(self, untouched: bool = False) -> Sight:
        """Brings the game to the start of play, and returns the sight that confirms it.

        If `untouched`, play that has only just begun is taken as it is.
        """
        sight = self.known_sight()
        timed = sight.reading.values.get("time") is not None
        if untouched and timed and self._looks_new(sight, _FRESH_TIMER_S):
            return sight
        for _ in range(_MOST_TAPS):
            sight, begun = self._leave(sight)
            if begun:
                return sight
            if sight.screen == UNKNOWN and (sight := self.known_sight()).screen == PLAYING:
                sight = self._once_reloaded(sight)
                if sight.screen == PLAYING:
                    return sight
        raise self.lost(sight, f"taps on the '{sight.screen}' screen change nothing")

    def known_sight(self) -> Sight:
        sight = self.look_until(lambda sight: sight.screen != UNKNOWN, _LOADING_S)
        if sight.screen == UNKNOWN:
            raise self.lost(sight, f"no known screen came up in {_LOADING_S} s")
        return sight

    def lost(self, sight: Sight, what: str) -> DeviceError:
        picture = self.game.local / "last-unexpected-screen.png"
        files.write_picture(picture, sight.frame.image)
        missing = self.eyes.reader.missing_screens()
        lacks = f" The profile has no template for: {', '.join(missing)}." if missing else ""
        return DeviceError(
            f"On {self.device.name}, {what}. The screen is saved in {picture}.{lacks} Open a level "
            f"of {self.game.profile.app}, and run: balloma-agent calibrate --game {self.game.name}"
        )

    def _leave(self, sight: Sight) -> tuple[Sight, bool]:
        """Taps the screen's button. Returns what followed, and whether that is new play."""
        screens = self.game.profile.screens
        if sight.screen == UNKNOWN:
            return sight, False
        before, screen = sight, screens[sight.screen]
        if screen.button is None and sight.screen == PLAYING:
            return sight, True  # a game that cannot be restarted goes on from where it is
        if screen.button is not None:
            self.tap(screen.button, sight)
        sight = self.look_until(lambda now: now.screen != before.screen, _REACTION_S)
        menu = screens[screen.leads_to]
        if not self.eyes.reader.knows(screen.leads_to) and menu.button is not None:
            return self._leave_unseen_menu(menu.button, before)
        if before.screen == PLAYING or sight.screen != PLAYING:
            return sight, False
        sight = self._once_reloaded(sight)
        return sight, sight.screen == PLAYING

    def _leave_unseen_menu(self, button: Point, before: Sight) -> tuple[Sight, bool]:
        """For a menu that our own tap has opened, of which the profile has only the button."""
        self.device.clock.wait_until(self.device.clock.now() + _MENU_OPENS_S)
        menu = self.look()
        if menu.screen not in (UNKNOWN, before.screen):
            return menu, False
        self.tap(button, menu)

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
        return not any(sight.reading.values[name] for name in self.game.profile.reward.numbers)
