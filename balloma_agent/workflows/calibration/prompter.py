"""Calibration's questions, asked in the terminal."""

from collections.abc import Sequence

import numpy as np

from balloma_agent.common.terminal import Terminal
from device_env.common.pixels import resized

_GLYPH_ROWS = 14


class TerminalPrompter:
    def __init__(self, terminal: Terminal, interactive: bool) -> None:
        self.say, self.interactive = terminal.say, interactive

    def ready(self, request: str) -> bool:
        answer = self._ask(f"{request}. Then press Enter, or s to skip: ")
        return answer is not None and not answer.lower().startswith("s")

    def agrees(self, question: str) -> bool:
        return (self._ask(f"{question} [y/N] ") or "").lower().startswith("y")

    def name_digit(self, glyph: np.ndarray, choices: list[str]) -> str | None:
        if not self.interactive:
            return None
        # A character is about twice as tall as it is wide.
        small = resized(glyph, 2 * _GLYPH_ROWS * glyph.shape[1] / glyph.shape[0], _GLYPH_ROWS)
        rows = ("    " + "".join(" #"[int(v > 127)] for v in row) for row in small)
        self.say("\n" + "\n".join(rows))
        while answer := self._ask(f"Which digit is this ({' '.join(choices)}; Enter for none)? "):
            if answer in choices:
                return answer
        return None

    def pick_the_score(self, choices: Sequence[str]) -> int | None:
        listed = "".join(f"\n  {number}. {choice}" for number, choice in enumerate(choices, 1))
        answer = self._ask(f"Several numbers could be the score:{listed}\nWhich is it? ") or ""
        return int(answer) - 1 if answer.isdecimal() and 0 < int(answer) <= len(choices) else None

    def _ask(self, question: str) -> str | None:
        if self.interactive:
            try:
                return input(question).strip()
            except EOFError:
                self.interactive = False
                self.say("\nThere is no input to read, so the questions are skipped.")
        return None
