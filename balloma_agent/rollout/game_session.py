"""Play of a game on a screen: opens the device, and tells the user what is amiss with it."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agents.core import Actor, Learner, Task
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.curriculum import Lesson
from balloma_agent.config.settings import RunSettings
from balloma_agent.loggers import clips
from balloma_agent.rollout.loop import RunBudget, Step, TimeIsUp
from balloma_agent.rollout.session import Session
from calibration.check.gaps import gaps
from calibration.sources.prompter import Unattended
from calibration.sources.screen_learner import ScreenLearner
from device_env import make
from device_env.backends.controller import HURRY_S
from device_env.controls.actions import ActionMap, at_an_edge
from device_env.env import GameEnv
from device_env.observation import Observer
from device_env.profiles.games import Game
from device_env.recording.storage import Header, RecordingWriter
from device_env.replay_env import ReplayEnv

_RATE_CHECK_STEPS = 10


def game_task(settings: RunSettings, game: Game) -> Task:
    """It is the same on every phone."""
    assert settings.actions and settings.observation
    view = game.profile.observations[settings.observation]
    actions = ActionMap(game.profile.actions[settings.actions], settings.continuous)
    return Task(Observer(view).space, actions.space, view.frames, stripes=3 * view.actions)


def episode_line(game: Game, last: Step) -> str:
    info, paid = last.info, game.profile.reward.numbers
    values = "".join(f", {k} {v:g}" for k, v in info["known"].items() if k in paid)
    return (
        f"Episode {last.episode}: {info['outcome']} after {info['elapsed_s']:.1f} s, "
        f"return {last.episode_return:.2f}, score {info['score']:.2f}{values}"
    )


class GameSession(Session):
    """`settings` and `game` come from `settle_game`."""

    env: GameEnv

    def __init__(self, settings: RunSettings, game: Game, terminal: Terminal) -> None:
        super().__init__(settings, terminal)
        self.game, self.task = game, game_task(settings, game)
        self.env = make.open_env(settings, game)
        self.device = device = self.env.navigator.device
        self.name, self.clock, self.real_time = device.name, device.clock, device.real_time
        self.env.recovery.on_event = lambda event: self.on_event(event)
        self.step_s = 1 / self.env.rate_hz
        self.teaches = not isinstance(self.env, ReplayEnv) or self.env.knows_actions
        if not isinstance(self.env, ReplayEnv):
            self.env.navigator.learn_unknown = ScreenLearner(
                self.env.navigator, Unattended(terminal.say)
            ).learn_unknown
        for gap in gaps(
            game, self.env.navigator.perception.reader, menus=not isinstance(self.env, ReplayEnv)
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

    def teach(self, lesson: Lesson) -> None:
        self.env.seconds = lesson.seconds or self.settings.seconds
        self.env.reward = self.game.draft({"reward": lesson.reward}).profile.reward
        if self.device.set_level:
            self.device.set_level(lesson.level or self.settings.virtual.level)

    def record_to(self, folder: Path) -> RecordingWriter:
        header = Header.model_validate(
            self.settings.model_dump(include={"game", "device", "actions", "continuous"})
            | {"rate_hz": self.env.rate_hz, "started_unix_s": self.device.clock.started_unix_s}
        )
        self.env.recorder = RecordingWriter(folder, header)
        return self.env.recorder

    def steps(
        self, actor: Actor, learner: Learner | None, budget: RunBudget, source: int = 0
    ) -> Iterator[Step]:
        count, rate_checked, started_s = 0, False, self.clock.now()

        def on_wait() -> None:
            self.stop.rest()
            budget.elapsed_s = max(budget.elapsed_s, self.clock.now() - started_s)
            if budget.spent:
                raise TimeIsUp

        frames: deque[np.ndarray] = deque(maxlen=clips.MOST_FRAMES)
        self.env.recovery.on_wait = on_wait
        self.env.episodes = self.env.episodes or budget.begun  # as a recording numbers them
        self.env.recovery.trusted |= self.name in budget.devices
        for count, step in enumerate(super().steps(actor, learner, budget, source), 1):
            if not step.index and count == 1:
                self._check_edges()
            if not rate_checked and count >= _RATE_CHECK_STEPS and step.index:
                rate_checked = True
                self._check_rate((step.index + 1) / max(step.info["elapsed_s"], 1e-6))
            area = self.env.snapshot.area
            if not step.index:
                frames.clear()
            frames.append(clips.small(area))
            step.clip = clips.Clip(list(frames), self.env.rate_hz) if step.last else None
            if seen := step.view:
                seen.area, seen.values = area, step.info["values"]
                seen.gesture = None if step.last else self.env.gesture
            yield step
        if isinstance(self.env, ReplayEnv) and not count:
            self.terminal.warn(
                f"No play of '{self.game.name}' was seen in these frames. Check --game."
            )

    def episode_line(self, last: Step) -> str:
        return episode_line(self.game, last)

    def _check_edges(self) -> None:
        viewport, actions = self.env.snapshot.viewport, self.env.actions
        gestures = (
            actions.control.discrete(i, viewport.area.size)
            for i in range(actions.control.sizes()[0])
        )
        if self.device.system and any(g and at_an_edge(g, viewport) for g in gestures):
            self.terminal.warn(
                "Some touches would begin at the screen's edge, where Android has gestures of its "
                "own, and are not made. Move the control inwards in the profile."
            )

    def _check_rate(self, measured_hz: float) -> None:
        if measured_hz < 0.8 * self.env.rate_hz and not isinstance(self.env, ReplayEnv):
            self.terminal.warn(
                f"{self.device.name} makes {measured_hz:.1f} steps/s, not the "
                f"{self.env.rate_hz:g} asked for. Lower --rate, or run calibrate to find "
                "its fastest ways to capture and touch."
            )
