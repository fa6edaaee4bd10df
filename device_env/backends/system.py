"""A device apart from its screen, as recovery sees it: what is wrong, and how to put it right."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from device_env.common.errors import Fault


@dataclass(frozen=True)
class Health:
    """The battery's percentage and temperature, and Android's thermal status; None if not told."""

    level: int | None = None
    celsius: float | None = None
    thermal: int | None = None


class DeviceSystem(ABC):
    """Any call may raise `DeviceError` if the device is gone. A device that has no lock screen,
    battery or stream keeps the methods that do nothing."""

    @abstractmethod
    def obstruction(self, app: str | None) -> Fault | None:
        """What has the screen in the app's place, if anything. It is asked at every step of a
        fast-forwarded device, and from a thread of its own otherwise."""

    @abstractmethod
    def launch(self, app: str, afresh: bool = False) -> None:
        """Unless `afresh`, an app that is running comes back where it was."""

    def foreground_app(self) -> str | None:
        return None

    def locked(self) -> Fault | None:
        return None

    def health(self) -> Health:
        return Health()

    def reconnect(self) -> None:  # noqa: B027
        """Opens capture and touch afresh."""

    def renew_stream(self) -> None:  # noqa: B027
        """The next frame is then of the screen as it is."""

    def unlock(self) -> None:  # noqa: B027
        """Dismisses a lock screen that has no PIN."""

    def press(self, key: str, app: str) -> bool:
        """Presses "home" or "back" if the app certainly has the screen. Returns whether it did."""
        return False

    def close_notifications(self) -> None:  # noqa: B027
        """They would stay open over an app that is launched."""

    @contextmanager
    def kept_awake(self) -> Iterator[None]:
        """Around play in real time. It raises `Refused` at once if touches would be."""
        yield
