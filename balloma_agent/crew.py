"""The learner's side of players in other processes: it takes their parcels, and answers them."""

from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Protocol

import numpy as np

from agents.core import Agent, Task
from balloma_agent.evaluation import Verdict
from balloma_agent.loop import Ledger, Step
from balloma_agent.settings import RunSettings
from balloma_agent.teams import Coach
from balloma_agent.worker import Orders, Parcel

_IDLE_S = 0.1


class Post(Protocol):
    """Carries parcels and orders. A player waits for its answer before it sends again."""

    def collect(self, timeout_s: float) -> Iterator[tuple[int, Parcel]]:
        """The parcels that have come, each with its source."""

    def answer(self, source: int, orders: Orders) -> None: ...

    def device(self, source: int) -> str: ...


def own_settings(settings: RunSettings, source: int, begun: int) -> RunSettings:
    """With a seed for one player, after `begun` episodes of the run."""
    seed = np.random.default_rng([settings.seed or 0, source, begun]).integers(2**31)
    return settings.model_copy(update={"seed": int(seed)})


class Crew:
    """A `Team`."""

    def __init__(self, task: Task, name: str, post: Post) -> None:
        self.task, self.name, self._post = task, name, post
        self.waiting = False
        self._episodes: dict[int, int] = {}  # each player's open one, by the run's count

    def steps(self, agent: Agent, coach: Coach, ledger: Ledger) -> Generator[Step, None, None]:
        metrics: Mapping[str, float] = {}
        while True:
            self.waiting = True
            parcels = list(self._post.collect(_IDLE_S))
            self.waiting = False
            coach.rest()
            for source, parcel in parcels:
                if parcel.load is not None:
                    agent.receive(parcel.load)
                metrics = agent.learn() or metrics
                self._post.answer(source, _orders(agent, coach, source, parcel))
                for event in parcel.events:
                    coach.hear(event, self._post.device(source))
                for step in parcel.steps:
                    step.metrics, metrics = metrics, {}
                    yield self._entered(step, source, ledger)
                    if ledger.spent:
                        return

    def between_updates(self, job: Callable[[], None]) -> None:
        job()

    def _entered(self, step: Step, source: int, ledger: Ledger) -> Step:
        if step.index == 0:
            self._episodes[source] = ledger.open_episode()
        ledger.count(step.last, step.run_s)
        step.episode, step.device = self._episodes[source], self._post.device(source)
        step.run_s, step.budget_used = ledger.run_s, ledger.used
        return step


def _orders(agent: Agent, coach: Coach, source: int, parcel: Parcel) -> Orders:
    if trial := coach.trial(source):
        unsent = {} if trial.step == parcel.trial else trial.weights
        trial = Verdict(trial.step, {name: tensor.numpy() for name, tensor in unsent.items()})
    return Orders(agent.briefing(), trial, coach.lesson, coach.paused)
