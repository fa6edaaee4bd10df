"""Recordings as a Minari dataset, of the observations, actions and rewards that an agent gets."""

import itertools
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from agents.core import Transition
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.game_session import game_task
from device_env.common.advice import needs
from device_env.common.errors import InputError
from device_env.profiles.games import Game


def write_dataset(
    steps: Iterator[Transition], name: str, root: Path, settings: RunSettings, game: Game
) -> str:
    """Returns its id. A stretch that a fault broke off is an episode that was truncated."""
    with needs("minari", "A Minari dataset"):
        import h5py  # noqa: F401
        import minari
        from minari.data_collector import EpisodeBuffer

    stem = f"balloma-agent/{re.sub(r'[^A-Za-z0-9_-]', '_', name)}"
    dataset_id = next(i for n in itertools.count() if not (root / (i := f"{stem}-v{n}")).exists())
    task, dataset = game_task(settings, game), None
    with (
        mock.patch.dict(os.environ, MINARI_DATASETS_PATH=str(root.resolve())),
        warnings.catch_warnings(action="ignore"),  # that no author is named
    ):
        for episode in _episodes(steps):
            if dataset is None:
                dataset = minari.create_dataset_from_buffers(
                    dataset_id,
                    [],
                    action_space=task.action_space,
                    observation_space=task.observation_space,
                    description=f"'{game.name}' at {settings.rate:g} steps/s, from balloma-agent",
                    jpeg_encoding=False,
                )
            dataset.update_dataset_from_buffer([EpisodeBuffer(**_columns(episode))])
    if dataset is None:
        raise InputError("The recordings hold no play. Check the path, and --game.")
    return dataset_id


def _episodes(steps: Iterator[Transition]) -> Iterator[list[Transition]]:
    episode: list[Transition] = []
    for step in steps:
        if step.first and episode:
            yield episode
            episode = []
        episode.append(step)
    if episode:
        yield episode


def _columns(episode: list[Transition]) -> dict[str, Any]:
    before, ended = [False] * (len(episode) - 1), episode[-1].terminated
    actions = np.array([step.action for step in episode])
    return {
        "observations": np.stack([episode[0].observation, *(s.next_observation for s in episode)]),
        "actions": actions.astype(np.float32) if actions.ndim > 1 else actions,
        "rewards": [step.reward for step in episode],
        "terminations": [*before, ended],
        "truncations": [*before, not ended],
        "infos": {},
    }
