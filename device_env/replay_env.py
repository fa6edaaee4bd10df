"""Stored play as an environment."""

from functools import cached_property

from device_env.backends.replay.sequence import FrameSequence
from device_env.controls.actions import ActionMap
from device_env.controls.gestures import Hold, Press, Swipe, Tap
from device_env.env import GameEnv, Sent
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.recording.storage import read_rows
from device_env.recovery.machine import ENDING_S
from device_env.vision.perception import Snapshot


class ReplayEnv(GameEnv):
    """Steps through stored frames whatever action is given.

    `info["action"]` is the recorded action, or the person's touch, as the nearest of this
    environment's actions. `reset` raises `RecordingEnded` once no play is left.
    """

    @property
    def sequence(self) -> FrameSequence:
        assert isinstance(self._device.source, FrameSequence)
        return self._device.source

    @cached_property
    def knows_actions(self) -> bool:  # type: ignore[override]
        """Whether what was recorded is of this environment's kind of gesture."""
        needs = self.actions.control.needs
        if self.sequence.strokes:
            return needs in (Swipe, Tap, Press, Hold)
        if self._recorded is None or self._recorded.control.needs is not needs:
            return False
        return any(row.action is not None for row in read_rows(self.sequence.path))

    @cached_property
    def _recorded(self) -> ActionMap | None:
        header = self.sequence.header
        control = header and self.navigator.game.profile.actions.get(header.actions)
        return ActionMap(control, header.continuous) if header and control else None

    def _begin(self) -> Snapshot:
        while (snapshot := self.navigator.look()).screen != PLAYING or self.sequence.episode_over:
            pass
        return snapshot

    def _outcome_of(self, sent: Sent) -> tuple[Snapshot, Sent, bool]:
        sequence, before = self.sequence, self.snapshot
        snapshot = self.navigator.look_until(
            lambda snapshot: snapshot.screen != UNKNOWN or sequence.episode_over, ENDING_S
        )
        action, columns = (row.action, row.gesture) if (row := sequence.row) else (None, {})
        if not self.knows_actions:
            return snapshot, Sent(action, columns, {}), False
        size, recorded = before.viewport.area.size, self._recorded
        if strokes := sequence.strokes:
            end_s = min(snapshot.frame.time_s, before.frame.time_s + 2 / self.rate_hz)
            gesture = strokes.gesture(self.actions.control.needs, before.frame.time_s, end_s)
            action = self.actions.nearest(gesture, size)
            columns = self._columns_of(action)
        elif recorded and action is not None and not _same(recorded, self.actions):
            action = self.actions.nearest(recorded.gesture(action, size), size)
        return snapshot, Sent(action, columns, {}), False

    def _time_is_up(self, elapsed_s: float) -> bool:
        return self.sequence.episode_over or super()._time_is_up(elapsed_s)


def _same(one: ActionMap, other: ActionMap) -> bool:
    return one.control == other.control and one.space == other.space
