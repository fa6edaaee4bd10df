"""Those who play for one learner. Here they are in its process; crew.py has them in others."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Protocol

from agents.core import Agent, Learner, Task
from balloma_agent.common.signals import Stop
from balloma_agent.rollout.background import BackgroundLearner, quick_switching
from balloma_agent.rollout.evaluation import EvaluationActor, EvaluationResult
from balloma_agent.rollout.loop import RunBudget, Step
from balloma_agent.rollout.session import Session
from device_env.recovery.events import Event


class Supervisor(Protocol):
    """What a player asks between episodes."""

    @property
    def lesson(self) -> int | None: ...

    @property
    def stop(self) -> Stop: ...

    def trial(self, worker: int) -> EvaluationResult | None:
        """The weights that this player is to evaluate, if any."""

    def hear(self, event: Event, device: str) -> None: ...


class Runner(Protocol):
    task: Task
    name: str

    @property
    def waiting(self) -> bool:
        """Whether it has no step to finish."""

    def steps(
        self, agent: Agent, supervisor: Supervisor, budget: RunBudget
    ) -> Generator[Step, None, None]:
        """Plays and learns until the budget is spent."""

    def between_updates(self, job: Callable[[], None]) -> None:
        """Runs `job` when the weights are whole, which may be later and in another thread."""


def coached(
    session: Session,
    agent: Agent,
    learner: Learner | None,
    supervisor: Supervisor,
    budget: RunBudget,
    source: int,
) -> Generator[Step, None, None]:
    """One player's steps, under the lesson and with the weights that the supervisor calls for."""
    session.on_event = lambda event: supervisor.hear(event, session.name)
    actor = EvaluationActor(agent, partial(supervisor.trial, source))
    steps, lesson = session.steps(actor, learner, budget, source), None
    while True:
        if supervisor.lesson and supervisor.lesson != lesson and session.settings.curriculum:
            lesson = supervisor.lesson
            session.teach(session.settings.curriculum.lessons[lesson - 1])
        for step in steps:
            step.trial, step.lesson = actor.trial, lesson
            yield step
            if step.last:
                break
            session.env.break_off = supervisor.stop.paused
        else:
            return
        supervisor.stop.wait_while_paused()


class LocalRunner:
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

    def steps(
        self, agent: Agent, supervisor: Supervisor, budget: RunBudget
    ) -> Generator[Step, None, None]:
        first = self.sessions[0]
        with ExitStack() as stack:
            learner: Learner | None = agent if first.teaches else None
            if learner and first.real_time:
                stack.enter_context(quick_switching())
                learner = self._background = BackgroundLearner(agent, first.step_s)
                stack.enter_context(closing(learner))
                stack.callback(setattr, self, "_background", None)
            workers = [
                coached(session, agent, learner, supervisor, budget, source)
                for source, session in enumerate(self.sessions)
            ]
            for worker in workers:  # first, so that what they hold back still reaches the learner
                stack.enter_context(closing(worker))
            while True:
                for worker in workers:
                    if budget.spent or (step := next(worker, None)) is None:
                        return
                    yield step

    def between_updates(self, job: Callable[[], None]) -> None:
        if self._background:
            self._background.between_updates(job)
        else:
            job()
