"""A policy as one ONNX file that says what it sees and does; and playing one, without torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from agents.core import Actor, Task
from balloma_agent.config.resolve import build_agent, task_of
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout import action_names as meanings
from balloma_agent.runs.checkpoints import load_weights
from balloma_agent.runs.folder import RunFolder
from device_env.common import files, schema
from device_env.common.advice import needs
from device_env.common.errors import InputError
from device_env.profiles.games import Game

POLICY_VERSION = 1
_KEY = "balloma_agent"
_PLAYED_BY = {
    "agent", "env", "env_args", "seconds", "rate", "actions", "continuous", "observation", "reward",
}  # fmt: skip


class About(schema.Model):
    """`settings` and `profile` are what `play` needs. The rest is for other programs."""

    settings: dict[str, Any]
    profile: dict[str, Any] = {}
    steps: int
    preprocessing: dict[str, Any]
    actions: dict[str, Any]


def exported(place: Path, settings: RunSettings, game: Game | None, latest: bool) -> bytes:
    """`settings` are the run's, as it is played."""
    with needs("onnx", "A policy's export"):
        import onnx

    from agents.base.exporting import as_onnx

    task = task_of(settings, game)
    agent = build_agent(task, settings.model_copy(update={"accelerator": "cpu", "seed": 0}))
    _, steps = load_weights(agent, place, latest)
    plain = settings.model_dump(mode="json", include=_PLAYED_BY)
    if game:
        plain |= {"game": game.name, "virtual": {"level": settings.virtual.level}}
    about = About(
        settings=plain,
        profile=RunFolder.around(place).kept(),
        steps=steps,
        preprocessing=_preprocessing(settings, game, task),
        actions=_actions(settings, game, task),
    )
    model = onnx.load_from_string(as_onnx(agent, task))
    text = json.dumps({"version": POLICY_VERSION} | about.model_dump(mode="json"))
    onnx.helper.set_model_props(model, {_KEY: text})
    return model.SerializeToString()


def _preprocessing(settings: RunSettings, game: Game | None, task: Task) -> dict[str, Any]:
    stacking = "Frames are stacked along the first axis, oldest first; the first is repeated."
    if game is None:
        return {"frames": task.frames, "how": f"The task's observation, flattened. {stacking}"}
    how = (
        "Crop the screen to the game area, and that to `box`, with `hide` black. Resize it to "
        "`width` and `height` by area. Give RGB planes if `colour`, else one of grey, as bytes. "
        "With `actions`, add a plane of three upright stripes, each 128 + 127 times one number of "
        f"the action just made (`numbers`, if it is discrete). {stacking}"
    )
    view = game.profile.observations[str(settings.observation)].model_dump(mode="json")
    return view | {"rate_hz": settings.rate, "how": how}


def _actions(settings: RunSettings, game: Game | None, task: Task) -> dict[str, Any]:
    about: dict[str, Any] = {"space": str(task.action_space)}
    if game:
        control = game.profile.actions[str(settings.actions)]
        about |= {"control": control.model_dump(), "names": meanings.action_names(settings, game)}
        if not settings.continuous:
            about["gestures"] = [meanings.described(g) for g in meanings.gestures(settings, game)]
            about["points"] = "Shares of a game area twice as wide as it is high."
            about["numbers"] = [
                [*control.numbers(i), 0, 0, 0][:3] for i in range(control.sizes()[0])
            ]
    return about


class OnnxPolicy(Actor):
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
            data = dict(json.loads(self._session.get_modelmeta().custom_metadata_map[_KEY]))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except Exception as error:  # the runtime has a kind for every fault
            raise self._not_ours() from error
        files.check_version(data.pop("version", None), POLICY_VERSION, path)
        self.about = schema.validate(About, data, path)
        game = str(self.about.settings.get("game", ""))
        if self.about.settings.keys() - {*_PLAYED_BY, "game", "virtual"} or Path(game).name != game:
            raise self._not_ours()
        self.settings = schema.validate(RunSettings, self.about.settings, path)
        self._inputs = {given.name: given.shape for given in self._session.get_inputs()}
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.begin_episode()

    def begin_episode(self) -> None:
        self._memory = np.zeros((1, self._inputs.get("memory", [0])[-1]), np.float32)

    def act(self, observation: np.ndarray) -> Any:
        batch = observation[None]
        parts = (batch["pixels"], batch["numbers"]) if batch.dtype.names else (batch,)
        given = dict(zip(("observation", "numbers"), parts, strict=False)) | {
            "memory": self._memory
        }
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
