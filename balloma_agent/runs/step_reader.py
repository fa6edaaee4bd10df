"""Reads a log of steps into columns of numbers and words, and checks them."""

import math
import re
from collections.abc import Iterable, Sequence
from operator import itemgetter
from pathlib import Path

import numpy as np

from balloma_agent.runs.plain_csv import Column
from balloma_agent.runs.step_rows import NEEDED, opened
from balloma_agent.runs.step_table import TRUTHS, Steps
from device_env.common.csv_log import from_text
from device_env.common.errors import InputError

_NUMBERS = (
    "episode", "step", "reward", "timestamp", "loss", "angle", "score", "run_s", "lesson",
    "late_ms", "frame_age_ms", "misreads",
)  # fmt: skip
_WORDS = ("done", "outcome", "device", "screen", "evaluation")
_ACTION_NUMBERS = 3  # that are read of a continuous one
_ALL_ACTIONS_ROWS, _THEN_EVERY = 20_000, 25


def read_steps(path: Path, more: Sequence[str] = (), empty_is_fine: bool = False) -> Steps:
    """`more` are the beginnings of the names of further columns to read."""
    if empty_is_fine and not (path.is_file() and path.stat().st_size):
        return Steps(0, {}, {})
    with opened(path) as log:
        wanted = [n for n in log.names if n in (*_NUMBERS, *_WORDS) or n.startswith(tuple(more))]
        gathered = _Gathered(wanted, path)
        log.take_plain(wanted, gathered.add_plain)
        for rows in log.rows():
            gathered.add(zip(*map(itemgetter(*map(log.names.index, wanted)), rows), strict=True))
    count, words, parts = gathered.count, gathered.words, gathered.parts
    if not (count or empty_is_fine):
        raise InputError(f"{path} holds no steps yet. Let the run play for a while.")
    for word in words["done"]:
        if word.strip().lower() not in TRUTHS:
            raise InputError(
                f"{path} has {word!r} under 'done'. Replace such words with True and False; a "
                "spreadsheet may have translated them."
            )
    columns = {name: np.concatenate(parts.pop(name)) for name in wanted if count}
    if "action" in columns and np.isnan(columns["action"][:, 0]).all():
        columns["action"] = columns["action"][:, 1:]
    elif "action" in columns:
        columns["action"] = columns["action"][:, 0].copy()
    notes = ["Its last line was cut off, and is left out."] * log.torn
    if count:
        _check_counts(columns["episode"], columns["step"], path)
        _put_in_order(columns)
        if count > 3 and not (columns["timestamp"] % 100).any():
            notes.append("Its timestamps have been rounded, so they are left out.")
            columns["timestamp"][:] = np.nan
    spelled = {name: [from_text(word.strip()) for word in seen] for name, seen in words.items()}
    return Steps(count, columns, spelled, log.names, notes)


def _put_in_order(columns: dict[str, np.ndarray]) -> None:
    """A spreadsheet may have sorted them. Only a log with `run_s` can have several players."""
    keys = [columns[name] for name in ("step", "episode", "run_s") if name in columns]
    if "run_s" not in columns or (np.diff(columns["run_s"]) < 0).any():
        order = np.lexsort(keys)
        for name in columns:
            columns[name] = columns[name][order]


def _check_counts(episodes: np.ndarray, steps: np.ndarray, path: Path) -> None:
    for name, column in (("episode", episodes), ("step", steps)):
        for row in np.flatnonzero((column % 1 != 0) | (column < 0) | (column > 2**31))[:1].tolist():
            raise _unreadable(f"{column[row]:g}", name, path, row)
    places = np.sort(episodes.astype(np.int64) << 32 | steps.astype(np.int64))
    for place in places[1:][np.diff(places) == 0][:1].tolist():
        raise InputError(
            f"{path} has step {place & 0xFFFFFFFF} of episode {place >> 32} twice. Give each run "
            "a file of its own, and remove rows that were copied."
        )


