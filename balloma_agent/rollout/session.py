"""One player's stretch of play, on a game or on a Gymnasium task."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from agents.core import Actor, Learner, Task
from balloma_agent.common.signals import Stop
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.curriculum import Lesson
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.loop import Env, RunBudget, Step, play_steps
from balloma_agent.runs.stats import EpisodeStats, episode_result
from device_env.common.clock import Clock
from device_env.recovery.events import Event


class Session(ABC):
    """If `real_time`, it does not wait for the agent, and its steps last `step_s`."""

    env: Env
    task: Task
    clock: Clock
    name: str
    real_time, step_s = False, 0.0
    teaches = True  # whether its actions are known, so that something can be learned

    def __init__(self, settings: RunSettings, terminal: Terminal) -> None:
        self.settings, self.terminal = settings, terminal
        self.stop = Stop(lambda: self.env.waiting)
        self.stats = EpisodeStats(has_wins=not settings.env)
        self.on_event: Callable[[Event], None] = lambda event: terminal.warn(event.message)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.env.close()

    @abstractmethod
    def teach(self, lesson: Lesson) -> None:
        """Lays a lesson over the settings, from the next episode on."""

    def steps(
        self, actor: Actor, learner: Learner | None, budget: RunBudget, source: int = 0
    ) -> Iterator[Step]:
        """Each `source`, and each resumed stretch, has starts of its own."""
        seed = self.settings.seed
        if seed is not None and (source or budget.begun):
            seed = int(np.random.default_rng([seed, source, budget.begun]).integers(2**31))
        if self.real_time:
            actor.act(self.task.blank())  # a first call is slow
            gc.freeze()  # a full collection would walk all of torch, and make a step late
        for step in play_steps(self.env, self.clock, actor, learner, budget, seed, source):
            step.device = step.device or self.name
            yield step

    def play_and_report(self, actor: Actor, after: Callable[[Step], None] | None = None) -> None:
        """Plays without learning, and prints a line for each episode and then a summary."""
        self.stats.start()
        with self.stop.catching():
            for step in self.steps(actor, None, self.settings.budget()):
                self.stats.add(step)
                if after:
                    after(step)
                self.env.break_off = self.stop.paused
                if self.stop.wanted and not step.last:
                    break
                if step.last:
                    self.terminal.result(self.episode_line(step), episode_result(step))
                    self.stop.rest()
                    self.stop.wait_while_paused()
        self.terminal.result(self.stats.sentence(interval=True), self.stats.summary())

    @abstractmethod
    def episode_line(self, last: Step) -> str: ...
