"""Learns how long a game's timer stands between two ticks."""

from collections import deque

_REMEMBERED = 30  # ticks
_RECURRING = 3  # stands of one length among them, which makes that the game's own and no fault
_UNKNOWN_S = 10  # allowed until one whole tick has been seen
_ROOM = 1.5
_JITTER_S = 0.05


class TimerPace:
    """`unit_s` is the least change that the timer can show. `least_s` is always allowed."""

    def __init__(self, unit_s: float, step_s: float, least_s: float = 0) -> None:
        self.unit_s, self._step_s, self._least_s = unit_s, step_s, least_s
        self._stands_s = deque[float](maxlen=_REMEMBERED)
        self.begin(0, None)

    def begin(self, now_s: float, value: float | None) -> None:
        """After a break, or at an episode's start, when it is unknown how long it has stood."""
        self._value, self._since_s, self._seen_s, self._from_a_tick = value, now_s, now_s, False

    def take(self, now_s: float, value: float | None) -> None:
        if value is None:
            return
        if self._value is None:
            self.begin(now_s, value)
        elif value == self._value:
            self._seen_s = now_s
        else:
            stood_s, moved_s = self._seen_s - self._since_s, abs(value - self._value)
            runs = not stood_s and 1.5 * self.unit_s < moved_s < 2 * (now_s - self._since_s)
            if self._from_a_tick or runs:
                self._stands_s.append(stood_s)
            self.begin(now_s, value)
            self._from_a_tick = True

    @property
    def is_known(self) -> bool:
        return bool(self._stands_s)

    @property
    def tick_s(self) -> float:
        """How long the timer may show one value, by the device's clock."""
        if not self.is_known:
            return max(_UNKNOWN_S, self._least_s)
        longest = sorted(self._stands_s, reverse=True)
        usual_s = longest[min(_RECURRING - 1, len(longest) // 4)]
        slow = usual_s > self.unit_s + _JITTER_S
        # It ticked at some time in the step that followed.
        return max(_ROOM * usual_s + self._step_s if slow else self.unit_s, self._least_s)
