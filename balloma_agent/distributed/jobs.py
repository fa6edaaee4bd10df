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
from balloma_agent.distributed.bundle import Luggage
from balloma_agent.distributed.ray_transport import LEFT, open_docks
from balloma_agent.distributed.runner import Crew, own_settings
from balloma_agent.distributed.shelf import Phone, Shelf
from balloma_agent.distributed.worker import Line, work
from balloma_agent.rollout.game_session import episode_line, game_task
from balloma_agent.rollout.loop import Ledger, Step
from balloma_agent.runs.policies import load_policy
from balloma_agent.runs.stats import Tally, episode_result
from device_env.profiles.games import Game
from device_env.recovery.events import RESUMED, Event


@dataclass(frozen=True)
class _Shift:
    """A `Job`. With a `policy`, which is a file's ending and its bytes, nothing is learned."""

    settings: RunSettings
    luggage: Luggage
    source: int
    ledger: Ledger
    policy: tuple[str, bytes] | None = None

    def __call__(self, line: Line) -> None:
        with self.luggage.unpacked() as game:
            work(self.settings, game, self.source, line, self.ledger, self._agent)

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

    def parcel(self, transitions: Any) -> None:
        return None


def _own(settings: RunSettings, phone: Phone, source: int, begun: int) -> RunSettings:
    return own_settings(settings, source, begun).model_copy(update={"device": phone.serial})


@contextmanager
def shelf_crew(
    shelf: Shelf, settings: RunSettings, game: Game, ledger: Ledger, terminal: Terminal
) -> Iterator[Crew]:
    """The team that trains. The game is opened only on a phone that has played it in this run."""

    def job_for(phone: Phone, source: int) -> _Shift:
        own = Ledger(devices={phone.serial} if phone.name in ledger.devices else set())
        luggage = Luggage.of(game, phone)
        return _Shift(_own(settings, phone, source, ledger.begun), luggage, source, own)

    with open_docks(shelf, job_for, terminal, patience_s=settings.care.patience_s or 0) as docks:
        names = ", ".join(phone.name for phone in shelf.usable)
        yield Crew(game_task(settings, game), names, docks, shelf.real_time)


class Comparison:
    """`play` on a shelf, and its players' `Coach`. Each phone plays the episodes asked for."""

    lesson = None

    def __init__(self, shelf: Shelf, settings: RunSettings, game: Game, terminal: Terminal) -> None:
        self._shelf, self._settings, self._game, self._terminal = shelf, settings, game, terminal
        self.tally, self.stop = Tally(), Stop(lambda: False)
        self.tallies = {name: Tally() for name in shelf.found}
        self.errors = {name: phone.fix for name, phone in shelf.found.items() if phone.fix}
        self.on_event: Callable[[Event, str], None] = lambda event, device: None
        self._faults: Counter[str] = Counter()

    def trial(self, player: int) -> None:
        return None

    def hear(self, event: Event, device: str) -> None:
        self._faults[device] += event.kind != RESUMED
        if event.kind == LEFT:
            self.errors[device] = event.message
        self.on_event(event, device)

    def play(self, file: Path, actor: Actor, after: Callable[[Step], None]) -> None:
        s, game, policy = self._settings, self._game, (file.suffix, file.read_bytes())

        def job_for(phone: Phone, source: int) -> _Shift:
            own, luggage = _own(s, phone, source, 0), Luggage.of(game, phone)
            return _Shift(own, luggage, source, s.ledger(), policy)

        with open_docks(self._shelf, job_for, self._terminal, self._shelf.usable) as docks:
            crew = Crew(game_task(s, game), "", docks, self._shelf.real_time)
            self.tally.start()
            with (
                self.stop.catching(),
                closing(crew.steps(_Finished(actor), self, Ledger())) as steps,
            ):
                for step in steps:
                    self.tally.add(step)
                    self.tallies[step.device].add(step)
                    after(step)
                    if step.last:
                        line = f"{step.device}: {episode_line(game, step)}"
                        self._terminal.result(line, episode_result(step))
        self._sum_up()

    def _sum_up(self) -> None:
        results, rows = {}, []
        for name, tally in self.tallies.items():
            model, summary = self._shelf.found[name].model, tally.summary()
            more = {"model": model, "faults": self._faults[name], "error": self.errors.get(name)}
            results[name] = summary | more
            rows.append({
                "Device": name, "Model": model, "Episodes": summary["episodes"],
                "Wins": summary["wins"], "Win rate": f"{summary['win_rate']:.0%}",
                "Mean return": f"{summary['mean_return']:.2f}",
                "Late steps": f"{tally.late_steps / max(tally.steps, 1):.1%}",
                "Faults": self._faults[name], "Error": self.errors.get(name, ""),
            })  # fmt: skip
        self._terminal.table(rows)
        totals = self.tally.summary() | {"devices": results}
        self._terminal.result(self.tally.sentence(interval=True), totals)
