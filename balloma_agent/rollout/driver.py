"""The one driver of training, playing, recording and replay, and the loggers that listen to it."""

from collections.abc import Generator
from contextlib import ExitStack, closing

from balloma_agent.common.signals import Stop
from balloma_agent.rollout.step import Step
from device_env.recovery.events import Event


class Logger:
    """Each method does nothing until it is overridden."""

    def start(self) -> None:
        """Called just before the first step is logged, so a start that fails writes nothing."""

    def log_step(self, step: Step) -> None:
        pass

    def log_event(self, event: Event, device: str) -> None:
        """It may come before `start`."""

    def close(self) -> None:
        """Called whether or not it was started."""


class Driver:
    """Hands steps and events to its loggers, in the order that they were added."""

    def __init__(self, stop: Stop, stack: ExitStack) -> None:
        """`stack` closes the loggers."""
        self.stop, self._stack, self.started = stop, stack, False
        self._loggers: list[Logger] = []

    def add(self, *loggers: Logger) -> None:
        self._loggers += [self._stack.enter_context(closing(logger)) for logger in loggers]

    def log_event(self, event: Event, device: str) -> None:
        for logger in self._loggers:
            logger.log_event(event, device)

    def run(self, steps: Generator[Step, None, None]) -> None:
        """Until the steps end, or the user asks to stop."""
        with self.stop.catching(), closing(steps):
            for step in steps:
                if not self.started:
                    for logger in self._loggers:
                        logger.start()
                    self.started = True
                for logger in self._loggers:
                    logger.log_step(step)
                if self.stop.wanted:
                    break
