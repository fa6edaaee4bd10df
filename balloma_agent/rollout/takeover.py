"""Lets a person take over from the agent, on the phone's own screen or in the live view."""

import time
from contextlib import suppress
from typing import Any

from agents.core import Help
from device_env.backends.base import TouchSource
from device_env.common.errors import DeviceError
from device_env.controls.person import PersonInput
from device_env.env import GameEnv

_HANDS_BACK_S = 3


class Takeover:
    """The person has the game from their first touch until they have rested for a while.

    `page` is the live view's input, timed by `time.monotonic`. A window's own input is left out,
    since the agent's would be among it.
    """

    def __init__(self, env: GameEnv, page: PersonInput) -> None:
        self._env, self._device = env, env.navigator.device
        self._page, self._finger = page, PersonInput(live=False)
        self._source: TouchSource | None = None
        self._listen_s, self._acted_s, self._watching = 0.0, time.monotonic(), False
        self.help = Help.NONE
        env.watched_action = self._finger_action

    def close(self) -> None:
        source, self._source = self._source, None
        if source:
            source.close()

    def begin_episode(self) -> None:
        """A phone that has been unplugged is listened to afresh, but not at every episode."""
        device, self._watching = self._device, False
        readable = device.touchscreen and not device.capabilities.needs_focus
        if readable and not self._source and device.clock.now() >= self._listen_s:
            assert device.touchscreen
            self._listen_s = device.clock.now() + 60
            with suppress(DeviceError):
                self._source = device.touchscreen()

    def action(self) -> Any:
        """Sets `help`. For a finger on the phone the action is None, and is known afterwards."""
        env, was_watching, since_s = self._env, self._watching, self._acted_s
        self._read_finger()
        self._watching = self._finger.idle_s(self._device.clock.now()) < _HANDS_BACK_S
        on_page = self._page.idle_s(time.monotonic()) < _HANDS_BACK_S
        if on_page and not self._device.real_time:
            time.sleep(max(0, since_s + 1 / env.rate_hz - time.monotonic()))
        self._acted_s, self.help = time.monotonic(), Help.NONE
        if self._watching:
            self.help = Help.RESTED
            if (release := env.actions.control.release) and not was_watching:
                env.recovery.send(release, env.snapshot)
        elif on_page:
            return self._made(self._page, since_s, self._acted_s)
        return None

    def _finger_action(self, since_s: float, until_s: float) -> Any:
        self._read_finger()
        return self._made(self._finger, since_s, until_s) if self._watching else None

    def _made(self, person: PersonInput, since_s: float, until_s: float) -> Any:
        touched = person.idle_s(until_s) < until_s - since_s
        self.help = Help.ACTED if touched else Help.RESTED
        return person.action(
            self._env.actions, self._env.snapshot.viewport.area.size, since_s, until_s
        )

    def _read_finger(self) -> None:
        try:
            for touch in self._source.touches(self._env.snapshot.viewport) if self._source else ():
                self._finger.add(touch)
        except DeviceError:  # the environment sees to a phone that has gone
            self._finger = PersonInput(live=False)
            self.close()
