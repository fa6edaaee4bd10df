"""The way from any known screen back to play."""

from device_env.backends.device import Device
from device_env.controls.gestures import Keys
from device_env.profiles.fit import Fit
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.recovery.buttons import Buttons
from device_env.recovery.game_io import PASSING_S, Operator
from device_env.recovery.health import obstruction
from device_env.vision.perception import Sight

_REACTION_S = 2.5  # for a tapped button to do something, before it is tapped again
_MENU_OPENS_S = 0.4
_MOST_TAPS = 8
_FRESH_TIMER_S = 2
_KEY_DOWN_S = 0.08


class Player(Operator):
    def __init__(self, device: Device, game: Game, fit: Fit | None = None) -> None:
        super().__init__(device, game, fit)
        self._carried: set[str] = set()  # counts that did not start at zero the last time

    def adopt(self, game: Game) -> None:
        super().adopt(game)
        self._buttons = Buttons(game)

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
                sight = self.look(sight.frame.time_s + PASSING_S / 3)  # not while it fades in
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
            if sight.reading == before.reading and self.device.handset:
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
