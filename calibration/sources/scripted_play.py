"""Plays a game without knowing how, to make its timer run and its end screens show."""

from collections.abc import Iterator

from calibration.sources.screen_learner import ScreenLearner
from device_env.controls.actions import ActionMap
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.recovery.menus import MenuNavigator
from device_env.vision.perception import Snapshot

_PATIENCE_S = 3  # for the animation between the HUD going away and an end screen coming up


class ScriptedPlay:
    """`restarts` counts the times that a screen's button was seen to bring play back."""

    def __init__(self, navigator: MenuNavigator, screens: ScreenLearner) -> None:
        self.navigator, self._screens = navigator, screens
        profile, controller = navigator.game.profile, navigator.device.controller
        names = sorted(profile.actions, key=lambda name: name != profile.default_actions)
        controls = (profile.actions[name] for name in names)
        control = next((control for control in controls if controller.can(control.needs)), None)
        self._actions = control and ActionMap(control, False, profile.no_touch.values())
        self.restarts = 0
        self.stuck = False

    def watch(self, seconds: float, period_s: float) -> Iterator[Snapshot]:
        """Snapshots of play, which is restarted when it ends. An unknown screen sets `stuck`."""
        navigator = self.navigator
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
                self.navigator.do(gesture, snapshot)

    def release(self) -> None:
        if self._actions and (rest := self._actions.control.release):
            self.navigator.do(rest, self._screens.seen[PLAYING])

    def restart_from(self, snapshot: Snapshot) -> Snapshot:
        self._screens.seen[snapshot.reading.seen] = snapshot
        playing = self.navigator.restart()
        self.restarts += 1
        return playing

    def _after_play(self, snapshot: Snapshot) -> None:
        navigator = self.navigator
        self.release()
        navigator.wait_for_focus()
        snapshot = navigator.look_until(lambda now: now.screen != UNKNOWN, _PATIENCE_S)
        if snapshot.screen == UNKNOWN:
            self._screens.learn_ending()
        if snapshot.screen != PLAYING:
            snapshot = self._screens.settled()
        if snapshot.screen == UNKNOWN:
            self.stuck = True
        elif snapshot.screen != PLAYING:
            self.restart_from(snapshot)
