"""Gives a page its gestures, on the device's clock."""

from device_env.backends.base import HURRY_S
from device_env.backends.web.session import WebSession
from device_env.common.display import Viewport
from device_env.controls.events import EventPlanner
from device_env.controls.gestures import Gesture, Tilt


class WebController:
    slow = False

    def __init__(self, session: WebSession) -> None:
        self._session, self._clock = session, session.clock
        self._planner = EventPlanner(tap_s=0.05, moves_per_s=30)
        self._loads, self._busy_until_s = session.loads, 0.0

    def can(self, kind: type[Gesture]) -> bool:
        return kind is not Tilt

    def send(self, gesture: Gesture, viewport: Viewport) -> bool:
        if self._loads != self._session.loads:  # a page that has loaded afresh has nothing held
            self._loads, self._busy_until_s = self._session.loads, 0.0
            self._planner.forget()
        if not self.can(type(gesture)) or self._busy_until_s - self._clock.now() > HURRY_S:
            return False
        self.wait()
        events = self._planner.plan(gesture, viewport.touch_px, self._clock.now())
        self._busy_until_s = max((time_s for time_s, _ in events), default=0)
        self._session.schedule(events)
        return True

    def wait(self) -> None:
        self._clock.wait_until(self._busy_until_s)

    def close(self) -> None:
        if self._loads == self._session.loads and not self._session.fault:
            now_s = max(self._clock.now(), self._busy_until_s)
            self._session.schedule((now_s, event) for event in self._planner.release_all())
