"""What the commands print. Text is never read as markup, and --json keeps standard output clean."""

import json
import logging
import sys
from collections.abc import Mapping
from typing import Any


class Terminal:
    """A `quiet` one is for a second copy of something that has already said it all."""

    def __init__(self, as_json: bool = False, quiet: bool = False) -> None:
        self.as_json, self._quiet = as_json, quiet

    def say(self, text: str) -> None:
        if not self._quiet:
            print(text, file=sys.stderr if self.as_json else sys.stdout, flush=True)

    def warn(self, text: str) -> None:
        if not self._quiet:
            print(f"Warning: {text}", file=sys.stderr, flush=True)

    def result(self, text: str, data: Mapping[str, Any]) -> None:
        print(json.dumps(data) if self.as_json else text, flush=True)


class WarningHandler(logging.Handler):
    """Prints what the packages below the command line log."""

    def emit(self, record: logging.LogRecord) -> None:
        Terminal().warn(record.getMessage())
