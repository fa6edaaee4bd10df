"""A CSV file that grows by whole rows, whatever happens to the program or to the disk."""

import csv
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from device_env.common.errors import InputError

_LONGEST_ROW = 1 << 16
_FORMULA_STARTS = tuple("=+-@\t\r")


def as_text(cell: Any) -> Any:
    """Marks text that a spreadsheet would take for a formula, and keeps it on one line."""
    if not isinstance(cell, str):
        return cell
    return "'" * cell.startswith(_FORMULA_STARTS) + " ".join(cell.splitlines())


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


class CsvLog:
    """A file that is there keeps its own columns, and loses only a last row that was cut off."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            raise InputError(f"{path} is a link, and is not written to. Put the file itself there.")
        self._file = path.open("a+b", buffering=0)
        self._size, start = 0, self._file.seek(0, os.SEEK_END)
        while start and not self._size:  # after a power cut, zeros may follow the last row
            start = self._file.seek(max(0, start - _LONGEST_ROW))
            if (end := self._file.read(_LONGEST_ROW).rfind(b"\n")) >= 0:
                self._size = start + end + 1
        self._file.seek(0)
        head = self._file.read(_LONGEST_ROW).partition(b"\n")[0].decode("utf-8-sig", "replace")
        theirs = next(csv.reader([head.strip()]))
        if (self._size or len(theirs) > len(columns)) and theirs[:3] != list(columns[:3]):
            self._file.close()
            raise InputError(
                f"{path} has been saved in another form, so rows cannot be added. Save it as CSV "
                "in UTF-8, with commas."
            )
        self._file.truncate(self._size)
        self._columns = theirs if self._size else columns
        if not self._size:
            self.add(dict(zip(columns, columns, strict=True)))

    def add(self, row: Mapping[str, Any]) -> None:
        line = io.StringIO()
        csv.writer(line).writerow([as_text(row.get(name)) for name in self._columns])
        data = line.getvalue().encode(errors="replace")
        try:
            written = self._file.write(data)
            while written < len(data):  # the next write names the reason
                written += self._file.write(data[written:])
        except BaseException:
            self._file.truncate(self._size)
            raise
        self._size += len(data)

    def close(self) -> None:
        self._file.close()
