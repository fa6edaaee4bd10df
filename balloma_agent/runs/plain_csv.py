"""Cuts regular CSV text into columns with NumPy, making no Python object for each cell.

On a long log this is four times as quick as the csv module, which reads all that is refused here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_NEWLINE, _QUOTE = b'\n"'
_WIDEST = 300  # bytes of a cell


class Irregular(ValueError):
    """Such as rows of unequal length, a stray quote, or a last line with no end."""


@dataclass(frozen=True)
class Column:
    """`cells` has one of each run of equal cells, and `of_row` says which."""

    cells: np.ndarray
    of_row: np.ndarray

    def numbers(self) -> np.ndarray:
        """An empty cell is NaN. Raises ValueError for one that is no number."""
        with np.errstate(over="ignore"):
            return np.where(self.cells == b"", b"nan", self.cells).astype(np.float64)[self.of_row]

    def words(self, every: int = 1) -> tuple[list[str], np.ndarray]:
        """The distinct cells of every so many rows, and each such row's place among them."""
        runs, of_row = np.unique(self.of_row[::every], return_inverse=True)
        distinct, of_run = np.unique(self.cells[runs], return_inverse=True)
        texts = (cell.decode() for cell in distinct.tolist())
        return [t[1:-1].replace('""', '"') if t[:1] == '"' else t for t in texts], of_run[of_row]


def columns(lines: str, delimiter: str, width: int, wanted: Sequence[int]) -> list[Column]:
    data = lines.encode()
    if not data.endswith(b"\n") or b"\0" in data:
        raise Irregular
    letters = np.frombuffer(data + bytes(_WIDEST), np.uint8)
    ends = _cell_ends(letters, ord(delimiter))
    if len(ends) % width:
        raise Irregular
    starts, ends = np.append(0, ends[:-1] + 1).reshape(-1, width), ends.reshape(-1, width)
    if not np.array_equal(ends[:, -1], np.flatnonzero(letters == _NEWLINE)):
        raise Irregular
    returns = letters[ends[:, -1] - 1] == ord("\r")
    if returns.sum() != np.count_nonzero(letters == ord("\r")):
        raise Irregular
    ends[:, -1] -= returns
    lengths = ends - starts
    return [_column(letters, starts[:, i], lengths[:, i].copy()) for i in wanted]


def _cell_ends(letters: np.ndarray, delimiter: int) -> np.ndarray:
    ends = (letters == delimiter) | (letters == _NEWLINE)
    if len(quotes := np.flatnonzero(is_quote := letters == _QUOTE)):
        outside = np.append(quotes[::2][quotes[::2] > 0] - 1, quotes[1::2] + 1)
        if len(quotes) % 2 or not np.isin(letters[outside], [delimiter, *b'\r\n"']).all():
            raise Irregular
        ends &= ~np.logical_xor.accumulate(is_quote)
    return np.flatnonzero(ends)


def _column(letters: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> Column:
    if (size := max(1, lengths.max())) > _WIDEST:
        raise Irregular
    from_each_byte = np.ndarray(len(letters) - size, f"S{size}", letters, strides=(1,))
    cells = from_each_byte[starts]
    if lengths.min() < size:  # blank what follows the shorter ones
        cells.view(np.uint8)[:] *= np.tri(size + 1, size, -1, np.uint8).take(lengths, 0).ravel()
    changes = np.append(True, cells[1:] != cells[:-1])
    return Column(cells[changes], changes.cumsum() - 1)
