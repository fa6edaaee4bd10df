"""Trains an agent into a run folder."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from agents.core import Agent
from balloma_agent.checkpoints import Checkpoints
from balloma_agent.clips import Clips
from balloma_agent.crew import Crew
from balloma_agent.curriculum import Curriculum
from balloma_agent.evaluation import Judge, Verdict
from balloma_agent.event_log import PICTURES, EventLog
from balloma_agent.fitting import fit_if_blind, refuse_if_blind
from balloma_agent.footprint import announce_memory, awake_computer, trim
from balloma_agent.game_session import GameSession
from balloma_agent.head_start import head_start, study_again
from balloma_agent.loop import Ledger, Step
from balloma_agent.opening import build_agent, open_session
from balloma_agent.planning import plan
from balloma_agent.processes import Pipes
from balloma_agent.progress import Progress
from balloma_agent.resuming import recount
from balloma_agent.run_folder import RUNS, RunFolder, free_folder
from balloma_agent.settings import RunSettings
from balloma_agent.shelf.phones import Shelf
from balloma_agent.shelf.playing import shelf_crew
from balloma_agent.signals import Stop
from balloma_agent.step_log import STEPS_FILE, StepLog
from balloma_agent.tally import LATE_MS, Tally
from balloma_agent.teams import LocalTeam, Team
from balloma_agent.terminal import Terminal
from device_env.errors import BallomaError, InputError
from device_env.events import PASSING, Event
from device_env.replay_device import REPLAY

_SAVE_EVERY_S = 25  # so that even the save before the newest is under a minute old
_PICTURES_KEPT = 100


class Training:
    """One run, and its players' `Coach`. Whatever ends it, the agent is saved.

    Each of `listeners` is called once the run has begun, and gives what is to hear of every step.
    """

    agent: Agent
    team: Team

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
        self.ledger, self.tally = settings.ledger(), Tally(has_wins=game is not None)
        self.stop = Stop(lambda: self.team.waiting)
        self.listeners: list[Callable[[ExitStack], Callable[[Step], None]]] = []
        self.event_listeners: list[Callable[[Event, str], None]] = []
        self.stop.saves, self.stop.meanwhile = 0, self._save_if_asked
        # A tape's returns are the same whatever the weights.
        judged = not str(settings.device).startswith(REPLAY)
        self._copied = max(settings.envs, settings.workers or 1) > 1
        self.judge = Judge(
            settings.evaluation if judged else None, self._weights, self._keep, self._copied
        )
        self._curriculum = settings.curriculum and Curriculum(
            settings.curriculum, settings.lesson or 1
        )
        self._saved_at = time.monotonic()
        self._events: EventLog | None = None
        self._full = False

    @property
    def lesson(self) -> int | None:
        return self._curriculum.lesson if self._curriculum else None

    @property
    def paused(self) -> bool:
        return self.stop.paused

    def trial(self, player: int) -> Verdict | None:
        return self.judge.trial(player)

    def wait_while_paused(self) -> None:
        self.stop.wait_while_paused()

    def rest(self) -> None:
        self.stop.rest()

    def hear(self, event: Event, device: str) -> None:
        """Before a new run's first step there is no folder to log it in."""
        self.terminal.warn(f"{device}: {event.message}")
        for hear in self.event_listeners:
            hear(event, device)
        if self._events:
            try:
                self._events.add(event, device, self.ledger.begun, self.ledger.steps)
            except OSError as error:  # on Windows, a spreadsheet may have it open
                self.terminal.warn(f"That could not be logged: {error.strerror}.")
        if self._events and event.kind not in PASSING and time.monotonic() - self._saved_at > 5:
            self.save()  # the wait may be long

    def train(self) -> None:
        with ExitStack() as stack:
            self._prepare(stack)
            self.terminal.say(
                f"Training {self.settings.agent} on {self._subject()}, "
                f"{_extent(self.settings)}. Ctrl-C saves and stops."
            )
            here = sum(not phone.node for phone in self._shelf.usable) if self._shelf else 0
            announce_memory(self.agent, here or self.settings.workers or 1, self.terminal)
            hearers: Sequence[Callable[[Step], None]] = ()
            progress = stack.enter_context(Progress(self.tally))
            self.tally.start()
            steps = self.team.steps(self.agent, self, self.ledger)
            try:
                with self.stop.catching(), closing(steps):
                    for step in steps:
                        # Only now, so that a failed start leaves --out free for the next try.
                        hearers = hearers or [*self._begin(stack), progress.update]
                        self._take(step, hearers)
                        if self.stop.wanted:
                            break
                    if self._copied and self.ledger.spent:
                        self._judge_last_weights()
            finally:
                if hearers and not self.stop.forced:
                    self.judge.close()
                    self.save()
        self._sum_up(saved=bool(hearers))

    def save(self, numbered: bool = False) -> None:
        self._saved_at = time.monotonic()
        lessons = self._curriculum.state() if self._curriculum else None
        state = {"judge": self.judge.state(), "curriculum": lessons}
        self.team.between_updates(partial(self._write, self.ledger.steps, state, numbered))

    def _save_if_asked(self) -> None:
        if self.stop.save_asked and self._events:
            self.stop.save_asked = False
            self.save(numbered=True)
            self.team.between_updates(
                lambda: setattr(self.stop, "saves", (self.stop.saves or 0) + 1)
            )

    def _write(self, steps: int, state: dict[str, Any], numbered: bool) -> None:
        self._checkpoints.save(steps, state, numbered)
        self._clips.write(self.run.path)
        if self.settings.max_disk_gb:
            pictures = sorted((self.run.path / PICTURES).glob("*.jpg"))
            pieces = self._checkpoints.spare_pieces(self.settings.max_disk_gb * 1e9 / 4)
            spare = [*self._checkpoints.numbered(), *pictures[:-_PICTURES_KEPT], *pieces]
            self._full = not trim(self.run.path, self.settings.max_disk_gb, spare)

    def _prepare(self, stack: ExitStack) -> None:
        s, terminal, logged_lesson = self.settings, self.terminal, None
        if self._resume:
            stack.enter_context(self.run.claimed())
            logged_lesson = recount(self.run.path / STEPS_FILE, self.ledger, self.tally)
            if self.ledger.spent:
                raise InputError(
                    f"{self.run.path} has reached its end, at step {self.ledger.steps:,}. Give a "
                    "higher --steps, --episodes or --minutes; they count from the run's start."
                )
        self._clips = Clips(self.tally.best_return)
        self.team = self._open_team(stack)
        self.agent = build_agent(self.team.task, s)
        self._checkpoints = Checkpoints(self.run.path, self.agent, s.keep_checkpoints)
        saved = None
        if self._resume:
            study_again(self.agent, s, self.game, terminal)
            saved = self._checkpoints.restore(terminal)
            self._take_up(saved, logged_lesson)
            self._events = stack.enter_context(closing(EventLog(self.run.path)))
        if saved is None:
            head_start(self.agent, s, self.game, terminal)

    def _take_up(self, saved: dict[str, Any] | None, logged_lesson: int | None) -> None:
        self.judge.take_up(saved["run"]["judge"] if saved else None, self.ledger.steps)
        if self._curriculum and self.settings.curriculum:
            if saved and saved["run"]["curriculum"]:
                self._curriculum.load_state(saved["run"]["curriculum"])
            lesson = self.settings.lesson or max(self._curriculum.lesson, logged_lesson or 1)
            lesson = min(lesson, len(self.settings.curriculum.lessons))
            if lesson != self._curriculum.lesson:
                self._curriculum.begin(lesson)
                self.judge.start_afresh()
        learned = saved["steps"] if saved else 0
        self.terminal.say(
            f"Resuming {self.run.path} at step {self.ledger.steps:,}, with what it had learned by "
            f"step {learned:,}."
        )

    def _open_team(self, stack: ExitStack) -> Team:
        s = self.settings
        if self.game and self._shelf:
            refuse_if_blind(self._shelf, self.game)
            stack.enter_context(awake_computer())
            return stack.enter_context(
                shelf_crew(self._shelf, s, self.game, self.ledger, self.terminal)
            )
        if self.game:
            self.game = fit_if_blind(s, self.game, self.terminal)
        terminals = [self.terminal, *[Terminal(quiet=True)] * (s.envs - 1)]
        sessions = [stack.enter_context(open_session(s, self.game, t)) for t in terminals]
        for session in sessions:
            session.stop = self.stop
        first = sessions[0]
        if first.real_time:
            stack.enter_context(awake_computer())
        if not first.teaches:
            self.terminal.warn(
                "These frames hold none of this agent's actions, so it learns nothing."
            )
        if s.record and isinstance(first, GameSession):
            first.record_to(self.run.next_recording())
        if (s.workers or 1) == 1:
            return LocalTeam(sessions)
        pipes = stack.enter_context(closing(Pipes(s, self.game, first.name, self.ledger.begun)))
        return Crew(first.task, f"{first.name} ({s.workers} workers)", pipes)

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
            self.tally.add,
            self._clips.add,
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
        if self._full:
            raise BallomaError(
                f"{self.run.path} has reached {self.settings.max_disk_gb:g} GB, with nothing left "
                "to spare. It is saved. Give a higher --max-disk-gb with --resume."
            )
        self.agent.progress = step.budget_used or 0
        self.judge.add(step)
        if self._curriculum and self._curriculum.add(step):
            self.terminal.say(f"Lesson {self.lesson} begins, at step {self.ledger.steps:,}.")
            self.judge.start_afresh()
        numbered = self.ledger.steps % self.settings.save_every == 0
        if numbered or time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self.save(numbered)
        self._save_if_asked()

    def _judge_last_weights(self) -> None:
        """Within the run, this would take all the copies' last episodes. It is not logged."""
        verdict = self.judge.begin_trial()
        with open_session(self.settings, self.game, Terminal(quiet=True)) as session:
            if self.settings.curriculum and self.lesson:
                session.teach(self.settings.curriculum.lessons[self.lesson - 1])
            for step in session.steps(self.agent.actor(False, verdict.weights), None, Ledger()):
                step.trial = verdict.step
                self.judge.add(step)
                if self.stop.wanted or not self.judge.judging:
                    return

    def _weights(self) -> dict[str, Any]:
        return self.agent.weights()

    def _keep(self, best: Verdict) -> None:
        self.team.between_updates(partial(self._checkpoints.save_best, best.step, best.weights))

    def _subject(self) -> str:
        return f"'{self.game.name}', device {self.team.name}" if self.game else self.team.name

    def _sum_up(self, saved: bool) -> None:
        say, tally = self.terminal.say, self.tally
        say(tally.sentence())
        if tally.late_steps:
            say(f"{tally.late_steps:,} steps were over {LATE_MS} ms late.")
        if tally.misreads:
            say(f"{tally.misreads:,} readings were denied by the next ones, and not paid for.")
        if best := self.judge.best:
            say(
                f"The best weights are from step {best.step:,}: mean return {best.mean:.2f} in "
                f"{len(best.returns)} evaluation episodes."
            )
        if saved and not self.stop.forced:
            say(f"Saved in {self.run.path}. Next: balloma-agent play {self.run.path}")


def _extent(settings: RunSettings) -> str:
    limits = {"episodes": settings.episodes, "steps": settings.steps, "minutes": settings.minutes}
    named = [f"{limit:,.10g} {unit}" for unit, limit in limits.items() if limit]
    return f"for {' or '.join(named)}" if named else "until stopped"
