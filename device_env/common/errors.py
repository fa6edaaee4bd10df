"""The errors that users see. Each message names the cause and the fix."""


class BallomaError(Exception):
    """Base of every error that this program raises on purpose."""


class InputError(BallomaError):
    """Something that the user gave cannot be used: a flag, a file, a choice of phone."""


class DeviceError(BallomaError):
    """The phone or the game did not do what was needed."""


class Refused(DeviceError):
    """The phone will not do it, however long we wait."""


class Fault(DeviceError):
    """Something that stops play and may pass. Its kind is a key of recovery's `STATE_OF`."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind

    def __str__(self) -> str:
        return str(self.args[1])


class RecordingEnded(BallomaError):
    """A replayed recording has no more play in it."""
