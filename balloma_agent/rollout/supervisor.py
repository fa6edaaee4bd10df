"""What the episode loop asks between episodes: whether to stop, which lesson, whose weights."""

from collections.abc import Callable

from balloma_agent.common.signals import Stop
from balloma_agent.rollout.evaluation import EvaluationResult
from device_env.recovery.events import Event


class Supervisor:
    """By itself it sets no lesson, and asks for no evaluation."""

    lesson: int | None = None

    def __init__(
        self, stop: Stop, on_event: Callable[[Event, str], None] = lambda *_: None
    ) -> None:
        self.stop, self.on_event = stop, on_event

    def trial(self, source: int) -> EvaluationResult | None:
        """The weights that this worker is to evaluate, if any."""
        return None
