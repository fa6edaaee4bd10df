"""A policy as one ONNX file that says what it sees and does."""

import json
from pathlib import Path
from typing import Any

from agents.core import Task
from balloma_agent.config.action_names import action_names, described, gestures
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.build import build_agent, task_of
from balloma_agent.runs.checkpoints import load_weights
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.policies import METADATA_KEY, PLAYED_BY, POLICY_VERSION, About
from device_env.common.advice import needs
from device_env.profiles.games import Game


def exported(place: Path, settings: RunSettings, game: Game | None, latest: bool) -> bytes:
    """`settings` are the run's, as it is played."""
    with needs("onnx", "A policy's export"):
        import onnx

    from agents.base.exporting import as_onnx

    task = task_of(settings, game)
    agent = build_agent(task, settings.model_copy(update={"accelerator": "cpu", "seed": 0}))
    _, steps = load_weights(agent, place, latest)
    plain = settings.model_dump(mode="json", include=PLAYED_BY)
    if game:
        plain |= {"game": game.name} | settings.model_dump(include={"virtual": {"level"}})
    about = About(
        settings=plain,
        profile=RunFolder.around(place).kept(),
        steps=steps,
        preprocessing=_preprocessing(settings, game, task),
        actions=_actions(settings, game, task),
    )
    model = onnx.load_from_string(as_onnx(agent, task))
    text = json.dumps({"version": POLICY_VERSION} | about.model_dump(mode="json"))
    onnx.helper.set_model_props(model, {METADATA_KEY: text})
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
        about |= {"control": control.model_dump(), "names": action_names(settings, game)}
        if not settings.continuous:
            discrete = gestures(settings, game)
            about["gestures"] = [described(gesture) for gesture in discrete]
            about["points"] = "Shares of a game area twice as wide as it is high."
            about["numbers"] = [[*control.numbers(i), 0, 0, 0][:3] for i in range(len(discrete))]
    return about
