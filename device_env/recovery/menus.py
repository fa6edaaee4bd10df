"""The way from any known screen back to play."""

from device_env.backends.base import Device
from device_env.controls.gestures import KeyTap
from device_env.profiles.fit import Fit
from device_env.profiles.games import Game
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS, UNKNOWN
from device_env.recovery.buttons import Buttons
from device_env.recovery.game_io import PASSING_S, GameIO
from device_env.vision.perception import Snapshot

_REACTION_S = 2.5  # for a tapped button to do something, before it is tapped again
_MENU_OPENS_S = 0.4
_MOST_TAPS = 8
_FRESH_TIMER_S = 2
_YOUNG_S = _REACTION_S + _FRESH_TIMER_S  # the most that a new game's timer shows when first seen
_DELAY_STEP_S, _LONGEST_DELAY_S = 0.5, 1.5


class MenuNavigator(GameIO):
    def __init__(self, device: Device, game: Game, fit: Fit | None = None) -> None:
        super().__init__(device, game, fit)
        self._carried: set[str] = set()  # counts that did not start at zero the last time
        # How long each end screen is left before it is tapped, until that is known to work.
        self._delay_s = dict.fromkeys((SUCCESS, FAIL), 0.0)
        self._delay_works: set[str] = set()

    def adopt(self, game: Game) -> None:
        super().adopt(game)
        self._buttons = Buttons(game)
        self.went_on = False  # the last `restart` left the game as it was

    def use_way_out(self, name: str, snapshot: Snapshot) -> None:
        """Presses the key of the screen `name`, or else taps its button.

        Raises `Fault` if the button does not look as it should, or another app has the focus.
        """
        screen, device = self.game.profile.screens[name], self.device
        by_key = device.capabilities.keyboard or not screen.button
        if screen.key and by_key and device.controller.can(KeyTap):
            self.do(KeyTap((screen.key,)), snapshot)
        elif button := screen.button:
            system, size = self.device.system, snapshot.viewport.area.size
            if system and (fault := system.obstruction(self.app)):
                raise fault
            if snapshot.reading.seen == name and self._buttons.lacks(name):
                snapshot = self.look(snapshot.frame.time_s + PASSING_S / 3)  # not while it fades in
                if snapshot.reading.seen != name:
                    return
            if snapshot.reading.seen == name and not self._buttons.seen(name, snapshot.area):
                # It may be sliding in.
                snapshot = self.look_until(
                    lambda now: now.reading.seen != name or self._buttons.seen(name, now.area),
                    _REACTION_S,
                )
                if snapshot.reading.seen != name:
                    return
                if not self._buttons.seen(name, snapshot.area):
                    raise self.lost(snapshot, f"the '{name}' screen's button looks wrong", "button")
            # A button that is its own template is tapped where it was found.
            mark = screen.template or screen.landmark
            if mark and mark.box.rect(size).holds(button.pixel(size)):
                x, y = (a + b for a, b in zip(button.offset, snapshot.reading.shift, strict=True))
                button = button.model_copy(update={"offset": (x, y)})
            self.tap(button, snapshot)

    def restart(self, untouched: bool = False) -> Snapshot:
        """Brings the game to the start of play, and returns the snapshot that confirms it.

        If `untouched`, play that has only just begun is taken as it is.
        """
        self.went_on = False
        snapshot = self._restarted(untouched)
        read = {name: value for name, value in snapshot.reading.values.items() if value is not None}
        self._carried = (self._carried - read.keys()) | {name for name in read if read[name]}
        return snapshot

    def _restarted(self, untouched: bool) -> Snapshot:
        profile = self.game.profile
        # A game that we were playing may have ended since the last look.
        snapshot = self.known_snapshot([*profile.lobbies, *([] if untouched else profile.endings)])
        timed = snapshot.reading.values.get("time") is not None
        if untouched and timed and self._looks_new(snapshot, _FRESH_TIMER_S):
            return snapshot
        for _ in range(_MOST_TAPS):
            left = self.game.profile.screens.get(snapshot.reading.seen)
            before, (snapshot, begun) = snapshot, self._leave(snapshot)
            if begun:
                self._buttons.worked(before.reading.seen)
                return snapshot
            if snapshot.reading == before.reading and self.device.system:
                self.device.system.renew_stream()  # the tap may have worked, unseen
                snapshot = self.look()
            if snapshot.screen == UNKNOWN:
                snapshot = self.known_snapshot([left.leads_to] if left else [])
                if (snapshot := self._once_reloaded(snapshot)).screen == PLAYING:
                    return snapshot
        raise self.lost(snapshot, f"taps on the '{snapshot.screen}' screen change nothing", "stuck")

    def _leave(self, snapshot: Snapshot) -> tuple[Snapshot, bool]:
        """Taps the screen's button. Returns what followed, and whether that is new play."""
        screens = self.game.profile.screens
        if snapshot.screen == UNKNOWN:
            return snapshot, False
        before, screen = snapshot, screens[snapshot.reading.seen]
        if not screen.has_way_out and snapshot.screen == PLAYING:
            self.went_on = True
            return snapshot, True  # a game that cannot be restarted goes on from where it is
        if delay_s := screen.wait_s + self._delay_s.get(before.screen, 0):
            snapshot = self.look(snapshot.frame.time_s + delay_s)
            if snapshot.reading.seen != before.reading.seen:
                return snapshot, False
        self.use_way_out(before.reading.seen, snapshot)
        at_once = before.screen == screen.leads_to == PLAYING and not self._looks_new(before)
        snapshot = self.look_until(
            lambda now: now.screen != before.screen or (at_once and self._looks_new(now)),
            _REACTION_S,
        )
        menu = screen.leads_to
        self._learn_delay(before.screen, snapshot.screen in (menu, PLAYING, UNKNOWN))
        unseen = not self.perception.reader.knows(menu) and screens[menu].has_way_out
        if unseen and (before.screen == PLAYING or not self.learn_unknown):
            return self._leave_unseen_menu(menu, before)
        if snapshot.screen != PLAYING or (before.screen == PLAYING and screen.leads_to != PLAYING):
            return snapshot, False
        if before.screen == PLAYING:
            earlier, later = (s.reading.values.get("time_left") for s in (before, snapshot))
            young = (snapshot.reading.values.get("time") or 0) < _YOUNG_S
            return snapshot, young and (not (earlier and later) or later > earlier)
        snapshot = self._once_reloaded(snapshot)
        return snapshot, snapshot.screen == PLAYING

    def _learn_delay(self, name: str, worked: bool) -> None:
        """Many games ignore a tap just after the end, which then costs the whole wait for it."""
        if name not in self._delay_s or name in self._delay_works:
            return
        if worked:
            self._delay_works.add(name)
        else:
            self._delay_s[name] = min(self._delay_s[name] + _DELAY_STEP_S, _LONGEST_DELAY_S)

    def _leave_unseen_menu(self, name: str, before: Snapshot) -> tuple[Snapshot, bool]:
        """For a menu that our own tap has opened, of which the profile has only the button."""
        self.device.clock.wait_until(self.device.clock.now() + _MENU_OPENS_S)
        menu = self.look()
        if menu.screen not in (UNKNOWN, before.screen):
            return menu, False
        if menu.screen == UNKNOWN and not self._buttons.has_ink(name, menu.area):
            return menu, False  # it may be an advert
        self.use_way_out(name, menu)

        def begun(now: Snapshot) -> bool:
            timed = now.reading.values.get("time") is not None
            counted = not self._counts_are_zero(before)
            return self._looks_new(now) and (menu.screen == UNKNOWN or timed or counted)

        # With no menu seen, no timer and nothing gathered, no picture can tell; the wait must do.
        snapshot = self.look_until(begun, _REACTION_S)
        return snapshot, self._looks_new(snapshot)

    def _once_reloaded(self, snapshot: Snapshot) -> Snapshot:
        """A menu can close a moment before the level reloads, and show the old game's HUD."""
        stale = snapshot.screen == PLAYING and not self._looks_new(snapshot)
        return self.look_until(self._looks_new, _REACTION_S) if stale else snapshot

    def _looks_new(self, snapshot: Snapshot, timer_below_s: float = _YOUNG_S) -> bool:
        young = (snapshot.reading.values.get("time") or 0) < timer_below_s
        return snapshot.screen == PLAYING and young and self._counts_are_zero(snapshot)

    def _counts_are_zero(self, snapshot: Snapshot) -> bool:
        terms = self.game.profile.reward.numbers.items()
        counts = {name for name, term in terms if term.goes == "up"} - self._carried
        return not any(snapshot.reading.values[name] for name in counts)
