"""Runs the environments of one learner, in its own process. `distributed` has them in others."""

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from itertools import cycle
from typing import Protocol

from agents.core import Agent, Learner, Task
from balloma_agent.rollout.background import BackgroundLearner, quick_switching
from balloma_agent.rollout.loop import run_episodes
from balloma_agent.rollout.session import Session
from balloma_agent.rollout.step import RunBudget, Step
from balloma_agent.rollout.supervisor import Supervisor


class Runner(Protocol):
    task: Task
    name: str
    learns_in_thread: bool

    @property
    def waiting(self) -> bool:
        """Whether it has no step to finish."""

    def steps(
        self, agent: Agent, supervisor: Supervisor, budget: RunBudget
    ) -> Generator[Step, None, None]:
        """Plays and learns until the budget is spent."""

    def between_updates(self, job: Callable[[], None]) -> None:
        """Runs `job` when the weights are whole, which may be later and in another thread."""


class LocalRunner:
    """Copies of an environment take turns, a step each."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions, self.task, self.name = sessions, sessions[0].task, sessions[0].name
        self.learns_in_thread = sessions[0].real_time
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
            learner: Learner | None = agent if first.knows_actions else None
            if learner and first.real_time:
                stack.enter_context(quick_switching())
                learner = self._background = BackgroundLearner(agent, first.step_s)
                stack.enter_context(closing(learner))
                stack.callback(setattr, self, "_background", None)
            elif learner:
                stack.enter_context(agent.overlapping())
            workers = []  # closed first, so that what they hold back still reaches the learner
            for source, session in enumerate(self.sessions):
                actor = supervisor.actor(agent, source)
                worker = run_episodes(session, actor, budget, supervisor, learner, source)
                workers.append(stack.enter_context(closing(worker)))
            for worker in cycle(workers):
                if budget.spent or (step := next(worker, None)) is None:
                    return
                yield step

    def between_updates(self, job: Callable[[], None]) -> None:
        if self._background:
            self._background.between_updates(job)
        else:
            job()
