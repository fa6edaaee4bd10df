"""Says which control the demonstrations that are kept with a profile were made for."""

from pathlib import Path

from device_env.controls.gestures import Hold, Press, Swipe, Tap
from device_env.controls.registry import Control
from device_env.profiles.games import Game
from device_env.recording.storage import read_header

_KEYS_FILE = "keys.json"


def note_keys(folder: Path, control: Control) -> None:
    """Keys are kept as the numbers of their actions, which suit only this very control."""
    (folder / _KEYS_FILE).write_text(control.model_dump_json(), encoding="utf-8")


def fit(folder: Path, game: Game, actions: str, rate_hz: float) -> bool:
    """Whether a run with that control and rate can learn from them."""
    header, control, keys = read_header(folder), game.profile.actions[actions], folder / _KEYS_FILE
    if keys.is_file():
        same = keys.read_bytes() == control.model_dump_json().encode()
    else:
        same = header.actions == actions and control.needs in (Swipe, Tap, Press, Hold)
    return same and header.suits(rate_hz)
