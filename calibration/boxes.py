"""Widens the box of a number that runs out of it."""

import numpy as np

from device_env.games import Game
from device_env.vision.numbers import LineReader
from device_env.vision.reader import Reader

_GROWTH = ((0, 1.5), (1, 0), (0, 3), (1, 1.5), (2.5, 0), (0, 5))  # left and right, in glyph heights


def widen_clipped(game: Game, area: np.ndarray) -> tuple[Game, list[str]]:
    """A draft in which the lines that are clipped in `area` have room, and their names."""
    reader, changes = Reader(game), {}
    for name, line in game.profile.numbers.items():
        if not reader.lines[name].read(area).clipped:
            continue
        left, top, right, bottom = line.box.edges
        for before, after in _GROWTH:
            edges = (
                round(left - before * line.height, 4),
                top,
                round(right + after * line.height, 4),
                bottom,
            )
            wider = line.model_copy(update={"box": line.box.model_copy(update={"edges": edges})})
            font = game.profile.fonts[line.font]
            if LineReader(wider, font, reader.fonts[line.font]).read(area).present:
                changes[name] = {"box": {"edges": edges}}
                break
    return game.draft({"numbers": changes}), list(changes)
