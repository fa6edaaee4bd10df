"""Reads a log of steps: ours, the original program's, or either as a spreadsheet saved it again.

A last line that was cut off is left out.
"""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from balloma_agent.step_table import TRUTHS, Steps
from device_env import schema
from device_env.errors import InputError
from device_env.journal import from_text

_NEEDED = ("episode", "step", "reward", "done", "timestamp")
_NUMBERS = (
    "episode", "step", "reward", "timestamp", "loss", "angle", "score", "run_s", "lesson",
    "late_ms", "frame_age_ms", "misreads",
)  # fmt: skip
_WORDS = ("done", "outcome", "device", "screen", "evaluation")
_ROWS_AT_ONCE, _MOST_TITLE_LINES = 300, 20  # a batch fits the processor's cache
_ACTION_NUMBERS = 3  # that are read of a continuous one
_ALL_ACTIONS_ROWS, _THEN_EVERY = 20_000, 25


@contextmanager
def log_rows(
    path: Path, torn: list[list[str]] | None = None
) -> Iterator[tuple[list[str], Iterator[list[list[str]]]]]:
    """The columns' names, and batches of whole rows. A last one that is not is put in `torn`."""
    try:
        with path.open("rb") as raw:
            encoding = "utf-16" if raw.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
            raw.seek(0)
            text = io.TextIOWrapper(raw, encoding, errors="replace", newline="")
            names, delimiter = _header(text, path)
            yield names, _batches(csv.reader(text, delimiter=delimiter), names, path, torn)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except csv.Error as error:
        raise InputError(f"{path} is not a log of steps: {error}. Restore it.") from error


def read_steps(path: Path, more: Sequence[str] = (), empty_is_fine: bool = False) -> Steps:
    """`more` are the beginnings of the names of further columns to read."""
    if empty_is_fine and not (path.is_file() and path.stat().st_size):
        return Steps(0, {}, {})
    torn: list[list[str]] = []
    with log_rows(path, torn) as (names, batches):
        wanted = [n for n in names if n in (*_NUMBERS, *_WORDS) or n.startswith(tuple(more))]
        pick, count = itemgetter(*map(names.index, wanted)), 0
        parts: dict[str, list[np.ndarray]] = {name: [] for name in wanted}
        words = {name: _Places() for name in wanted if name in _WORDS}
        for rows in batches:
            for name, cells in zip(wanted, zip(*map(pick, rows), strict=True), strict=True):
                if name in words:
                    parts[name].append(np.fromiter(map(words[name].__getitem__, cells), np.int32))
                elif name == "action":
                    parts[name].append(
                        _actions(cells, 1 if count < _ALL_ACTIONS_ROWS else _THEN_EVERY)
                    )
                else:
                    parts[name].append(_numbers(cells, name, path, count))
            count += len(rows)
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
    notes = ["Its last line was cut off, and is left out."] * bool(torn)
    if count:
        _check_counts(columns["episode"], columns["step"], path)
        _put_in_order(columns)
        if count > 3 and not (columns["timestamp"] % 100).any():
            notes.append("Its timestamps have been rounded, so they are left out.")
            columns["timestamp"][:] = np.nan
    spelled = {name: [from_text(word.strip()) for word in seen] for name, seen in words.items()}
    return Steps(count, columns, spelled, names, notes)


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


def _actions(cells: Sequence[str], every: int) -> np.ndarray:
    """A column for a discrete action, then some for a continuous one. Only some rows are read."""
    actions = np.full((len(cells), 1 + _ACTION_NUMBERS), np.nan, np.float32)
    for row in range(0, len(cells), every):
        listed = cells[row].startswith("[")
        numbers = cells[row].strip("[]").split(",")[: _ACTION_NUMBERS if listed else 1]
        actions[row, listed : listed + len(numbers)] = [spelled_number(n) for n in numbers]
    return actions


class _Places(dict[str, int]):
    def __missing__(self, word: str) -> int:
        self[word] = len(self)
        return self[word]


def _header(text: io.TextIOWrapper, path: Path) -> tuple[list[str], str]:
    for _ in range(_MOST_TITLE_LINES):
        line = text.readline(100_000)
        for delimiter in ",;\t|":
            names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter), [])]
            names = [
                name if name.startswith(("read_", "reward_")) else name.lower() for name in names
            ]
            if {"episode", "reward"} <= set(names):
                if missing := [name for name in _NEEDED if name not in names]:
                    hint = schema.suggest(missing[0], names)
                    raise InputError(f"{path} has no column '{missing[0]}'{hint}. Restore it.")
                while not names[-1]:
                    names.pop()
                return [n if n not in names[:i] else "" for i, n in enumerate(names)], delimiter
    raise InputError(
        f"{path} is not a log of steps: no line names the columns {', '.join(_NEEDED)}. Give a "
        "run folder, or its steps.csv."
    )


def _batches(
    reader: Any, names: list[str], path: Path, torn: list[list[str]] | None
) -> Iterator[list[list[str]]]:
    width, episode, short = len(names), names.index("episode"), None
    needed = max(map(names.index, _NEEDED))
    while rows := list(itertools.islice(reader, _ROWS_AT_ONCE)):
        even = short is None and set(map(len, rows)) == {width} and rows[-1][needed]
        if even and all(map(str.isdecimal, map(itemgetter(episode), rows))):
            yield rows
            continue
        whole = []
        for row in rows:
            if not "".join(row).strip(" \t\0\x1a") or [c.strip() for c in row[:width]] == names:
                continue
            if len(row) > width:
                row = _with_whole_lists(row)
            while not "".join(row[min(needed, len(row) - 1) :]):
                row.pop()  # a spreadsheet fills a torn line up
            if short is not None or any(cell.strip() for cell in row[width:]):
                cells = short or row
                raise InputError(
                    f"{path} has a row of {len(cells)} cells, not {width}, which begins "
                    f"{','.join(cells)[:40]!r}. Correct it, or remove it."
                )
            if len(row) < width:
                short = row  # which only the last may be
            else:
                whole.append(row)
        if whole:
            yield whole
    if short and torn is not None:
        torn.append(short)


def _with_whole_lists(row: list[str]) -> list[str]:
    """A loss such as [0.1, 0.5] may have been written without quotes."""
    cells: list[str] = []
    for cell in row:
        if cells and cells[-1].count("[") > cells[-1].count("]"):
            cells[-1] += f",{cell}"
        else:
            cells.append(cell)
    return cells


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
    if name in _NEEDED:
        for row in np.flatnonzero(~np.isfinite(numbers)).tolist():
            raise _unreadable(cells[row], name, path, before + row)
        return numbers
    with np.errstate(over="ignore"):  # a loss that has blown up
        return numbers if name == "run_s" else numbers.astype(np.float32)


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
