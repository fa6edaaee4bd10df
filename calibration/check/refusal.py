"""Says what was wrong with each picture, and writes a copy that shows what was seen in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np

from device_env.common.errors import InputError
from device_env.common.geometry import Rect
from device_env.common.pictures import write_picture

FOLDER = Path("refused")
_COLOUR = (255, 0, 255)


@dataclass(frozen=True)
class Problem:
    """`text` names the picture by its `source`. `marks` are what was seen, and where."""

    source: str
    text: str
    area: np.ndarray = field(repr=False)
    marks: Sequence[tuple[Rect, str]] = ()


class Refusal(InputError):
    def __init__(self, cause: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(cause)
        self.problems = problems


def described(refusals: Sequence[Refusal], game: str) -> str:
    """Writes the marked copies too, into a folder of the working folder."""
    lines, copies = [], dict[str, np.ndarray]()
    for refusal in refusals:
        lines += [str(refusal), *(f"  {problem.text}" for problem in refusal.problems)]
        for problem in refusal.problems:
            _mark(copies.setdefault(problem.source, problem.area.copy()), problem.marks)
    try:
        for source, copy in copies.items():
            name = re.sub(r"\W+", "-", PureWindowsPath(source).name).strip("-")[-100:]
            write_picture(FOLDER / game / f"{name}.png", copy)
        lines += [f"Copies that show what was seen are in {FOLDER / game}."] * bool(copies)
    except OSError as error:
        lines.append(f"No marked copies could be written in {FOLDER}: {error.strerror}.")
    return "\n".join(lines)


def _mark(image: np.ndarray, marks: Sequence[tuple[Rect, str]]) -> None:
    for rect, text in marks:
        text = text.encode("ascii", "replace").decode()
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)
        x = max(min(rect.left, image.shape[1] - width), 0)
        y = min(rect.bottom + height + 5, len(image) - 4)
        cv2.rectangle(image, rect[:2], rect[2:], _COLOUR, 2)
        cv2.rectangle(image, (x, y - height - 2), (x + width, y + 4), (0, 0, 0), -1)
        cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1)
