"""Plays on every phone of a shelf: to train, or to compare the phones."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents.core import Actor, Agent, Task, Weights
from balloma_agent.common.signals import Stop
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.resolve import build_agent
from balloma_agent.config.settings import RunSettings
from balloma_agent.distributed.bundle import ProfileBundle
from balloma_agent.distributed.ray_transport import LEFT, open_transport
from balloma_agent.distributed.runner import RemoteRunner, own_settings
from balloma_agent.distributed.shelf import Phone, Shelf
from balloma_agent.distributed.worker import Channel, work
from balloma_agent.rollout.game_session import episode_line, game_task
from balloma_agent.rollout.loop import RunBudget, Step
from balloma_agent.runs.policies import load_policy
from balloma_agent.runs.stats import EpisodeStats, episode_result
from device_env.profiles.games import Game
from device_env.recovery.events import RESUMED, Event


@dataclass(frozen=True)
class _PlayJob:
    """A `Job`. With a `policy`, which is a file's ending and its bytes, nothing is learned."""

    settings: RunSettings
    bundle: ProfileBundle
    source: int
    budget: RunBudget
    policy: tuple[str, bytes] | None = None

    def __call__(self, line: Channel) -> None:
        with self.bundle.unpacked() as game:
            work(self.settings, game, self.source, line, self.budget, self._agent)

    def _agent(self, task: Task, settings: RunSettings) -> Agent:
        if self.policy is None:
            return build_agent(task, settings)
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, f"policy{self.policy[0]}")).write_bytes(self.policy[1])
            return _Finished(load_policy(file, task, settings)[0])


class _Finished(Agent):
    """It has learned all that it will."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor

    def actor(self, explore: bool, weights: Weights | None = None) -> Actor:
        return self._actor

    def pack(self, transitions: Any) -> None:
        return None


def _own(settings: RunSettings, phone: Phone, source: int, begun: int) -> RunSettings:
    return own_settings(settings, source, begun).model_copy(update={"device": phone.serial})


@contextmanager
def shelf_runner(
    shelf: Shelf, settings: RunSettings, game: Game, budget: RunBudget, terminal: Terminal
) -> Iterator[RemoteRunner]:
    """The team that trains. The game is opened only on a phone that has played it in this run."""

    def job_for(phone: Phone, source: int) -> _PlayJob:
        own = RunBudget(devices={phone.serial} if phone.name in budget.devices else set())
        bundle = ProfileBundle.of(game, phone)
        return _PlayJob(_own(settings, phone, source, budget.begun), bundle, source, own)

    with open_transport(
        shelf, job_for, terminal, patience_s=settings.care.patience_s or 0
    ) as transport:
        names = ", ".join(phone.name for phone in shelf.usable)
        yield RemoteRunner(game_task(settings, game), names, transport, shelf.real_time)


class Comparison:
    """`play` on a shelf, and its players' `Supervisor`. Each phone plays the episodes asked for."""

    lesson = None

    def __init__(self, shelf: Shelf, settings: RunSettings, game: Game, terminal: Terminal) -> None:
        self._shelf, self._settings, self._game, self._terminal = shelf, settings, game, terminal
        self.stats, self.stop = EpisodeStats(), Stop(lambda: False)
        self.device_stats = {name: EpisodeStats() for name in shelf.found}
        self.errors = {name: phone.fix for name, phone in shelf.found.items() if phone.fix}
        self.on_event: Callable[[Event, str], None] = lambda event, device: None
        self._faults: Counter[str] = Counter()

    def trial(self, worker: int) -> None:
        return None

    def hear(self, event: Event, device: str) -> None:
        self._faults[device] += event.kind != RESUMED
        if event.kind == LEFT:
            self.errors[device] = event.message
        self.on_event(event, device)

    def play(self, file: Path, actor: Actor, after: Callable[[Step], None]) -> None:
        s, game, policy = self._settings, self._game, (file.suffix, file.read_bytes())

        def job_for(phone: Phone, source: int) -> _PlayJob:
            own, bundle = _own(s, phone, source, 0), ProfileBundle.of(game, phone)
            return _PlayJob(own, bundle, source, s.budget(), policy)

        with open_transport(self._shelf, job_for, self._terminal, self._shelf.usable) as transport:
            runner = RemoteRunner(game_task(s, game), "", transport, self._shelf.real_time)
            self.stats.start()
            with (
                self.stop.catching(),
                closing(runner.steps(_Finished(actor), self, RunBudget())) as steps,
            ):
                for step in steps:
                    self.stats.add(step)
                    self.device_stats[step.device].add(step)
                    after(step)
                    if step.last:
                        line = f"{step.device}: {episode_line(game, step)}"
                        self._terminal.result(line, episode_result(step))
        self._sum_up()

    def _sum_up(self) -> None:
        results, rows = {}, []
        for name, stats in self.device_stats.items():
            model, summary = self._shelf.found[name].model, stats.summary()
            more = {"model": model, "faults": self._faults[name], "error": self.errors.get(name)}
            results[name] = summary | more
            rows.append({
                "Device": name, "Model": model, "Episodes": summary["episodes"],
                "Wins": summary["wins"], "Win rate": f"{summary['win_rate']:.0%}",
                "Mean return": f"{summary['mean_return']:.2f}",
                "Late steps": f"{stats.late_steps / max(stats.steps, 1):.1%}",
                "Faults": self._faults[name], "Error": self.errors.get(name, ""),
            })  # fmt: skip
        self._terminal.table(rows)
        totals = self.stats.summary() | {"devices": results}
        self._terminal.result(self.stats.sentence(interval=True), totals)
