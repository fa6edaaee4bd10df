"""Turns gestures into touches and keys, each at its own time on the device's clock."""

from device_env.backends.base import HURRY_S
from device_env.backends.web.events import InputEvent, KeyEvent, Timed, TouchEvent
from device_env.backends.web.session import WebSession
from device_env.common.display import Viewport
from device_env.common.geometry import XY
from device_env.controls.gestures import (
    ONE_FINGER,
    Fingers,
    Gesture,
    Hold,
    Keys,
    Lift,
    Press,
    Swipe,
    Tap,
)

_TAP_S = 0.05  # three frames: a game that polls the finger misses a shorter tap
_MOVES_PER_S = 30


class WebController:
    """Keys are held apart from fingers, so neither lets go of the other."""

    slow = False
    _busy_until_s: float

    def __init__(self, session: WebSession) -> None:
        self._session, self._clock = session, session.clock
        self._forget()

    def can(self, kind: type[Gesture]) -> bool:
        return kind in (*ONE_FINGER, Keys, Fingers)

    def send(self, gesture: Gesture, viewport: Viewport) -> bool:
        if self._loads != self._session.loads:
            self._forget()
        if not self.can(type(gesture)) or self._busy_until_s - self._clock.now() > HURRY_S:
            return False
        self.wait()
        px, now_s = viewport.touch_px, self._clock.now()
        at_once: list[InputEvent] = []
        stroke: list[Timed] = []
        match gesture:
            case Keys(held):
                at_once = self._hold(held)
            case Fingers(points):
                at_once = self._place({n: px(at) for n, at in enumerate(points) if at})
            case Hold(centre, at):
                at_once = self._place({0: self._fingers.get(0, px(centre))})
                at_once += self._place({0: px(at)})
            case Lift():
                at_once = self._place({})
            case Tap(at):
                stroke = _stroke(px(at), px(at), now_s, _TAP_S)
            case Press(at, duration_ms):
                stroke = _stroke(px(at), px(at), now_s, duration_ms / 1000)
            case Swipe(start, end, duration_ms):
                stroke = _stroke(px(start), px(end), now_s, duration_ms / 1000)
        if stroke:
            at_once, self._busy_until_s = self._place({}), stroke[-1][0]
        self._session.schedule([*((now_s, event) for event in at_once), *stroke])
        return True

    def wait(self) -> None:
        self._clock.wait_until(self._busy_until_s)

    def close(self) -> None:
        if self._loads == self._session.loads and not self._session.fault:
            now_s = max(self._clock.now(), self._busy_until_s)
            self._session.schedule((now_s, e) for e in (*self._place({}), *self._hold(())))

    def _forget(self) -> None:
        """A page that has loaded afresh has nothing held."""
        self._loads, self._busy_until_s = self._session.loads, 0.0
        self._fingers: dict[int, XY] = {}
        self._keys: tuple[str, ...] = ()

    def _place(self, fingers: dict[int, XY]) -> list[InputEvent]:
        before, self._fingers = self._fingers, fingers
        lifted = [TouchEvent("up", at, n) for n, at in before.items() if n not in fingers]
        changed = {n: at for n, at in fingers.items() if at != before.get(n)}
        placed = [TouchEvent("move" if n in before else "down", at, n) for n, at in changed.items()]
        return [*lifted, *placed]

    def _hold(self, keys: tuple[str, ...]) -> list[InputEvent]:
        before, self._keys = self._keys, tuple(dict.fromkeys(keys))
        released = [KeyEvent(key, False) for key in before if key not in keys]
        return [*released, *(KeyEvent(key, True) for key in self._keys if key not in before)]


def _stroke(start: XY, end: XY, start_s: float, duration_s: float) -> list[Timed]:
    moves = 0 if start == end else max(2, round(duration_s * _MOVES_PER_S))
    events: list[Timed] = [(start_s, TouchEvent("down", start))]
    for share in ((i + 1) / moves for i in range(moves)):
        x, y = (a + (b - a) * share for a, b in zip(start, end, strict=True))
        events.append((start_s + share * duration_s, TouchEvent("move", (x, y))))
    return [*events, (start_s + duration_s, TouchEvent("up", end))]
