"""Writes a run folder's settings, steps.csv and events.csv."""

from contextlib import ExitStack, closing

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import RunBudget, Step
from balloma_agent.runs.event_log import EventLog
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.step_log import StepLog
from device_env.common.errors import InputError
from device_env.profiles.games import Game
from device_env.recovery.events import Event


class RunFiles(Logger):
    """A new folder is made only with the first step, so a failed start leaves --out free.
    One that is `resumed` has been claimed by the caller."""

    def __init__(
        self,
        run: RunFolder,
        settings: RunSettings,
        game: Game | None,
        budget: RunBudget,
        terminal: Terminal,
        resumed: bool,
    ) -> None:
        self._run, self._settings, self._profile = run, settings, game.profile if game else None
        self._budget, self._terminal, self._open = budget, terminal, ExitStack()
        self._events = EventLog(run.path) if resumed else None

    def start(self) -> None:
        if self._events is None:
            self._open.enter_context(self._run.claimed())
            if self._run.exists:
                raise InputError(f"Another run has taken {self._run.path}. Give another --out.")
            self._events = EventLog(self._run.path)
        self._run.write_settings(self._settings, self._profile)
        self._steps = self._open.enter_context(closing(StepLog(self._run.path, self._profile)))

    def log_step(self, step: Step) -> None:
        self._steps.log_step(step)

    def log_event(self, event: Event, device: str) -> None:
        try:
            if self._events:
                self._events.add(event, device, self._budget.begun, self._budget.steps)
        except OSError as error:  # on Windows, a spreadsheet may have it open
            self._terminal.warn(f"That could not be logged: {error.strerror}.")

    def close(self) -> None:
        with self._open:
            if self._events:
                self._events.close()
