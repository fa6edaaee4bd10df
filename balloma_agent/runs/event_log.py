"""events.csv: a row and a picture for each thing that broke play, and for its return."""

import csv
from pathlib import Path

import numpy as np

from device_env.common import files, tables
from device_env.common.csv_log import CsvLog, from_text
from device_env.common.pictures import jpeg
from device_env.common.pixels import zoomed
from device_env.recovery.events import Event

EVENTS_FILE, PICTURES = "events.csv", "events"
_COLUMNS = ("timestamp", "device", "kind", "episode", "steps", "message", "picture")
_LONG_SIDE_PX = 640


def picture_bytes(screen: np.ndarray) -> bytes:
    return jpeg(zoomed(screen, _LONG_SIDE_PX / max(screen.shape)), 75)


def read_events(folder: Path) -> list[dict[str, str]]:
    path = folder / EVENTS_FILE
    try:
        names, rows = tables.read_table(path, set(_COLUMNS)) if path.is_file() else ([], [])
    except csv.Error:
        return []
    events = (dict(zip(map(str.lower, names), row, strict=False)) for _, row in rows)
    whole = (event for event in events if event.keys() >= set(_COLUMNS))
    return [{name: from_text(event[name]) for name in _COLUMNS} for event in whole]


class EventLog:
    """Its files are made with the first event."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._log: CsvLog | None = None
        self._count = len(read_events(folder))

    def add(self, event: Event, device: str, episode: int, steps: int) -> None:
        """`episode` and `steps` are the run's counts so far."""
        self._log = self._log or CsvLog(self._folder / EVENTS_FILE, _COLUMNS)
        self._count += 1
        name = None
        if event.picture is not None:
            name = f"{PICTURES}/{self._count:05d}-{event.kind}.jpg"
            files.write_atomically(self._folder / name, picture_bytes(event.picture))
        row = round(event.unix_s, 3), device, event.kind, episode, steps, event.message, name
        self._log.add(dict(zip(_COLUMNS, row, strict=True)))

    def close(self) -> None:
        if self._log:
            self._log.close()
