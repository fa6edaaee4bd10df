"""Trains an agent into a run folder."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from agents.core import Agent
from balloma_agent.common.signals import Stop
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.curriculum import Curriculum
from balloma_agent.config.resolve import build_agent, open_session
from balloma_agent.config.settings import RunSettings
from balloma_agent.config.stored import recount
from balloma_agent.config.training import plan
from balloma_agent.distributed.shelf import Shelf
from balloma_agent.loggers.clips import Clips
from balloma_agent.loggers.progress import Progress
from balloma_agent.rollout.evaluation import EvaluationResult, Evaluator
from balloma_agent.rollout.loop import RunBudget, Step
from balloma_agent.rollout.runner import LocalRunner, Runner
from balloma_agent.runs.checkpointer import Checkpointer
from balloma_agent.runs.event_log import EventLog
from balloma_agent.runs.folder import RUNS, RunFolder, free_folder
from balloma_agent.runs.resources import announce_memory
from balloma_agent.runs.stats import LATE_MS, EpisodeStats
from balloma_agent.runs.step_log import STEPS_FILE, StepLog
from balloma_agent.workflows.calibrate import fit_if_blind
from balloma_agent.workflows.pretrain import head_start, study_again
from balloma_agent.workflows.runners import open_runner
from device_env.backends.connect import is_virtual
from device_env.backends.replay.device import REPLAY
from device_env.backends.virtual.device import VIRTUAL
from device_env.common.advice import command
from device_env.common.errors import BallomaError, InputError
from device_env.recovery.events import PASSING, Event


class Training:
    """One run, and its players' `Supervisor`. Whatever ends it, the agent is saved.

    Each of `listeners` is called once the run has begun, and gives what is to hear of every step.
    """

    agent: Agent
    runner: Runner
    _checkpointer: Checkpointer

    def __init__(
        self,
        given: RunSettings,
        out: Path | None,
        terminal: Terminal,
        resume: bool = False,
        shelf: Shelf | None = None,
    ) -> None:
        self._resume, self.terminal, self._shelf = resume, terminal, shelf
        kept = RunFolder(out).kept() if out and resume else None
        self.settings, self.game = settings, game = plan(given, terminal, kept, shelf)
        name = f"{game.name if game else settings.env}-{settings.agent}"
        self.run = RunFolder(out if out and resume else free_folder(out, RUNS, name))
        self.budget, self.stats = settings.budget(), EpisodeStats(has_wins=game is not None)
        self.stop = Stop(lambda: self.runner.waiting)
        self.listeners: list[Callable[[ExitStack], Callable[[Step], None]]] = []
        self.event_listeners: list[Callable[[Event, str], None]] = []
        self.stop.saves, self.stop.meanwhile = 0, self._save_if_asked
        # A sequence's returns are the same whatever the weights.
        judged = not str(settings.device).startswith(REPLAY)
        self._copied = max(settings.envs, settings.workers or 1) > 1
        self.evaluator = Evaluator(
            settings.evaluation if judged else None, self._weights, self._keep, self._copied
        )
        self._curriculum = settings.curriculum and Curriculum(
            settings.curriculum, settings.lesson or 1
        )
        self._events: EventLog | None = None

    @property
    def lesson(self) -> int | None:
        return self._curriculum.lesson if self._curriculum else None

    def trial(self, worker: int) -> EvaluationResult | None:
        return self.evaluator.trial(worker)

    def hear(self, event: Event, device: str) -> None:
        """Before a new run's first step there is no folder to log it in."""
        self.terminal.warn(f"{device}: {event.message}")
        for hear in self.event_listeners:
            hear(event, device)
        if self._events:
            try:
                self._events.add(event, device, self.budget.begun, self.budget.steps)
            except OSError as error:  # on Windows, a spreadsheet may have it open
                self.terminal.warn(f"That could not be logged: {error.strerror}.")
        if self._events and event.kind not in PASSING:
            self._checkpointer.save_if_older(5)  # the wait may be long

    def train(self) -> None:
        with ExitStack() as stack:
            self._prepare(stack)
            self.terminal.say(
                f"Training {self.settings.agent} on {self._subject()}, "
                f"{_extent(self.settings)}. Ctrl-C saves and stops."
            )
            here = sum(phone.here for phone in self._shelf.usable) if self._shelf else 0
            announce_memory(self.agent, here or self.settings.workers or 1, self.terminal)
            hearers: Sequence[Callable[[Step], None]] = ()
            progress = stack.enter_context(Progress(self.stats))
            self.stats.start()
            steps = self.runner.steps(self.agent, self, self.budget)
            try:
                with self.stop.catching(), closing(steps):
                    for step in steps:
                        # Only now, so that a failed start leaves --out free for the next try.
                        hearers = hearers or [*self._begin(stack), progress.update]
                        self._take(step, hearers)
                        if self.stop.wanted:
                            break
                    if self._copied and self.budget.spent:
                        self._judge_last_weights()
            finally:
                if hearers and not self.stop.forced:
                    self.evaluator.close()
                    self._checkpointer.save()
        self._sum_up(saved=bool(hearers))

    def _state(self) -> dict[str, Any]:
        lessons = self._curriculum.state() if self._curriculum else None
        return {"judge": self.evaluator.state(), "curriculum": lessons}

    def _save_if_asked(self) -> None:
        if self._events:
            self._checkpointer.save_if_asked(self.stop)

    def _prepare(self, stack: ExitStack) -> None:
        s, terminal, logged_lesson = self.settings, self.terminal, None
        if self._resume:
            stack.enter_context(self.run.claimed())
            logged_lesson = recount(self.run.path / STEPS_FILE, self.budget, self.stats)
            if self.budget.spent:
                raise InputError(
                    f"{self.run.path} has reached its end, at step {self.budget.steps:,}. Give a "
                    "higher --steps, --episodes or --minutes; they count from the run's start."
                )
        if self.game and not self._shelf:
            self.game = fit_if_blind(s, self.game, terminal)
        self.runner = open_runner(
            stack, s, self.game, self._shelf, self.run, self.budget, self.stop, terminal
        )
        threaded = isinstance(self.runner, LocalRunner) and self.runner.sessions[0].real_time
        self.agent = build_agent(self.runner.task, s, threaded)
        clips = Clips(self.stats.best_return)
        self._checkpointer = Checkpointer(
            self.run.path, s, self.agent, self.runner, self.budget, clips, self._state
        )
        saved = None
        if self._resume:
            study_again(self.agent, s, self.game, terminal)
            saved = self._checkpointer.checkpoints.restore(terminal)
            self._take_up(saved, logged_lesson)
            self._events = stack.enter_context(closing(EventLog(self.run.path)))
        if saved is None:
            head_start(self.agent, s, self.game, terminal)

    def _take_up(self, saved: dict[str, Any] | None, logged_lesson: int | None) -> None:
        self.evaluator.take_up(saved["run"]["judge"] if saved else None, self.budget.steps)
        if self._curriculum and self.settings.curriculum:
            if saved and saved["run"]["curriculum"]:
                self._curriculum.load_state(saved["run"]["curriculum"])
            lesson = self.settings.lesson or max(self._curriculum.lesson, logged_lesson or 1)
            lesson = min(lesson, len(self.settings.curriculum.lessons))
            if lesson != self._curriculum.lesson:
                self._curriculum.begin(lesson)
                self.evaluator.start_afresh()
        learned = saved["steps"] if saved else 0
        self.terminal.say(
            f"Resuming {self.run.path} at step {self.budget.steps:,}, with what it had learned by "
            f"step {learned:,}."
        )

    def _begin(self, stack: ExitStack) -> list[Callable[[Step], None]]:
        profile = self.game.profile if self.game else None
        if not self._resume:
            stack.enter_context(self.run.claimed())
            if self.run.exists:
                raise InputError(f"Another run has taken {self.run.path}. Give another --out.")
        self.run.write_settings(self.settings, profile)
        log = stack.enter_context(closing(StepLog(self.run.path, profile)))
        self._events = self._events or stack.enter_context(closing(EventLog(self.run.path)))
        return [
            log.add,
            self.stats.add,
            self._checkpointer.clips.add,
            *(listener(stack) for listener in self.listeners),
        ]

    def _take(self, step: Step, hearers: Sequence[Callable[[Step], None]]) -> None:
        for hear in hearers:
            hear(step)
        if not math.isfinite(step.metrics.get("loss", 0)):
            raise BallomaError(
                "The loss is no longer a number, so nothing more can be learned. Lower "
                "learner.learning_rate, or the reward's weights."
            )
        self.agent.progress = step.budget_used or 0
        self.evaluator.add(step)
        if self._curriculum and self._curriculum.add(step):
            self.terminal.say(f"Lesson {self.lesson} begins, at step {self.budget.steps:,}.")
            self.evaluator.start_afresh()
        self._checkpointer.after_step()
        self._save_if_asked()

    def _judge_last_weights(self) -> None:
        """Within the run, this would take all the copies' last episodes. It is not logged."""
        result = self.evaluator.begin_trial()
        with open_session(self.settings, self.game, Terminal(quiet=True)) as session:
            if self.settings.curriculum and self.lesson:
                session.teach(self.settings.curriculum.lessons[self.lesson - 1])
            for step in session.steps(self.agent.actor(False, result.weights), None, RunBudget()):
                step.trial = result.step
                self.evaluator.add(step)
                if self.stop.wanted or not self.evaluator.judging:
                    return

    def _weights(self) -> dict[str, Any]:
        return self.agent.weights()

    def _keep(self, best: EvaluationResult) -> None:
        self._checkpointer.keep_best(best)

    def _subject(self) -> str:
        return f"'{self.game.name}', device {self.runner.name}" if self.game else self.runner.name

    def _sum_up(self, saved: bool) -> None:
        say, stats = self.terminal.say, self.stats
        say(stats.sentence())
        if stats.late_steps:
            say(f"{stats.late_steps:,} steps were over {LATE_MS} ms late.")
        if stats.misreads:
            say(f"{stats.misreads:,} readings were denied by the next ones, and not paid for.")
        if best := self.evaluator.best:
            say(
                f"The best weights are from step {best.step:,}: mean return {best.mean:.2f} in "
                f"{len(best.returns)} evaluation episodes."
            )
        if saved and not self.stop.forced:
            device = ["--device", VIRTUAL] * is_virtual(self.settings.device)
            say(f"Saved in {self.run.path}. Next: {command('play', self.run.path, *device)}")


def _extent(settings: RunSettings) -> str:
    limits = {"episodes": settings.episodes, "steps": settings.steps, "minutes": settings.minutes}
    named = [f"{limit:,.10g} {unit}" for unit, limit in limits.items() if limit]
    return f"for {' or '.join(named)}" if named else "until stopped"
