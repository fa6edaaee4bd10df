"""Trains an agent into a run folder."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from agents.core import Agent, Learner
from agents.registry import AGENTS
from balloma_agent.background import BackgroundLearner
from balloma_agent.evaluation import Evaluator, Verdict
from balloma_agent.fitting import fit_if_blind
from balloma_agent.head_start import head_start, shaped_like_init
from balloma_agent.progress import Progress
from balloma_agent.run_folder import RunFolder, free_folder
from balloma_agent.session import Session, settle
from balloma_agent.settings import RunSettings
from balloma_agent.step_log import StepLog
from balloma_agent.tally import LATE_MS, Tally
from balloma_agent.terminal import Terminal
from device_env.errors import BallomaError, InputError
from device_env.games import Game
from device_env.replay_device import REPLAY
from device_env.replay_env import ReplayEnv
from device_env.virtual_device import VIRTUAL

FAST_FORWARD_STEPS = 14_000
_LONGER_RUNS = {"ddpg": 24_000}  # it needs more steps, and spends less time on each
_UPDATES_PER_PHONE_STEP = 2  # there, steps are the cost and the processor is mostly idle
_CLONE_EPISODES = 10
_SAVE_EVERY_S = 60


def train(
    settings: RunSettings,
    out: Path | None,
    record: bool,
    terminal: Terminal,
    watch: Callable[[Session, Agent], None] | None = None,
) -> bool:
    """Returns whether Ctrl-C ended the run. Whatever ends it, the agent is saved.

    `watch` is called after each step.
    """
    settings, game = _resolve(settings, terminal)
    run = RunFolder(free_folder(out, "runs", f"{game.name}-{settings.agent}"))
    game = fit_if_blind(settings, game, terminal)

    with Session(settings, game, terminal) as session, ExitStack() as stack:
        agent, tally = session.build_agent(), session.tally
        learns = not session.replays_other_actions()
        if not learns:
            terminal.warn("These frames hold none of this agent's actions, so it learns nothing.")
        head_start(agent, settings, game, terminal)
        if record:
            session.record_to(run.path / "recording")
        terminal.say(
            f"Training {settings.agent} on '{game.name}', device {session.device.name}, "
            f"{_extent(settings)}. Ctrl-C saves and stops."
        )
        progress = stack.enter_context(Progress(tally))
        checkpoints, log = _Checkpoints(run, agent, tally), None
        # A tape's returns are the same whatever the weights.
        evaluation = None if isinstance(session.env, ReplayEnv) else settings.evaluation
        actor = Evaluator(agent, evaluation, checkpoints.save_best)
        learner: Learner = agent
        stack.callback(checkpoints.save_last)
        if session.device.real_time:
            learner = background = stack.enter_context(
                closing(BackgroundLearner(agent, 1 / session.env.rate_hz))
            )
            checkpoints.schedule = background.between_updates
        stack.callback(actor.close)
        for step in stack.enter_context(closing(session.steps(actor, learner if learns else None))):
            if log is None:  # only now, so that a failed start leaves --out free for the next try
                run.write_settings(settings, game.profile)
                log = stack.enter_context(
                    closing(StepLog(run.path, session.device.name, game.profile))
                )
            log.add(step, actor.evaluating)
            if not math.isfinite(step.loss or 0):
                raise BallomaError(
                    "The loss is no longer a number, so nothing more can be learned. Lower "
                    "learner.learning_rate, or the reward's weights."
                )
            actor.add(step)
            checkpoints.update()
            progress.update(step)
            if watch:
                watch(session, agent)
    terminal.say(tally.sentence())
    if tally.late_steps:
        terminal.say(f"{tally.late_steps:,} steps were over {LATE_MS} ms late.")
    if tally.misreads:
        terminal.say(f"{tally.misreads:,} readings were denied by the next ones, and not paid for.")
    if best := actor.best:
        terminal.say(
            f"The best weights are from step {best.step:,}: mean return {best.mean:.2f} in "
            f"{len(best.returns)} evaluation episodes."
        )
    if log:
        terminal.say(f"Saved in {run.path}. Next: balloma-agent play {run.path}")
    return session.interrupted


def _resolve(given: RunSettings, terminal: Terminal) -> tuple[RunSettings, Game]:
    """Fills in what depends on the agent and on the device."""
    learner = shaped_like_init(given).model_dump()
    fixed = AGENTS[given.agent].continuous
    continuous = given.continuous if fixed is None else fixed
    if given.agent == "bc" and (given.pretrain or not given.demos):
        raise InputError(
            "bc only clones recordings. Give them with --demos PATH, and no --pretrain."
        )
    if given.agent == "random" and (given.demos or given.pretrain or given.init):
        raise InputError("The random agent learns nothing. Give --agent dqn, ddpg or bc.")
    settings, game = settle(given.model_copy(update={"continuous": continuous}), terminal)
    if given.agent == "bc":
        settings = settings.or_limited(episodes=_CLONE_EPISODES)
    elif settings.device == VIRTUAL:
        settings = settings.or_limited(steps=_LONGER_RUNS.get(given.agent, FAST_FORWARD_STEPS))
    on_a_phone = settings.device != VIRTUAL and not str(settings.device).startswith(REPLAY)
    unset = "updates_per_step" in learner and not {"updates_per_step", "preset"} & set(
        given.learner
    )
    if unset and (on_a_phone or given.demos):
        learner["updates_per_step"] = _UPDATES_PER_PHONE_STEP
    return settings.model_copy(update={"learner": learner}), game


class _Checkpoints:
    def __init__(self, run: RunFolder, agent: Agent, tally: Tally) -> None:
        self._run, self._agent, self._tally = run, agent, tally
        self.schedule: Callable[[Callable[[], None]], None] = lambda save: save()
        self._saved_at = time.monotonic()

    def save_best(self, best: Verdict) -> None:
        self.schedule(partial(self._run.save, "best", best.step, best.weights))

    def update(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self._saved_at = time.monotonic()
            self.schedule(self.save_last)

    def save_last(self) -> None:
        weights = self._agent.weights()
        if self._tally.steps and all(tensor.isfinite().all() for tensor in weights.values()):
            self._run.save("latest", self._tally.steps, weights, self._agent.state())


def _extent(settings: RunSettings) -> str:
    limits = {"episodes": settings.episodes, "steps": settings.steps, "minutes": settings.minutes}
    named = [f"{limit:,g} {unit}" for unit, limit in limits.items() if limit]
    return f"for {' or '.join(named)}" if named else "until stopped"
