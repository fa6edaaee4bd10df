"""What the episode loop asks between episodes: whether to stop, which lesson, whose weights."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agents.core import Agent
from balloma_agent.common.signals import Stop
from balloma_agent.rollout.evaluation import EvaluationActor, EvaluationResult
from device_env.recovery.events import Event


@dataclass(eq=False)
class Supervisor:
    """By itself it asks for no evaluation, and never changes the lesson."""

    stop: Stop = field(default_factory=Stop)
    on_event: Callable[[Event, str], None] = lambda *_: None
    lesson: int | None = None

    def trial(self, source: int) -> EvaluationResult | None:
        """The weights that this worker is to evaluate, if any."""
        return None

    def actor(self, agent: Agent, source: int) -> EvaluationActor:
        return EvaluationActor(agent, lambda: self.trial(source))
