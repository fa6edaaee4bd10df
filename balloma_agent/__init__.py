"""Teaches itself an Android game from pixels alone.

Importing this package registers the Gymnasium id `BallomaAgent-v0`.
"""

from balloma_agent import registration
from balloma_agent.api import make_env
from device_env.common.errors import BallomaError, DeviceError, InputError, RecordingEnded

__all__ = ["BallomaError", "DeviceError", "InputError", "RecordingEnded", "make_env"]

registration.register()
