"""A worker in another process than the learner's: it sends batches up, and gets updates back."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from agents.core import Agent, Task, Transition
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.loggers.clips import Clips
from balloma_agent.rollout.actors import Collector
from balloma_agent.rollout.background import quick_switching
from balloma_agent.rollout.build import build_agent, open_session
from balloma_agent.rollout.evaluation import EvaluationResult
from balloma_agent.rollout.loop import run_episodes
from balloma_agent.rollout.step import RunBudget, Step
from balloma_agent.rollout.supervisor import Supervisor
from balloma_agent.runs.resources import awake_computer
from device_env.profiles.games import Game
from device_env.recording.clip import small
from device_env.recovery.events import Event

_MOST_BATCHES = 8  # that wait to go up; a learner that falls further behind holds the worker up
_LONGEST_WAIT_S = 4


@dataclass
class Batch:
    """`payload` is from the agent's `pack`. `trial` is the one whose weights the sender has."""

    steps: list[Step] = field(default_factory=list)
    payload: Any = None
    trial: int | None = None
    events: list[Event] = field(default_factory=list)


@dataclass
class Update:
    """The weights of a `trial` are arrays. They and `actor_state` are left out if it has them."""

    actor_state: dict[str, Any] | None
    trial: EvaluationResult | None = None
    lesson: int | None = None
    paused: bool = False


class WorkerStopped(Exception):
    """The run is over."""


class Channel(Protocol):
    """A worker's way to its learner."""

    terminal: Terminal
    stopped: threading.Event

    def exchange(self, batch: Batch) -> Update:
        """Waits for the answer, or raises `WorkerStopped`."""


class WorkerClient(Supervisor):
    """A remote worker's supervisor. It sends the learner what its `collector` is shown.

    A worker that keeps real time cannot wait for the answer, so a thread does that for it.
    """

    def __init__(self, agent: Agent, channel: Channel, real_time: bool) -> None:
        self._agent, self._channel = agent, channel
        self.collector = Collector()
        self._batch, self._clips = Batch(), Clips()
        self._trial: EvaluationResult | None = None
        super().__init__(on_event=self._send_event)
        self.stop.on_poll = self.send
        self._error: Exception | None = None
        self._outbox: queue.Queue[tuple[Batch, list[Transition]]] | None = None
        self._real_time = real_time
        self._exchange(Batch(), [])
        self._sent_s = time.monotonic()
        if real_time:
            self._outbox = queue.Queue(_MOST_BATCHES)
            threading.Thread(target=self._keep_sending, name="worker client", daemon=True).start()

    def trial(self, source: int) -> EvaluationResult | None:
        return self._trial

    def _send_event(self, event: Event, device: str) -> None:
        self._batch.events.append(event)
        self.send()

    def add(self, step: Step) -> None:
        if not self._clips.names_for(step):
            step = replace(step, clip=None)
        if self._batch.steps:  # only the newest is of use
            self._batch.steps[-1] = replace(self._batch.steps[-1], view=None)
        self._batch.steps.append(step)
        full = len(self._batch.steps) >= self._agent.steps_per_batch
        slow = time.monotonic() - self._sent_s > _LONGEST_WAIT_S
        if step.last or full or slow or self._channel.stopped.is_set():
            self.send()

    def close(self) -> None:
        """Waits until all has gone up."""
        self.send()
        if self._outbox:
            self._outbox.join()

    def send(self) -> None:
        if self._channel.stopped.is_set():
            raise WorkerStopped
        if self._error:
            raise self._error
        self._sent_s = time.monotonic()
        batch, self._batch = (self._batch, self.collector.take()), Batch()
        if self._outbox:
            self._outbox.put(batch)
        else:
            self._exchange(*batch)

    def _keep_sending(self) -> None:
        assert self._outbox
        while True:
            batch = self._outbox.get()
            try:
                if not self._error:
                    self._exchange(*batch)
            except Exception as error:
                self._error = error
            self._outbox.task_done()

    def _exchange(self, batch: Batch, transitions: list[Transition]) -> None:
        if batch.steps and (seen := batch.steps[-1].view) and seen.area is not None:
            batch.steps[-1] = replace(batch.steps[-1], view=replace(seen, area=small(seen.area)))
        batch.payload = self._agent.pack(transitions) if transitions else None
        batch.trial = self._trial.step if self._trial else None
        update = self._channel.exchange(batch)
        if update.actor_state:
            self._agent.load_actor_state(update.actor_state)
            if self._real_time:
                self._agent.publish()
        if update.trial is None:
            self._trial = None
        elif not self._trial or self._trial.step != update.trial.step:
            import torch

            weights = {name: torch.tensor(array) for name, array in update.trial.weights.items()}
            self._trial = EvaluationResult(update.trial.step, weights)
        self.lesson, self.stop.paused = update.lesson, update.paused


def work(
    settings: RunSettings,
    game: Game | None,
    source: int,
    channel: Channel,
    budget: RunBudget,
    agent_for: Callable[[Task, RunSettings], Agent] = build_agent,
) -> None:
    """Plays until it is stopped, or its own `budget` is spent. `settings` has its own seed."""
    # It stores nothing, and Windows would set aside the whole replay.
    least = {"replay_size": 200} if hasattr(settings.learner_settings(), "replay_size") else {}
    learner = settings.learner | least
    settings = settings.model_copy(update={"accelerator": "cpu", "learner": learner})
    with suppress(WorkerStopped), ExitStack() as stack:
        session = stack.enter_context(open_session(settings, game, channel.terminal))
        if session.real_time:
            stack.enter_context(awake_computer())
            stack.enter_context(quick_switching())
        agent = agent_for(session.task, settings)
        client = stack.enter_context(closing(WorkerClient(agent, channel, session.real_time)))
        actor = client.actor(agent, source)
        for step in run_episodes(session, actor, budget, client, client.collector, source):
            client.add(step)
