"""Trains an agent into a run folder."""

from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from balloma_agent.common.signals import Stop
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.config.training import resolve_training
from balloma_agent.distributed.shelf import Shelf
from balloma_agent.loggers import checkpointer, clips, progress, results, run_files
from balloma_agent.rollout.build import build_agent, open_session
from balloma_agent.rollout.driver import Driver, Logger
from balloma_agent.rollout.evaluation import Evaluator
from balloma_agent.rollout.loop import run_episodes
from balloma_agent.rollout.step import RunBudget, Step
from balloma_agent.rollout.supervisor import Supervisor, TrainingSupervisor
from balloma_agent.runs.folder import RUNS, RunFolder, free_folder
from balloma_agent.runs.resources import announce_memory
from balloma_agent.runs.stats import LATE_MS, EpisodeStats, recount
from balloma_agent.workflows.fit import fit_if_needed
from balloma_agent.workflows.pretrain import pretrain, reload_demos
from balloma_agent.workflows.runners import open_runner
from device_env.backends.registry import backend_of
from device_env.common.advice import command
from device_env.common.errors import InputError


class Training:
    """One run. Whatever ends it, the agent is saved. `loggers` are any beyond its own."""

    def __init__(
        self,
        given: RunSettings,
        out: Path | None,
        terminal: Terminal,
        resume: bool = False,
        shelf: Shelf | None = None,
    ) -> None:
        self._resume, self._terminal, self._shelf = resume, terminal, shelf
        kept = RunFolder(out).kept() if out and resume else None
        self.settings, self.game = settings, game = resolve_training(given, terminal, kept, shelf)
        name = f"{game.name if game else settings.env}-{settings.agent}"
        self.run = RunFolder(out if out and resume else free_folder(out, RUNS, name))
        self.budget, self.stats = RunBudget.of(settings), EpisodeStats(has_wins=game is not None)
        self.stop = Stop(lambda: self.runner.waiting)
        self.loggers: list[Logger] = []
        self._backend = backend_of(settings)

    def train(self) -> None:
        s, terminal, budget, folder = self.settings, self._terminal, self.budget, self.run.path
        with ExitStack() as stack:
            logged_lesson = self._count_log(stack) if self._resume else None
            if self.game and not self._shelf:
                self.game = fit_if_needed(s, self.game, terminal)
            self.runner = open_runner(stack, s, self.game, self._shelf, self.run, budget, terminal)
            self.agent = agent = build_agent(self.runner.task, s, self.runner.learns_in_thread)

            driver, kept_clips = Driver(self.stop, stack), clips.Clips(self.stats.best_return)
            saver = checkpointer.Checkpointer(
                folder, s, agent, self.runner, budget, kept_clips, self.stop
            )
            # The returns of stored frames are the same whatever the weights.
            evaluation = s.evaluation if self._backend.capabilities.live else None
            self.evaluator = Evaluator(evaluation, agent.weights, saver.keep_best, s.copies > 1)
            supervisor = TrainingSupervisor(s, agent, self.evaluator, budget, driver, terminal)
            saver.state = supervisor.state
            files = run_files.RunFiles(self.run, s, self.game, budget, terminal, self._resume)
            driver.add(results.EventWarnings(terminal), files, self.stats, kept_clips)
            driver.add(*self.loggers, progress.Progress(self.stats), supervisor, saver)

            if not (self._resume and self._restore(saver, supervisor, logged_lesson)):
                pretrain(agent, s, self.game, terminal)
            self._announce()
            self.stats.start_timing()
            try:
                driver.run(self._steps(supervisor))
            finally:
                if driver.started and not self.stop.forced:
                    self.evaluator.close()
                    saver.save()
        self._sum_up(saved=driver.started and not self.stop.forced)

    def _count_log(self, stack: ExitStack) -> int | None:
        stack.enter_context(self.run.claimed())
        lesson = recount(self.run.path, self.budget, self.stats)
        if self.budget.spent:
            raise InputError(
                f"{self.run.path} has reached its end, at step {self.budget.steps:,}. Give a "
                "higher --steps, --episodes or --minutes; they count from the run's start."
            )
        return lesson

    def _restore(
        self, saver: checkpointer.Checkpointer, supervisor: TrainingSupervisor, lesson: int | None
    ) -> bool:
        """Returns whether anything had been saved."""
        reload_demos(self.agent, self.settings, self.game, self._terminal)
        saved = saver.checkpoints.restore(self._terminal)
        supervisor.load_state(saved and saved["run"], lesson)
        saver.start()
        self._terminal.say(
            f"Resuming {self.run.path} at step {self.budget.steps:,}, with what it had learned by "
            f"step {saved['steps'] if saved else 0:,}."
        )
        return saved is not None

    def _steps(self, supervisor: Supervisor) -> Generator[Step, None, None]:
        """Copies evaluate their last weights afterwards, unlogged: within the run, that would take
        the last episodes of them all."""
        yield from self.runner.steps(self.agent, supervisor, self.budget)
        if self.settings.copies == 1 or not self.budget.spent:
            return
        trial, alone = self.evaluator.begin_trial(), Supervisor(Stop())
        actor, alone.lesson = self.agent.actor(False, trial.weights), supervisor.lesson
        with open_session(self.settings, self.game, Terminal(quiet=True)) as session:
            for step in run_episodes(session, actor, RunBudget(), alone):
                self.evaluator.add(replace(step, trial=trial.step))
                if self.stop.wanted or not self.evaluator.in_trial:
                    return

    def _announce(self) -> None:
        s, name = self.settings, self.runner.name
        limits = {"episodes": s.episodes, "steps": s.steps, "minutes": s.minutes}
        named = [f"{limit:,.10g} {unit}" for unit, limit in limits.items() if limit]
        extent = f"for {' or '.join(named)}" if named else "until stopped"
        subject = f"'{self.game.name}', device {name}" if self.game else name
        self._terminal.say(f"Training {s.agent} on {subject}, {extent}. Ctrl-C saves and stops.")
        here = sum(phone.here for phone in self._shelf.usable) if self._shelf else 0
        announce_memory(self.agent, here or s.workers or 1, self._terminal)

    def _sum_up(self, saved: bool) -> None:
        say, stats, able = self._terminal.say, self.stats, self._backend.capabilities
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
        if saved:
            device = ["--device", self._backend.name] * (able.live and not able.listed)
            say(f"Saved in {self.run.path}. Next: {command('play', self.run.path, *device)}")