class _Gathered:
    """Batches of the wanted columns, as arrays. Of a long log's actions only some are read."""

    def __init__(self, wanted: Sequence[str], path: Path) -> None:
        self._path, self.count = path, 0
        self.parts: dict[str, list[np.ndarray]] = {name: [] for name in wanted}
        self.words = {name: _Places() for name in wanted if name in _WORDS}

    def add(self, columns: Iterable[Sequence[str]]) -> None:
        for (name, parts), cells in zip(self.parts.items(), columns, strict=True):
            if name in self.words:
                parts.append(self.words[name].of(cells))
            elif name == "action":
                parts.append(self._spread(_actions(cells[:: self._every]), len(cells)))
            else:
                parts.append(_numbers(cells, name, self._path, self.count))
        self.count += len(cells)

    def add_plain(self, columns: Sequence[Column]) -> None:
        """Raises ValueError, and adds nothing, where `add` has more to try or to say."""
        named, count = dict(zip(self.parts, columns, strict=True)), len(columns[0].of_row)
        arrays = {n: c.numbers() for n, c in named.items() if n not in (*_WORDS, "action")}
        if "" in named["done"].words()[0] or not all(
            np.isfinite(arrays[name]).all() for name in NEEDED if name in arrays
        ):
            raise ValueError
        for name, column in named.items():
            if name in self.words:
                words, of_row = column.words()
                self.parts[name].append(self.words[name].of(words)[of_row])
            elif name == "action":
                words, of_row = column.words(self._every)
                self.parts[name].append(self._spread(_actions(words)[of_row], count))
            else:
                self.parts[name].append(_narrowed(arrays[name], name))
        self.count += count

    @property
    def _every(self) -> int:
        return 1 if self.count < _ALL_ACTIONS_ROWS else _THEN_EVERY

    def _spread(self, some: np.ndarray, count: int) -> np.ndarray:
        actions = np.full((count, some.shape[1]), np.nan, np.float32)
        actions[:: self._every] = some
        return actions


def _actions(cells: Sequence[str]) -> np.ndarray:
    """A column for a discrete action, then some for a continuous one."""
    actions = np.full((len(cells), 1 + _ACTION_NUMBERS), np.nan, np.float32)
    for row, cell in enumerate(cells):
        listed = cell.startswith("[")
        numbers = cell.strip("[]").split(",")[: _ACTION_NUMBERS if listed else 1]
        actions[row, listed : listed + len(numbers)] = [spelled_number(n) for n in numbers]
    return actions


class _Places(dict[str, int]):
    def __missing__(self, word: str) -> int:
        self[word] = len(self)
        return self[word]

    def of(self, words: Sequence[str]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, words), np.int32)


def _numbers(cells: Sequence[str], name: str, path: Path, before: int) -> np.ndarray:
    try:
        if cells.count(cells[0]) == len(cells):  # many columns seldom change
            numbers = np.full(len(cells), float(cells[0] or "nan"))
        else:
            filled = [cell or "nan" for cell in cells] if "" in cells else cells
            numbers = np.fromiter(map(float, filled), np.float64, len(cells))
    except ValueError:
        numbers = np.array([spelled_number(cell) for cell in cells])
        for row in np.flatnonzero(np.isnan(numbers)).tolist():
            if cells[row].strip().lower() not in ("", "nan", "none") and name != "loss":
                raise _unreadable(cells[row], name, path, before + row) from None
    if name in NEEDED:
        for row in np.flatnonzero(~np.isfinite(numbers)).tolist():
            raise _unreadable(cells[row], name, path, before + row)
    return _narrowed(numbers, name)


def _narrowed(numbers: np.ndarray, name: str) -> np.ndarray:
    with np.errstate(over="ignore"):  # a loss that has blown up
        return numbers if name in (*NEEDED, "run_s") else numbers.astype(np.float32)


def spelled_number(cell: str) -> float:
    """With a decimal comma, or a typeset minus. Of a list, its first."""
    if listed := re.match(r"\s*\[+\s*([^\s,\]]+)", cell):
        cell = listed[1]
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def _unreadable(cell: str, name: str, path: Path, row: int) -> InputError:
    return InputError(
        f"{path}, step row {row + 1}, has {cell!r} under '{name}', which is not such a number. "
        "Correct it; a spreadsheet may have reformatted the column."
    )
