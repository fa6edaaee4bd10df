"""The rows of a log of steps: ours, the original program's, or either as a spreadsheet saved it.

A last line that was cut off is left out.
"""

import csv
import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import itemgetter
from pathlib import Path

from balloma_agent.runs import plain_csv
from device_env.common import schema
from device_env.common.errors import InputError

NEEDED = ("episode", "step", "reward", "done", "timestamp")
_ROWS_AT_ONCE, _PLAIN_AT_ONCE = 300, 1 << 19  # so that a batch fits the processor's cache
_MOST_TITLE_LINES = 20


class Log:
    """Once `rows` has ended, `torn` says whether the last line was cut off."""

    def __init__(self, text: io.TextIOWrapper, path: Path) -> None:
        self.names, self._delimiter = _header(text, path)
        self._text, self._path, self._untaken, self.torn = text, path, "", False

    def take_plain(
        self, wanted: Sequence[str], take: Callable[[Sequence[plain_csv.Column]], None]
    ) -> None:
        """The quick way. From the first batch that raises ValueError on, all is left to `rows`."""
        places = [*map(self.names.index, wanted)]
        with suppress(ValueError):
            while True:
                self._untaken = self._text.read(_PLAIN_AT_ONCE) + self._text.readline()
                take(plain_csv.columns(self._untaken, self._delimiter, len(self.names), places))

    def rows(self) -> Iterator[list[list[str]]]:
        """Batches of whole rows."""
        lines = itertools.chain(io.StringIO(self._untaken, newline=""), self._text)
        reader, names = csv.reader(lines, delimiter=self._delimiter), self.names
        width, episode, short = len(names), names.index("episode"), None
        needed = max(map(names.index, NEEDED))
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
                        f"{self._path} has a row of {len(cells)} cells, not {width}, which begins "
                        f"{','.join(cells)[:40]!r}. Correct it, or remove it."
                    )
                if len(row) < width:
                    short = row  # which only the last may be
                else:
                    whole.append(row)
            if whole:
                yield whole
        self.torn = short is not None


@contextmanager
def opened(path: Path) -> Iterator[Log]:
    try:
        with path.open("rb") as raw:
            encoding = "utf-16" if raw.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
            raw.seek(0)
            yield Log(io.TextIOWrapper(raw, encoding, errors="replace", newline=""), path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except csv.Error as error:
        raise InputError(f"{path} is not a log of steps: {error}. Restore it.") from error


def _header(text: io.TextIOWrapper, path: Path) -> tuple[list[str], str]:
    for _ in range(_MOST_TITLE_LINES):
        line = text.readline(100_000)
        for delimiter in ",;\t|":
            names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter), [])]
            names = [
                name if name.startswith(("read_", "reward_")) else name.lower() for name in names
            ]
            if {"episode", "reward"} <= set(names):
                if missing := [name for name in NEEDED if name not in names]:
                    hint = schema.suggest(missing[0], names)
                    raise InputError(f"{path} has no column '{missing[0]}'{hint}. Restore it.")
                while not names[-1]:
                    names.pop()
                return [n if n not in names[:i] else "" for i, n in enumerate(names)], delimiter
    raise InputError(
        f"{path} is not a log of steps: no line names the columns {', '.join(NEEDED)}. Give a "
        "run folder, or its steps.csv."
    )


def _with_whole_lists(row: list[str]) -> list[str]:
    """A loss such as [0.1, 0.5] may have been written without quotes."""
    cells: list[str] = []
    for cell in row:
        if cells and cells[-1].count("[") > cells[-1].count("]"):
            cells[-1] += f",{cell}"
        else:
            cells.append(cell)
    return cells
