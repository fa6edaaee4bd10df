"""Opens a file that plays: a checkpoint, or an exported policy."""

from pathlib import Path

from agents.core import Actor, Task
from balloma_agent.config.resolve import build_agent
from balloma_agent.config.settings import RunSettings
from balloma_agent.export.policy import OnnxPolicy
from balloma_agent.runs.checkpoints import load_weights


def is_onnx(place: Path) -> bool:
    return place.suffix.lower() == ".onnx" and not place.is_dir()


def load_policy(
    place: Path, task: Task, settings: RunSettings, latest: bool = False
) -> tuple[Actor, Path, int]:
    """Its actor, its file and its step. `place` may also be a run."""
    if is_onnx(place):
        return (policy := OnnxPolicy(place)), place, policy.about.steps
    file, steps = load_weights(agent := build_agent(task, settings), place, latest)
    return agent.actor(explore=False), file, steps
