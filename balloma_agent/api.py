"""The Python way in."""

import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from device_env.common.errors import InputError

if TYPE_CHECKING:
    import gymnasium
    import numpy as np


def make_env(
    *,
    device: str | None = None,
    game: str | os.PathLike[str] | None = None,
    seconds: float = 45,
    rate: float | None = None,
    capture: str | None = None,
    control: str | None = None,
    actions: str | None = None,
    continuous: bool = False,
    observation: str | None = None,
    reward: Mapping[str, Any] | None = None,
    virtual: Mapping[str, Any] | None = None,
    care: Mapping[str, Any] | None = None,
    render_mode: str | None = None,
    **backend_settings: Mapping[str, Any] | None,
) -> "gymnasium.Env[np.ndarray, Any]":
    """A game on a device as a Gymnasium environment. docs/environment.md describes each argument.

    Raises `InputError` for an argument that cannot be used, and `DeviceError` when a phone fails.
    """
    # Imported here so that the command line starts without NumPy, OpenCV and adbutils.
    from calibration.check.gaps import gaps
    from device_env import make
    from device_env.backends.choice import choose_device
    from device_env.common import schema

    if render_mode not in (None, "rgb_array"):
        raise InputError(f"render_mode '{render_mode}' is not offered. Use 'rgb_array' or None.")
    given: dict[str, Any] = {
        "device": device, "game": None if game is None else os.fspath(game), "seconds": seconds,
        "rate": rate, "capture": capture, "control": control, "actions": actions,
        "continuous": continuous, "observation": observation,
    }  # fmt: skip
    sections = {"reward": reward, "virtual": virtual, "care": care, **backend_settings}
    given |= {name: section or {} for name, section in sections.items()}
    settings = schema.validate(make.EnvSettings, given, "the arguments")
    backend, notice = choose_device(settings)
    if notice:
        warnings.warn(notice, stacklevel=2)
    settings, loaded = make.resolve(settings, None, backend)
    env = make.open_env(settings, loaded, render_mode)
    for gap in gaps(loaded, env.navigator.perception.reader, menus=False):
        warnings.warn(gap, stacklevel=2)
    return env


# Gymnasium looks here, on the entry point, for the modes that it may ask for.
make_env.metadata = {"render_modes": ["rgb_array"]}  # type: ignore[attr-defined]
