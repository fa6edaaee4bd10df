"""Drags from one cell of a grid to another."""

from collections.abc import Set
from functools import cache
from itertools import permutations
from typing import Literal, Self

import pydantic
from pydantic import Field

from device_env.common.geometry import XY, Size
from device_env.controls.base import GridControl
from device_env.controls.gestures import Gesture, Swipe

_MOST_ACTIONS = 4096


class DragControl(GridControl):
    """Discrete: rest, then each pair of cells. Continuous: the start's x and y, and the end's."""

    needs = Swipe
    kind: Literal["drag"]
    to: Literal["neighbour", "any"] = "neighbour"
    duration_ms: int = Field(150, ge=1, le=10_000)

    @pydantic.model_validator(mode="after")
    def _has_pairs(self) -> Self:
        cells = self.columns * self.rows
        if cells < 2 or cells * (cells - 1 if self.to == "any" else 4) > _MOST_ACTIONS:
            most = 64 if self.to == "any" else _MOST_ACTIONS // 4
            raise ValueError(f"give columns and rows that make from 2 to {most} cells")
        return self

    def sizes(self) -> tuple[int, int]:
        return len(_pairs(self.columns, self.rows, self.to)) + 1, 4

    def numbers(self, index: int) -> list[float]:
        if not index:
            return []
        start, end = self._ends(index)
        return [*start, (end[0] + 0.5 * end[1]) / 1.5]

    def discrete(self, index: int, area: Size) -> Gesture | None:
        return (
            self.continuous([n for end in self._ends(index) for n in end], area) if index else None
        )

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        start, end = self._point(action[:2], area), self._point(action[2:], area)
        return Swipe(start, end, self.duration_ms)

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        if not isinstance(gesture, Swipe):
            return None
        return [*self._numbers_at(gesture.start, area), *self._numbers_at(gesture.end, area)]

    def number_names(self) -> list[str]:
        return ["from right", "from down", "to right", "to down"]

    def action_names(self) -> list[str]:
        pairs = _pairs(self.columns, self.rows, self.to)
        return ["rest", *(f"cell {start + 1} to {end + 1}" for start, end in pairs)]

    def from_keys(self, held: Set[str], way: XY, area: Size) -> Gesture | None:
        return None

    def longest_ms(self, continuous: bool) -> int:
        return self.duration_ms

    def _ends(self, index: int) -> list[list[float]]:
        return [self._middle(cell) for cell in _pairs(self.columns, self.rows, self.to)[index - 1]]


@cache
def _pairs(columns: int, rows: int, to: str) -> list[tuple[int, int]]:
    def steps(a: int, b: int) -> int:
        return abs(a // columns - b // columns) + abs(a % columns - b % columns)

    pairs = permutations(range(columns * rows), 2)
    return [(a, b) for a, b in pairs if to == "any" or steps(a, b) == 1]
