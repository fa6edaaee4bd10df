"""A page's frames, and its browser as the system that recovery asks and restarts."""

from device_env.backends.system import DeviceSystem
from device_env.backends.web.session import WebSession
from device_env.common.errors import Fault
from device_env.common.frame import Frame


class WebCapture:
    def __init__(self, session: WebSession) -> None:
        self.session = session
        self._took_s = 0.0

    def grab(self, due_s: float | None = None) -> Frame:
        session, clock = self.session, self.session.clock
        if due_s is not None:
            clock.wait_until(due_s - self._took_s)  # in real time, so as to have it when it is due
        asked_s = clock.now()
        image = session.screenshot()
        took_s = clock.now() - asked_s
        self._took_s = min(took_s, 0.05)
        clock.wait_until(due_s or 0)
        return Frame(image, asked_s + took_s / 2, session.settings.size)

    def close(self) -> None:
        self.session.close()


class WebSystem(DeviceSystem):
    def __init__(self, session: WebSession) -> None:
        self._session = session

    def obstruction(self, app: str | None) -> Fault | None:
        return self._session.fault

    def launch(self, app: str, afresh: bool = False) -> None:
        if afresh or self._session.fault:
            self._session.restart()
