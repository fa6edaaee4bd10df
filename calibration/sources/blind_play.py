"""Plays a game without knowing how, to make its timer run and its end screens show."""

from collections.abc import Iterator

from calibration.sources.screen_learner import Meetings
from device_env.controls.actions import ActionMap
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.recovery.menus import Player
from device_env.vision.perception import Sight

_PATIENCE_S = 3  # for the animation between the HUD going away and an end screen coming up


class BlindPlay:
    """`restarts` counts the times that a screen's button was seen to bring play back."""

    def __init__(self, player: Player, meetings: Meetings) -> None:
        self._player, self._meetings = player, meetings
        profile, controller = player.game.profile, player.device.controller
        names = sorted(profile.actions, key=lambda name: name != profile.default_actions)
        control = next(
            (c for c in map(profile.actions.__getitem__, names) if controller.can(c.needs)), None
        )
        self._actions = control and ActionMap(control, False, profile.no_touch.values())
        self.restarts = 0
        self.stuck = False

    def watch(self, seconds: float, period_s: float) -> Iterator[Sight]:
        """Sights of play, which is restarted when it ends. An unknown screen leaves it `stuck`."""
        player = self._player
        sight = player.look()
        until_s = sight.frame.time_s + seconds
        while sight.frame.time_s < until_s and not self.stuck:
            if sight.screen == PLAYING:
                yield sight
            else:
                self._after_play(sight)
            sight = player.look(sight.frame.time_s + period_s)

    def push(self, turn: int, sight: Sight) -> None:
        """Each `turn` goes another way."""
        if self._actions:
            action = 1 + 3 * turn % (self._actions.control.sizes()[0] - 1)
            if gesture := self._actions.gesture(action, sight.viewport.area.size):
                self._player.do(gesture, sight)

    def let_go(self) -> None:
        if self._actions and (rest := self._actions.letting_go()):
            self._player.do(rest, self._meetings.seen[PLAYING])

    def restart_from(self, sight: Sight) -> Sight:
        self._meetings.seen[sight.reading.seen] = sight
        playing = self._player.restart()
        self.restarts += 1
        return playing

    def _after_play(self, sight: Sight) -> None:
        player = self._player
        self.let_go()
        player.wait_for_focus()
        sight = player.look_until(lambda now: now.screen != UNKNOWN, _PATIENCE_S)
        if sight.screen == UNKNOWN:
            self._meetings.meet_ending()
        if sight.screen != PLAYING:
            sight = self._meetings.settled()
        if sight.screen == UNKNOWN:
            self.stuck = True
        elif sight.screen != PLAYING:
            self.restart_from(sight)
