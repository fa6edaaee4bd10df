"""Atari games, by the protocol of the 100k benchmark (Kaiser et al., 2020)."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from device_env.common.advice import needs

STEP_S = 4 / 60
_PROTOCOL = {"frameskip": 1, "repeat_action_probability": 0.0, "obs_type": "grayscale"}


def make_atari(name: str, arguments: Mapping[str, Any]) -> gymnasium.Env[Any, Any]:
    """An episode is a whole game of at most 30 minutes, and its rewards are the raw score."""
    with needs("atari", "An Atari game"):
        import ale_py

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    given: dict[str, Any] = _PROTOCOL | dict(arguments)
    most_steps = given.pop("max_episode_steps", 27_000)
    game = gymnasium.make(name, disable_env_checker=True, **given)
    game = gymnasium.wrappers.AtariPreprocessing(game, noop_max=30, frame_skip=4, screen_size=84)
    return gymnasium.wrappers.TimeLimit(game, most_steps)
