"""Widens the box of a number that runs out of it."""

import numpy as np

from device_env.profiles.games import Game
from device_env.profiles.profile import NumberLine
from device_env.vision.numbers import LineReader
from device_env.vision.reader import Reader

# Left and right, in glyph heights.
_GROWTH = ((0, 1), (1, 0), (0, 2), (1, 1), (0, 3), (2.5, 0), (0, 5))
_SPARE = 0.35  # so that a wider digit than these fits too


def widen_clipped(game: Game, area: np.ndarray) -> tuple[Game, list[str]]:
    """A draft in which the lines that `area` shows have room to spare, and those that changed."""
    reader, changes = Reader(game), {}

    def fits(line: NumberLine, before: float, after: float) -> bool:
        trial = LineReader(
            _grown(line, before, after - _SPARE),
            game.profile.fonts[line.font],
            reader.fonts[line.font],
        )
        reading = trial.read(area)
        # Scenery can pass for a glyph, but not for a known digit.
        known = bool(reader.missing_digits(line.font)) or None not in reading.values.values()
        return reading.present and known

    for name, line in game.profile.numbers.items():
        if not fits(line, 0, 0) and (more := next((g for g in _GROWTH if fits(line, *g)), None)):
            changes[name] = {"box": {"edges": _grown(line, more[0], more[1] + 1).box.edges}}
    return game.draft({"numbers": changes}), list(changes)


def _grown(line: NumberLine, before: float, after: float) -> NumberLine:
    left, top, right, bottom = line.box.edges
    left, right = round(left - before * line.height, 4), round(right + after * line.height, 4)
    return line.model_copy(
        update={"box": line.box.model_copy(update={"edges": (left, top, right, bottom)})}
    )
