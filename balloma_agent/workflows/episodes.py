"""Play without learning, as `play`, `record` and `replay` do it."""

from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

from agents.core import Actor
from balloma_agent.common.signals import Stop
from balloma_agent.common.terminal import Terminal
from balloma_agent.loggers.results import EpisodeLines
from balloma_agent.rollout.driver import Driver
from balloma_agent.rollout.loop import run_episodes
from balloma_agent.rollout.session import Session
from balloma_agent.rollout.step import RunBudget, Step
from balloma_agent.rollout.supervisor import Supervisor
from balloma_agent.runs.stats import EpisodeStats
from device_env.profiles.games import Game


class EpisodeDriver(Driver):
    """Prints a line for each episode, and then a summary. A shelf has no `session`."""

    def __init__(
        self, session: Session | None, game: Game | None, terminal: Terminal, stack: ExitStack
    ) -> None:
        super().__init__(Stop(lambda: bool(session and session.env.waiting)), stack)
        self._session, self._terminal = session, terminal
        self.stats = EpisodeStats(has_wins=game is not None)
        self.supervisor = Supervisor(self.stop, self.log_event)
        self.add(self.stats, EpisodeLines(terminal, game, name_device=session is None))

    def play(self, actor: Actor) -> None:
        assert self._session
        budget = RunBudget.of(self._session.settings)
        self.run(run_episodes(self._session, actor, budget, self.supervisor))
        self.summarise()

    def run(self, steps: Generator[Step, None, None]) -> None:
        self.stats.start_timing()
        super().run(steps)

    def summarise(self, **more: Any) -> None:
        self._terminal.result(self.stats.sentence(interval=True), self.stats.summary() | more)
