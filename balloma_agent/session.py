"""One stretch of play on one device: opens it, tells the user about it, and runs the loop."""

import gc
import secrets
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import gymnasium
import numpy as np

from agents.core import Actor, Agent, Learner, Task, UnfitTask
from agents.registry import AGENTS
from balloma_agent.loop import Budget, Step, play_steps
from balloma_agent.settings import RunSettings
from balloma_agent.signals import on_stop
from balloma_agent.tally import Tally, episode_result
from balloma_agent.terminal import Terminal
from calibration.gaps import gaps
from calibration.guide import Unattended
from calibration.meeting import Meetings
from device_env import connect, make
from device_env.control import HURRY_S
from device_env.errors import InputError
from device_env.games import Game
from device_env.recording import Header, RecordingWriter
from device_env.replay_env import ReplayEnv

_RATE_CHECK_STEPS = 10


def settle(
    settings: RunSettings, terminal: Terminal, changes: Mapping[str, Any] | None = None
) -> tuple[RunSettings, Game]:
    """Chooses the device, the game and the seed. Its notice is the first line printed."""
    choice = connect.choose_device(settings.device)
    if choice.notice:
        terminal.say(choice.notice)
    seed = secrets.randbelow(2**31) if settings.seed is None else settings.seed
    return make.resolve(settings.model_copy(update={"device": choice.name, "seed": seed}), changes)


class Session:
    """`settings` and `game` come from `settle`."""

    def __init__(self, settings: RunSettings, game: Game, terminal: Terminal) -> None:
        self.settings, self.game, self._terminal = settings, game, terminal
        self.env = make.open_env(settings, game)
        self.device = self.env.player.device
        self.tally = Tally()
        self.interrupted = self.stopping = False  # by Ctrl-C; by a button
        if not isinstance(self.env, ReplayEnv):
            self.env.player.meet = Meetings(self.env.player, Unattended(terminal.say)).meet
        for gap in gaps(
            game, self.env.player.eyes.reader, menus=not isinstance(self.env, ReplayEnv)
        ):
            terminal.warn(gap)
        control = self.env.actions.control
        if control.kind == "swipe" and not isinstance(self.env, ReplayEnv):
            longest_ms = (
                control.duration_range_ms[1] if settings.continuous else control.duration_ms
            )
            if longest_ms / 1000 > 1 / self.env.rate_hz + HURRY_S:
                terminal.warn(
                    f"A swipe of {longest_ms} ms outlasts a step, so the next ones are dropped. "
                    "Lower --rate, or shorten the swipe in the profile."
                )
        if game.profile.app and (app := self.device.foreground_app()) not in (
            None,
            game.profile.app,
        ):
            terminal.warn(
                f"{self.device.name} shows {app}, not {game.profile.app}. Open the game; nothing "
                "is touched until one of its screens is seen."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.env.close()

    def build_agent(self) -> Agent:
        from agents.networks import accelerator, tune_process

        tune_process()
        space, settings = self.env.observation_space, self.settings
        assert isinstance(space, gymnasium.spaces.Box) and settings.seed is not None
        view = self.env.observer.settings
        task = Task(space, self.env.action_space, view.frames, stripes=3 * view.actions)
        learner = settings.learner_settings()
        try:
            return AGENTS[settings.agent].build(
                task, learner, settings.seed, accelerator(settings.accelerator)
            )
        except UnfitTask as error:
            raise InputError(str(error)) from error
        except MemoryError as error:
            raise InputError(
                "The replay buffer does not fit in memory. Use --set learner.replay_size=N."
            ) from error

    def record_to(self, folder: Path) -> RecordingWriter:
        header = Header.model_validate(
            self.settings.model_dump(include={"game", "device", "actions", "continuous"})
            | {"rate_hz": self.env.rate_hz, "started_unix_s": self.device.clock.started_unix_s}
        )
        self.env.recorder = RecordingWriter(folder, header)
        return self.env.recorder

    def replays_other_actions(self) -> bool:
        """Whether this replays frames whose actions are unknown, or are not this agent's."""
        return isinstance(self.env, ReplayEnv) and not self.env.knows_actions

    def steps(self, actor: Actor, learner: Learner | None = None) -> Generator[Step, None, None]:
        """Plays until the settings' budget is spent, or until Ctrl-C, which ends the step first."""
        s = self.settings
        budget = Budget(s.episodes, s.steps, s.minutes)
        if self.device.real_time:
            actor.act(np.zeros(self.env.observer.space.shape, np.uint8))  # a first call is slow
            gc.freeze()  # a full collection would walk all of torch, and make a step late
        self.tally.start()
        rate_checked = False
        with self._catching_ctrl_c():
            for step in play_steps(self.env, self.device.clock, actor, learner, budget, s.seed):
                self.tally.add(step)
                if not rate_checked and self.tally.steps >= _RATE_CHECK_STEPS and step.index:
                    rate_checked = True
                    self._check_rate((step.index + 1) / max(step.info["elapsed_s"], 1e-6))
                yield step
                if self.interrupted or self.stopping:
                    return
        if isinstance(self.env, ReplayEnv) and not self.tally.steps:
            self._terminal.warn(
                f"No play of '{self.game.name}' was seen in these frames. Check --game."
            )

    def play_and_report(self, actor: Actor, after: Callable[[Step], None] | None = None) -> None:
        """Plays without learning, and prints a line for each episode and then a summary."""
        line = "Episode {episode}: {outcome} after {elapsed_s:.1f} s, "
        line += "return {return:.2f}, score {score:.2f}"
        for step in self.steps(actor):
            if after:
                after(step)
            if step.last:
                result = episode_result(step)
                values = "".join(
                    f", {k} {v:g}"
                    for k, v in result["values"].items()
                    if k in self.game.profile.reward.numbers
                )
                self._terminal.result(line.format(**result) + values, result)
        self._terminal.result(self.tally.sentence(interval=True), self.tally.summary())

    def _check_rate(self, measured_hz: float) -> None:
        if measured_hz < 0.8 * self.env.rate_hz and not isinstance(self.env, ReplayEnv):
            self._terminal.warn(
                f"{self.device.name} makes {measured_hz:.1f} steps/s, not the "
                f"{self.env.rate_hz:g} asked for. Lower --rate, or run calibrate to find "
                "its fastest ways to capture and touch."
            )

    @contextmanager
    def _catching_ctrl_c(self) -> Iterator[None]:
        def interrupt(*_: object) -> None:
            again, self.interrupted = self.interrupted, True
            if again or self.env.resetting:  # a reset can wait long, and has nothing to finish
                raise KeyboardInterrupt

        try:
            with on_stop(interrupt):
                yield
        except KeyboardInterrupt:
            self.interrupted = True
