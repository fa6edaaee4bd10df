"""A labelled frame, which all learning starts from, and the text of its labels."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from device_env.common.geometry import Rect, Size, size_of
from device_env.readings.digits import CLOCK, value_of
from device_env.readings.notation import MULTIPLIERS, parse
from device_env.reward import Values

_NUMBER = r"-?\d+(\.\d+|:\d\d)?"
_AFFIXES = re.compile(r"[^\d-]{0,3}?(-?\d(?:.*\d)?)([^\d]{0,6})", re.ASCII)


@dataclass(frozen=True)
class Example:
    """`area` is the picture's game area, and `boxes` lie in it, by a number's or screen's name.

    `numbers` are labels such as `7`, `-13.5`, `1:05` or `3/7`. Those that are `untyped` are shown
    too. `route` has any of its screen's `key`, `leads_to` and `counts_as`.
    """

    source: str
    area: np.ndarray = field(repr=False)
    screen: str
    numbers: dict[str, str] = field(default_factory=dict)
    boxes: dict[str, Rect] = field(default_factory=dict)
    untyped: frozenset[str] = frozenset()
    route: dict[str, str] = field(default_factory=dict)

    @property
    def size(self) -> Size:
        return size_of(self.area)


Labelled = Sequence[tuple[Example, Mapping[str, str]]]  # each picture, and its text by value's name


def number_text(cell: str) -> str | None:
    """A label without its unit or its thousands' marks, with a point for a decimal comma, and with
    `12.5K` written out. None if it is no number."""
    text = re.sub(r"\s+", "", unicodedata.normalize("NFKC", cell)).replace("\N{MINUS SIGN}", "-")
    if not (match := _AFFIXES.fullmatch(text)) or text[: match.start(1)].endswith((".", ",")):
        return None
    text, suffix = match[1], match[2].rstrip("*+").replace("k", "K")
    if suffix in MULTIPLIERS:
        return None if (value := parse(text + suffix)) is None else str(value)
    if re.fullmatch(r"-?[1-9]\d{0,2}(([,']\d{3})+(\.\d+)?|(\.\d{3})+,\d+|(\.\d{3}){2,})", text):
        return str(parse(text))
    if clock := re.fullmatch(r"(\d+):(\d\d)(:\d\d)", text):
        return f"{60 * int(clock[1]) + int(clock[2])}{clock[3]}"
    text = text.replace(",", ".")
    return text if re.fullmatch(f"{_NUMBER}(/{_NUMBER})?", text, re.ASCII) else None


def form_of(texts: Sequence[str]) -> str:
    """A spreadsheet drops the .0 of some rows, or adds it to all."""
    if any(":" in text for text in texts):
        return CLOCK
    places = max(len(text.partition(".")[2]) for text in texts)
    return f".{places}f" if places else ""


def shown(text: str, form: str) -> str:
    """The label in that form, with any leading zeros that it was typed with."""
    if form == CLOCK:
        return "{}:{:02}".format(*divmod(round(value_of(text)), 60))
    zeros = len(text.partition(".")[0])
    whole, point, places = f"{value_of(text):{form or '.0f'}}".partition(".")
    return whole.zfill(zeros) + point + places


def disagreements(example: Example, texts: Mapping[str, str], values: Values) -> list[str]:
    wrong = []
    for name, text in texts.items():
        if (value := values[name]) != value_of(text):
            read = "cannot be read" if value is None else f"reads as {value:.12g}"
            wrong.append(f"{example.source}: {name} is labelled {text}, but {read}")
    return wrong
