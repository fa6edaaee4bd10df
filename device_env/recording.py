"""Recordings: a folder with a video of the game area, and a row of CSV for each of its frames."""

import csv
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from device_env import files
from device_env.errors import InputError
from device_env.geometry import Size, size_of
from device_env.touches import Phase, Strokes, Touch
from device_env.vision.pixels import resized

RECORDING_VERSION = 1
HEADER_FILE, VIDEO_FILE, ROWS_FILE = "recording.yaml", "frames.mkv", "frames.csv"
TOUCHES_FILE = "touches.csv"
GESTURE_COLUMNS = ("vector_size", "angle", "speed", "tap_x", "tap_y", "tilt_right", "tilt_down")

_COLUMNS = ("episode", "time_s", "action", *GESTURE_COLUMNS)
_SHORT_SIDE_PX = 360
# Full-resolution colour, since the reader tells digits from their background by colour.
_PIXEL_FORMAT = "yuv444p"
_ENCODER = {"crf": "23", "preset": "veryfast", "g": "300", "bf": "0", "threads": "1"}


class Header(files.Model):
    game: str
    device: str
    actions: str
    continuous: bool
    rate_hz: float
    started_unix_s: float


@dataclass(frozen=True)
class Row:
    """One frame's time, and the action that led to it; an episode's first frame has none."""

    episode: int
    time_s: float
    action: Any
    gesture: dict[str, float]


class RecordingWriter:
    """Creates its folder with the first frame, so that a failed start leaves nothing behind."""

    def __init__(self, folder: Path, header: Header) -> None:
        self._folder, self._header = folder, header
        self._size: Size | None = None
        self.frames = 0

    def add(self, area: np.ndarray, row: Row) -> None:
        if self._size is None:
            self._size = self._open(size_of(area))
        picture = np.ascontiguousarray(resized(area, *self._size))
        frame = av.VideoFrame.from_ndarray(picture, "bgr24")
        frame.pts = self.frames
        self._container.mux(self._stream.encode(frame))
        action = "" if row.action is None else json.dumps(np.asarray(row.action).tolist())
        self._rows.writerow(
            {"episode": row.episode, "time_s": f"{row.time_s:.6f}", "action": action, **row.gesture}
        )
        self._file.flush()
        self.frames += 1

    def add_touches(self, touches: Sequence[Touch]) -> None:
        """A person's own, which become actions only when the recording is used."""
        path = self._folder / TOUCHES_FILE
        if touches and self._size:
            head = "" if path.exists() else "time_s,phase,x,y\n"
            lines = (f"{t.time_s:.4f},{t.phase},{t.at[0]:.4f},{t.at[1]:.4f}\n" for t in touches)
            with path.open("a", encoding="utf-8") as file:
                file.write(head + "".join(lines))

    def close(self) -> None:
        if self._size is not None and not self._file.closed:
            self._container.mux(self._stream.encode())
            self._container.close()
            self._file.close()

    def _open(self, area: Size) -> Size:
        zoom = min(1.0, _SHORT_SIDE_PX / min(area))
        size = round(area[0] * zoom / 2) * 2, round(area[1] * zoom / 2) * 2
        files.write_versioned(
            self._folder / HEADER_FILE, RECORDING_VERSION, self._header.model_dump()
        )
        self._container = av.open(str((self._folder / VIDEO_FILE).resolve()), "w")
        rate = Fraction(self._header.rate_hz).limit_denominator(1000)
        self._stream = self._container.add_stream("libx264", rate, _ENCODER)
        self._stream.width, self._stream.height = size
        self._stream.pix_fmt = _PIXEL_FORMAT
        self._file = (self._folder / ROWS_FILE).open("w", newline="", encoding="utf-8")
        self._rows = csv.DictWriter(self._file, _COLUMNS)
        self._rows.writeheader()
        return size


def read_header(folder: Path) -> Header:
    path = folder / HEADER_FILE
    return files.validate(Header, files.read_versioned(path, RECORDING_VERSION), path)


def read_rows(folder: Path) -> Iterator[Row]:
    path = folder / ROWS_FILE
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = csv.DictReader(file)
            for row in rows:
                if None in row.values() and not file.readline():
                    return  # the last line of a recording that was cut off
                action = json.loads(row["action"]) if row["action"] else None
                gesture = {name: float(row[name]) for name in GESTURE_COLUMNS if row[name]}
                yield Row(int(row["episode"]), float(row["time_s"]), action, gesture)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Copy the whole folder.") from error
    except (ValueError, KeyError, TypeError, csv.Error) as error:
        raise InputError(
            f"{path}, line {rows.reader.line_num}, is not as it was recorded. Restore the file; a "
            "spreadsheet may have rewritten it."
        ) from error


def read_touches(folder: Path) -> Strokes | None:
    if not (path := folder / TOUCHES_FILE).is_file():
        return None
    strokes, text = Strokes(), files.read_text(path)
    for number, line in enumerate(text.splitlines(keepends=True)[1:], 2):
        if line.endswith("\n") and line.strip():  # the last may have been cut off
            cells = dict(zip(("time_s", "phase", "x", "y"), line.strip().split(","), strict=False))
            row = files.validate(_TouchRow, cells, f"{path}, line {number}")
            strokes.add(Touch(row.time_s, row.phase, (row.x, row.y)))
    return strokes


class _TouchRow(files.Model):
    time_s: float
    phase: Phase
    x: float
    y: float
