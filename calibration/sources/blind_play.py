"""Plays a game without knowing how, to make its timer run and its end screens show."""

from collections.abc import Iterator

from calibration.sources.screen_learner import ScreenLearner
from device_env.controls.actions import ActionMap
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.recovery.menus import MenuNavigator
from device_env.vision.perception import Snapshot

_PATIENCE_S = 3  # for the animation between the HUD going away and an end screen coming up


class BlindPlay:
    """`restarts` counts the times that a screen's button was seen to bring play back."""

    def __init__(self, navigator: MenuNavigator, screen_learner: ScreenLearner) -> None:
        self._navigator, self._screen_learner = navigator, screen_learner
        profile, controller = navigator.game.profile, navigator.device.controller
        names = sorted(profile.actions, key=lambda name: name != profile.default_actions)
        control = next(
            (c for c in map(profile.actions.__getitem__, names) if controller.can(c.needs)), None
        )
        self._actions = control and ActionMap(control, False, profile.no_touch.values())
        self.restarts = 0
        self.stuck = False

    def watch(self, seconds: float, period_s: float) -> Iterator[Snapshot]:
        """Sights of play, which is restarted when it ends. An unknown screen leaves it `stuck`."""
        navigator = self._navigator
        snapshot = navigator.look()
        until_s = snapshot.frame.time_s + seconds
        while snapshot.frame.time_s < until_s and not self.stuck:
            if snapshot.screen == PLAYING:
                yield snapshot
            else:
                self._after_play(snapshot)
            snapshot = navigator.look(snapshot.frame.time_s + period_s)

    def push(self, turn: int, snapshot: Snapshot) -> None:
        """Each `turn` goes another way."""
        if self._actions:
            action = 1 + 3 * turn % (self._actions.control.sizes()[0] - 1)
            if gesture := self._actions.gesture(action, snapshot.viewport.area.size):
                self._navigator.do(gesture, snapshot)

    def let_go(self) -> None:
        if self._actions and (rest := self._actions.control.release):
            self._navigator.do(rest, self._screen_learner.seen[PLAYING])

    def restart_from(self, snapshot: Snapshot) -> Snapshot:
        self._screen_learner.seen[snapshot.reading.seen] = snapshot
        playing = self._navigator.restart()
        self.restarts += 1
        return playing

    def _after_play(self, snapshot: Snapshot) -> None:
        navigator = self._navigator
        self.let_go()
        navigator.wait_for_focus()
        snapshot = navigator.look_until(lambda now: now.screen != UNKNOWN, _PATIENCE_S)
        if snapshot.screen == UNKNOWN:
            self._screen_learner.learn_ending()
        if snapshot.screen != PLAYING:
            snapshot = self._screen_learner.settled()
        if snapshot.screen == UNKNOWN:
            self.stuck = True
        elif snapshot.screen != PLAYING:
            self.restart_from(snapshot)
