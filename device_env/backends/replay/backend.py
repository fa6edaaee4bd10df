"""A recording, a video or a folder of screenshots."""

from pathlib import Path, PureWindowsPath
from typing import Any

from device_env.backends.base import Backend, Capabilities, Device
from device_env.backends.replay.sequence import FrameSequence
from device_env.common.errors import InputError
from device_env.profiles.games import Game, game_names
from device_env.recording import footage, storage

_NO_LIMIT_S = 1e9


def replay_settings(path: Path) -> dict[str, Any]:
    """The settings that play stored frames. Their episodes end where they ended."""
    return {"device": f"replay:{path}", "seconds": _NO_LIMIT_S}


def recorded_game(path: Path) -> str | None:
    """Only by its name: a recording may not send us to a folder elsewhere."""
    if not footage.is_recording(path):
        return None
    name = PureWindowsPath(storage.read_header(path).game).name
    if name not in game_names():
        raise InputError(
            f"{path} is of a game '{name}', unknown here. Give its folder with --game."
        )
    return name


class ReplayBackend(Backend):
    capabilities = Capabilities(real_time=False, live=False)

    @property
    def footage(self) -> Path:
        return Path(self.address).expanduser()

    def check(self) -> None:
        if not self.address:
            raise InputError("'replay:' needs a path after it: a recording, a video or a folder.")

    def default_game(self) -> str | None:
        return recorded_game(self.footage)

    def can_tilt(self) -> bool:
        return True

    def open(self, game: Game) -> Device:
        assert self.settings.rate
        frames = FrameSequence(self.footage, self.settings.rate)
        return Device(f"replay:{self.footage}", self.capabilities, frames.clock, frames, frames)
