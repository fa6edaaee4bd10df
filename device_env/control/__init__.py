"""Controllers: each carries gestures to a device."""

from typing import Protocol

from device_env.display import Viewport
from device_env.gestures import Gesture


class Controller(Protocol):
    can_tilt: bool

    def send(self, gesture: Gesture, viewport: Viewport) -> None:
        """Starts the gesture and returns. One gesture runs at a time."""

    def wait(self) -> None:
        """Blocks until the last gesture is over. Raises `DeviceError` if it was refused."""

    def close(self) -> None: ...
