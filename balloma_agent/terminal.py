"""What the commands print. Text is never read as markup, and --json keeps standard output clean."""

import json
import logging
import sys
from collections.abc import Mapping
from typing import Any


class Terminal:
    def __init__(self, as_json: bool = False) -> None:
        self.as_json = as_json

    def say(self, text: str) -> None:
        print(text, file=sys.stderr if self.as_json else sys.stdout, flush=True)

    def warn(self, text: str) -> None:
        print(f"Warning: {text}", file=sys.stderr, flush=True)

    def result(self, text: str, data: Mapping[str, Any]) -> None:
        print(json.dumps(data) if self.as_json else text, flush=True)


class WarningHandler(logging.Handler):
    """Prints what the packages below the command line log."""

    def emit(self, record: logging.LogRecord) -> None:
        Terminal().warn(record.getMessage())
