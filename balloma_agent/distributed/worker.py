"""A player in another process than the learner's: it sends parcels up, and gets orders back."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from agents.core import Agent, Task, Transition
from balloma_agent.common.signals import Stop
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.resolve import build_agent, open_session
from balloma_agent.config.settings import RunSettings
from balloma_agent.loggers.clips import Clips, small
from balloma_agent.rollout.background import quick_switching
from balloma_agent.rollout.evaluation import Verdict
from balloma_agent.rollout.loop import Ledger, Step
from balloma_agent.rollout.runner import coached
from balloma_agent.runs.resources import awake_computer
from device_env.profiles.games import Game
from device_env.recovery.events import Event

_MOST_PARCELS = 8  # that wait to go up; a learner that falls further behind holds the player up
_LONGEST_WAIT_S = 4


@dataclass
class Parcel:
    """`load` is the agent's own `parcel`. `trial` is the one whose weights the sender has."""

    steps: list[Step] = field(default_factory=list)
    load: Any = None
    trial: int | None = None
    events: list[Event] = field(default_factory=list)


@dataclass
class Orders:
    """The weights of a `trial` are arrays. They and `briefing` are left out if it has them."""

    briefing: dict[str, Any] | None
    trial: Verdict | None = None
    lesson: int | None = None
    paused: bool = False


class Dismissed(Exception):
    """The run is over."""


class Line(Protocol):
    """A player's way to its learner."""

    @property
    def terminal(self) -> Terminal: ...

    @property
    def dismissed(self) -> threading.Event: ...

    def exchange(self, parcel: Parcel) -> Orders:
        """Waits for the answer, or raises `Dismissed`."""


class Courier:
    """The learner and the coach, as a distant player has them.

    A player that keeps real time cannot wait for the answer, so a thread does that for it.
    """

    def __init__(self, agent: Agent, line: Line, real_time: bool) -> None:
        self._agent, self._line = agent, line
        self._transitions: list[Transition] = []
        self._parcel, self._clips = Parcel(), Clips()
        self._trial: Verdict | None = None
        self.lesson: int | None = None
        self.stop = Stop(lambda: False)
        self.stop.meanwhile = self.send
        self._error: Exception | None = None
        self._outbox: queue.Queue[tuple[Parcel, list[Transition]]] | None = None
        self._real_time = real_time
        self._carry(Parcel(), [])
        self._sent_s = time.monotonic()
        if real_time:
            self._outbox = queue.Queue(_MOST_PARCELS)
            threading.Thread(target=self._keep_carrying, name="courier", daemon=True).start()

    def observe(self, transition: Transition) -> None:
        self._transitions.append(transition)

    def learn(self, most: int | None = None) -> dict[str, float]:
        return {}

    def trial(self, player: int) -> Verdict | None:
        return self._trial

    def hear(self, event: Event, device: str) -> None:
        self._parcel.events.append(event)
        self.send()

    def add(self, step: Step) -> None:
        if not self._clips.names_for(step):
            step.clip = None
        if self._parcel.steps:  # only the newest is of use
            self._parcel.steps[-1].glimpse = None
        self._parcel.steps.append(step)
        full = len(self._parcel.steps) >= self._agent.parcel_steps
        slow = time.monotonic() - self._sent_s > _LONGEST_WAIT_S
        if step.last or full or slow or self._line.dismissed.is_set():
            self.send()

    def close(self) -> None:
        """Waits until all has gone up."""
        self.send()
        if self._outbox:
            self._outbox.join()

    def send(self) -> None:
        if self._line.dismissed.is_set():
            raise Dismissed
        if self._error:
            raise self._error
        self._sent_s = time.monotonic()
        batch, self._parcel, self._transitions = (self._parcel, self._transitions), Parcel(), []
        if self._outbox:
            self._outbox.put(batch)
        else:
            self._carry(*batch)

    def _keep_carrying(self) -> None:
        assert self._outbox
        while True:
            batch = self._outbox.get()
            try:
                if not self._error:
                    self._carry(*batch)
            except Exception as error:
                self._error = error
            self._outbox.task_done()

    def _carry(self, parcel: Parcel, transitions: list[Transition]) -> None:
        if parcel.steps and (seen := parcel.steps[-1].glimpse) and seen.area is not None:
            seen.area = small(seen.area)
        parcel.load = self._agent.parcel(transitions) if transitions else None
        parcel.trial = self._trial.step if self._trial else None
        orders = self._line.exchange(parcel)
        if orders.briefing:
            self._agent.brief(orders.briefing)
            if self._real_time:
                self._agent.publish()
        if orders.trial is None:
            self._trial = None
        elif not self._trial or self._trial.step != orders.trial.step:
            import torch

            weights = {name: torch.tensor(array) for name, array in orders.trial.weights.items()}
            self._trial = Verdict(orders.trial.step, weights)
        self.lesson, self.stop.paused = orders.lesson, orders.paused


def work(
    settings: RunSettings,
    game: Game | None,
    source: int,
    line: Line,
    ledger: Ledger,
    agent_for: Callable[[Task, RunSettings], Agent] = build_agent,
) -> None:
    """Plays until it is dismissed, or its own `ledger` is spent. `settings` has its own seed."""
    # It stores nothing, and Windows would set aside the whole replay.
    least = {"replay_size": 200} if hasattr(settings.learner_settings(), "replay_size") else {}
    settings = settings.model_copy(
        update={"accelerator": "cpu", "learner": settings.learner | least}
    )
    with suppress(Dismissed), ExitStack() as stack:
        session = stack.enter_context(open_session(settings, game, line.terminal))
        if session.real_time:
            stack.enter_context(awake_computer())
            stack.enter_context(quick_switching())
        agent = agent_for(session.task, settings)
        courier = stack.enter_context(closing(Courier(agent, line, session.real_time)))
        session.stop.meanwhile = courier.send
        for step in coached(session, agent, courier, courier, ledger, source):
            courier.add(step)
