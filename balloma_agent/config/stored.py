"""Takes up a run again: its settings, and what its log says was played."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from balloma_agent.config.layers import gather
from balloma_agent.config.settings import FIXED_BY_WEIGHTS, RunSettings
from balloma_agent.rollout.loop import RunBudget
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.stats import EpisodeStats
from balloma_agent.runs.step_reader import read_steps
from device_env.common.errors import InputError

_FIXED_BY_STATE = ("replay_size", "priority", "curiosity", "optimizer", "learn_temperature")


def resumed_settings(
    run: RunFolder, flags: Mapping[str, Any], config: Path | None, assignments: Sequence[str]
) -> RunSettings:
    """The run's own, with what is given now laid over them."""
    if not run.exists:
        raise InputError(f"{run.path} holds no run to resume. Check it, or leave out --resume.")
    before = run.settings()
    now = gather(flags, config, assignments, before.model_dump(exclude={"lesson"}))
    pairs = [(key, getattr(before, key), getattr(now, key)) for key in FIXED_BY_WEIGHTS]
    if not (before.demos and now.demos):  # they may have been moved
        pairs.append(("demos", before.demos, now.demos))
    pairs += [
        (f"env_args.{key}", before.env_args.get(key), now.env_args.get(key))
        for key in {*before.env_args, *now.env_args} - {"max_episode_steps"}
    ]
    if "preset" in now.learner:
        raise InputError("A resumed run has all its settings already. Give them one by one.")
    if now.agent == before.agent:
        old, new = before.learner_settings(), now.learner_settings()
        pairs += [
            (f"learner.{key}", getattr(old, key, None), getattr(new, key, None))
            for key in (*old.shaping, *_FIXED_BY_STATE)
        ]
    for key, was, wanted in pairs:
        if was != wanted:
            raise InputError(
                f"{run.path} was trained with {key} {was!r}, which cannot change. Leave it out, or "
                f"start a new run with --init {run.path}."
            )
    return now


def recount(log: Path, budget: RunBudget, stats: EpisodeStats) -> int | None:
    """Counts all that was logged, which may be more than was saved. Returns the last lesson."""
    steps = read_steps(log, empty_is_fine=True)
    if not steps.count:
        return None
    episodes = steps.episodes()
    stats.take_up(steps, episodes)
    budget.begun, budget.ended = int(steps["episode"].max()), stats.episodes
    budget.steps, budget.earlier_s = steps.count, float(steps.run_s.max())
    budget.devices = set(steps.words.get("device", ()))
    lesson = steps["lesson"][-1]
    return int(lesson) if lesson >= 1 else None
