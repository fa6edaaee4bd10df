"""Teaches itself an Android game from pixels alone.

Importing this package registers the Gymnasium id `BallomaAgent-v0`.
"""

import sys
from pathlib import Path

from balloma_agent.api import evaluate, load_policy, make_env, train
from balloma_agent.common.registration import register
from device_env.common.errors import BallomaError, DeviceError, InputError, RecordingEnded

__all__ = [
    "BallomaError", "DeviceError", "InputError", "RecordingEnded", "evaluate", "load_policy",
    "make_env", "train",
]  # fmt: skip

# Importing Gymnasium would double the wait for --help, so our own command registers only for --env.
_module = sys.orig_argv[-len(sys.argv) :][:1] if sys.argv[0] == "-m" else None
if _module != [__name__] and Path(sys.argv[0]).name.removesuffix(".exe") != "balloma-agent":
    register()
