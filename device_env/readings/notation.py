"""Numbers as games write them, and the formats that name their values."""

import re
import string
from decimal import Decimal
from typing import Annotated

import pydantic

CLOCK = "m:ss"
MULTIPLIERS = {"K": 10**3, "M": 10**6, "B": 10**9}

_GROUPED = re.compile(r"([1-9]\d{0,2}(?:([., '])\d{3})(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_PLAIN = re.compile(r"(\d+)()(?:[.,](\d+))?")


def _known_format(text: str) -> str:
    field = r"\s*\{[A-Za-z]\w*(:\.[1-9]f|:m:ss)?\}\s*"
    if not re.fullmatch(f"{field}(/{field})*", text):
        raise ValueError(
            'must be in quotes, like "{score}", "{time:.1f}", "{time:m:ss}" or "{got} / {all}"'
        )
    return text


Format = Annotated[str, pydantic.AfterValidator(_known_format)]


def fields_of(line_format: str) -> dict[str, str]:
    """Each value's name and its form (empty, `.1f` or `m:ss`), from left to right."""
    return {name: form or "" for _, name, form, _ in string.Formatter().parse(line_format) if name}


def places_of(form: str) -> int:
    return int(form[1]) if form.startswith(".") else 0


def parse(text: str, form: str = "") -> float | None:
    """The value of such text as `-24`, `52,200`, `64,2`, `12.5K` or `1:05`, if it has that form.

    A point and a comma look alike when small, so either one sets thousands apart if three digits
    follow it, and is otherwise a decimal point.
    """
    sign, text = (-1, text[1:]) if text.startswith("-") else (1, text)
    if form == CLOCK:
        clock = re.fullmatch(r"(?:(\d+):)?(\d+):([0-5]\d)", text)
        return clock and sign * (3600 * int(clock[1] or 0) + 60 * int(clock[2]) + int(clock[3]))
    scale, places = MULTIPLIERS.get(text[-1:], 1), places_of(form)
    text = text[:-1] if scale > 1 else text
    patterns = (_PLAIN, _GROUPED) if scale > 1 or places == 3 else (_GROUPED, _PLAIN)
    match = next(filter(None, (pattern.fullmatch(text) for pattern in patterns)), None)
    if not match or len(text) > 30 or (places and len(match[3] or "") != places):
        return None
    whole = re.sub(r"\D", "", match[1])
    value = sign * scale * Decimal(f"{whole}.{match[3] or 0}")
    return int(value) if value == int(value) and not places else float(value)
