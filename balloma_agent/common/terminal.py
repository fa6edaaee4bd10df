"""What the commands print. Text is never read as markup, and --json keeps standard output clean."""

import json
import logging
import sys
from collections.abc import Mapping, Sequence
from typing import Any


class Terminal:
    """A `quiet` one is for a second copy of something that has already said it all, or for a
    program that asked for silence."""

    def __init__(self, as_json: bool = False, quiet: bool = False) -> None:
        self.as_json, self.quiet, self._warned = as_json, quiet, set[str]()

    def say(self, text: str) -> None:
        if not self.quiet:
            print(text, file=sys.stderr if self.as_json else sys.stdout, flush=True)

    def warn(self, text: str) -> None:
        if not self.quiet:
            print(f"Warning: {text}", file=sys.stderr, flush=True)

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.warn(text)

    def result(self, text: str, data: Mapping[str, Any]) -> None:
        if not self.quiet:
            print(json.dumps(data) if self.as_json else text, flush=True)

    def table(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """A column that no row fills is left out."""
        names = [name for name in rows[0] if any(row[name] not in (None, "") for row in rows)]
        lines = [names, *(["" if row[n] is None else str(row[n]) for n in names] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for cells in lines:
            self.say("  ".join(map(str.ljust, cells, widths)).rstrip())


class WarningHandler(logging.Handler):
    """Passes on what the packages below the command line log."""

    def __init__(self, terminal: Terminal) -> None:
        super().__init__()
        self._terminal = terminal

    def install(self) -> None:
        for package in ("calibration", "device_env"):
            logging.getLogger(package).handlers = [self]

    def emit(self, record: logging.LogRecord) -> None:
        self._terminal.warn(record.getMessage())
