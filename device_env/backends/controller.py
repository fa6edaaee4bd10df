"""Controllers: each carries gestures to a device."""

from typing import Protocol

from device_env.common.display import Viewport
from device_env.controls.gestures import Gesture

# A gesture this near its end is hurried to make way for the next; otherwise the next is dropped.
HURRY_S = 0.04


class Controller(Protocol):
    @property
    def slow(self) -> bool:
        """Whether a gesture takes so long to arrive that a step should wait for it."""

    def can(self, kind: type[Gesture]) -> bool: ...

    def send(self, gesture: Gesture, viewport: Viewport) -> bool:
        """Starts the gesture and returns at once. False if it was dropped: gestures never queue."""

    def wait(self) -> None:
        """Blocks until the last gesture is over. Raises `DeviceError` if it was refused."""

    def close(self) -> None:
        """Lifts any finger, and levels any tilt."""


def injection_refused(serial: str) -> str:
    return (
        f"{serial} refuses touches (INJECT_EVENTS). In Developer options, turn on "
        '"USB debugging (Security settings)", then restart the phone.'
    )
