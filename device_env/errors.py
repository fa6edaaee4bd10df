"""The errors that users see. Each message names the cause and the fix."""


class BallomaError(Exception):
    """Base of every error that this program raises on purpose."""


class InputError(BallomaError):
    """Something that the user gave cannot be used: a flag, a file, a choice of phone."""


class DeviceError(BallomaError):
    """The phone or the game did not do what was needed."""


class RecordingEnded(BallomaError):
    """A replayed recording has no more play in it."""
