"""Opens a file that plays: a checkpoint, or an exported policy, which needs no torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from agents.core import Actor, Task
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.build import build_agent
from balloma_agent.runs.checkpoints import load_weights
from balloma_agent.runs.folder import RunFolder
from device_env.common import files, schema
from device_env.common.advice import needs
from device_env.common.errors import InputError

POLICY_VERSION = 2
METADATA_KEY = "balloma_agent"
PLAYED_BY = {
    "agent", "env", "env_args", "seconds", "rate", "actions", "continuous", "observation", "reward",
    "unstick",
}  # fmt: skip


Loaded = tuple[Actor, Path, int]  # with its file and its step


class About(schema.Model):
    """`settings` and `profile` are what `play` needs. The rest is for other programs."""

    settings: dict[str, Any]
    profile: dict[str, Any] = {}
    steps: int
    preprocessing: dict[str, Any]
    actions: dict[str, Any]


class OnnxPolicy(Actor):
    greedy = True

    def __init__(self, path: Path) -> None:
        with needs("onnx", "Playing an ONNX file"):
            import onnxruntime

        self._path, options = path, onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            # From bytes, so that it has no folder in which to look for other files.
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
            data = dict(json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY]))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except Exception as error:  # the runtime has a kind for every fault
            raise self._not_ours() from error
        files.check_version(data.pop("version", None), POLICY_VERSION, path)
        self.about = schema.validate(About, data, path)
        game = str(self.about.settings.get("game", ""))
        if self.about.settings.keys() - {*PLAYED_BY, "game", "virtual"} or Path(game).name != game:
            raise self._not_ours()
        settings = {"unstick": False} | self.about.settings  # version 1 does not name it
        self.settings = schema.validate(RunSettings, settings, path)
        self._inputs = {given.name: given.shape for given in self._session.get_inputs()}
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.begin_episode()

    def begin_episode(self) -> None:
        self._memory = np.zeros((1, self._inputs.get("memory", [0])[-1]), np.float32)

    def act(self, observation: np.ndarray) -> Any:
        batch = observation[None]
        parts = (batch["pixels"], batch["numbers"]) if batch.dtype.names else (batch,)
        given = dict(zip(("observation", "numbers"), parts, strict=False), memory=self._memory)
        try:
            outputs = self._session.run(None, {name: given[name].copy() for name in self._inputs})
            results = dict(zip(self._outputs, outputs, strict=True))
            action = results["action"][0]
        except Exception as error:
            raise self._not_ours() from error
        self._memory = results.get("next_memory", self._memory)
        self.extras = {"scores": results.get("scores", [action])[0]}
        return action if action.ndim else int(action)

    def _not_ours(self) -> InputError:
        return InputError(
            f"{self._path} is damaged, or is not a policy for this task. Make one with "
            "'balloma-agent export RUN'."
        )


def is_onnx(place: Path) -> bool:
    return place.suffix.lower() == ".onnx" and not place.is_dir()


def trained_with(place: Path) -> tuple[RunSettings, dict[str, Any]]:
    """A policy's settings, and the parts of its game's profile that its weights fit."""
    if is_onnx(place):
        policy = OnnxPolicy(place)
        trained, kept = policy.settings, policy.about.profile
    else:
        run = RunFolder.around(place)
        trained, kept = run.settings(), run.kept()
    if trained.played:
        raise InputError(f"{place} holds no weights, but play by {trained.played}. Give that.")
    return trained, {key: kept[key] for key in ("actions", "observations") if key in kept}


def load_policy(place: Path, task: Task, settings: RunSettings, latest: bool = False) -> Loaded:
    """`place` may also be a run."""
    if is_onnx(place):
        return (policy := OnnxPolicy(place)), place, policy.about.steps
    file, steps = load_weights(agent := build_agent(task, settings), place, latest)
    return agent.actor(explore=False), file, steps
