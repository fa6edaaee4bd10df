"""What calibration found out about one game on one phone."""

import hashlib
import re
from pathlib import Path
from typing import Literal

from device_env.common import files, schema
from device_env.common.geometry import Rect, Share, Size
from device_env.profiles.games import Game

FIT_VERSION = 1

# In the order that they are fallen back through.
CaptureMethod = Literal["scrcpy", "minicap", "screenrecord", "screencap-raw", "screencap-png"]
ControlMethod = Literal["scrcpy", "input"]


class Fit(schema.Model):
    """`area` is the game area's left, top, right and bottom, as shares of the screen."""

    device: str
    screen: Size
    area: tuple[Share, Share, Share, Share]
    capture: CaptureMethod | None = None
    control: ControlMethod | None = None
    touch_to_screen_ms: float | None = None
    touch_confirmed: bool = False

    def area_in(self, frame: Size) -> Rect | None:
        """The game area in a frame of this screen at any scale; None for another shape."""
        if abs(frame[0] / frame[1] - self.screen[0] / self.screen[1]) > 0.03:
            return None
        rect = Rect(*(round(share * frame[i % 2]) for i, share in enumerate(self.area)))
        return rect if min(rect.size) > 0 else None


def fit_path(game: Game, device: str) -> Path:
    """A serial can hold anything; the digest keeps two that look alike as file names apart."""
    stem = re.sub(r"[^A-Za-z0-9-]", "_", device)[:60]
    if stem != device:
        stem += "-" + hashlib.sha256(device.encode()).hexdigest()[:6]
    return game.local / "phones" / f"{stem}.yaml"


def load_fit(game: Game, device: str) -> Fit | None:
    path = fit_path(game, device)
    if not path.is_file():
        return None
    return schema.validate(Fit, files.read_versioned(path, FIT_VERSION), path)


def save_fit(game: Game, fit: Fit) -> Path:
    path = fit_path(game, fit.device)
    files.write_versioned(path, FIT_VERSION, fit.model_dump(mode="json"))
    return path
