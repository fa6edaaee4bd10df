"""Those who play for one learner. Here they are in its process; crew.py has them in others."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Protocol

from agents.core import Agent, Learner, Task
from balloma_agent.common.signals import Stop
from balloma_agent.rollout.background import BackgroundLearner, quick_switching
from balloma_agent.rollout.evaluation import Seat, Verdict
from balloma_agent.rollout.loop import Ledger, Step
from balloma_agent.rollout.session import Session
from device_env.recovery.events import Event


class Coach(Protocol):
    """What a player asks between episodes."""

    @property
    def lesson(self) -> int | None: ...

    @property
    def stop(self) -> Stop: ...

    def trial(self, player: int) -> Verdict | None:
        """The weights that this player is to evaluate, if any."""

    def hear(self, event: Event, device: str) -> None: ...


class Team(Protocol):
    task: Task
    name: str

    @property
    def waiting(self) -> bool:
        """Whether it has no step to finish."""

    def steps(self, agent: Agent, coach: Coach, ledger: Ledger) -> Generator[Step, None, None]:
        """Plays and learns until the ledger is spent."""

    def between_updates(self, job: Callable[[], None]) -> None:
        """Runs `job` when the weights are whole, which may be later and in another thread."""


def coached(
    session: Session,
    agent: Agent,
    learner: Learner | None,
    coach: Coach,
    ledger: Ledger,
    source: int,
) -> Generator[Step, None, None]:
    """One player's steps, under the lesson and with the weights that the coach calls for."""
    session.on_event = lambda event: coach.hear(event, session.name)
    seat = Seat(agent, partial(coach.trial, source))
    steps, lesson = session.steps(seat, learner, ledger, source), None
    while True:
        if coach.lesson and coach.lesson != lesson and session.settings.curriculum:
            lesson = coach.lesson
            session.teach(session.settings.curriculum.lessons[lesson - 1])
        for step in steps:
            step.trial, step.lesson = seat.trial, lesson
            yield step
            if step.last:
                break
            session.env.break_off = coach.stop.paused
        else:
            return
        coach.stop.wait_while_paused()


class LocalTeam:
    """Copies of an environment take turns, a step each."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions, self.task, self.name = sessions, sessions[0].task, sessions[0].name
        self._background: BackgroundLearner | None = None
        if len(sessions) > 1:
            self.name += f" ({len(sessions)} copies)"
            for number, session in enumerate(sessions, 1):
                session.name += f"#{number}"

    @property
    def waiting(self) -> bool:
        return any(session.env.waiting for session in self.sessions)

    def steps(self, agent: Agent, coach: Coach, ledger: Ledger) -> Generator[Step, None, None]:
        first = self.sessions[0]
        with ExitStack() as stack:
            learner: Learner | None = agent if first.teaches else None
            if learner and first.real_time:
                stack.enter_context(quick_switching())
                learner = self._background = BackgroundLearner(agent, first.step_s)
                stack.enter_context(closing(learner))
                stack.callback(setattr, self, "_background", None)
            players = [
                coached(session, agent, learner, coach, ledger, source)
                for source, session in enumerate(self.sessions)
            ]
            for player in players:  # first, so that what they hold back still reaches the learner
                stack.enter_context(closing(player))
            while True:
                for player in players:
                    if ledger.spent or (step := next(player, None)) is None:
                        return
                    yield step

    def between_updates(self, job: Callable[[], None]) -> None:
        if self._background:
            self._background.between_updates(job)
        else:
            job()
