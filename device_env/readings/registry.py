"""The kinds of reading that a profile can have under `numbers`."""

from typing import TYPE_CHECKING, Annotated, Union

from pydantic import BeforeValidator

from device_env.readings import bar, base, digits, icons
from device_env.readings.text import line

READINGS: dict[str, type[base.BaseReading]] = {
    "digits": digits.DigitLine,
    "text": line.TextLine,
    "bar": bar.Bar,
    "icons": icons.Icons,
}


def _of_its_kind(data: object) -> object:
    """Unlike a tagged union, this has a default kind, and keeps it out of a wrong key's path."""
    if isinstance(data, base.BaseReading):
        return data
    kind = data.get("kind", "digits") if isinstance(data, dict) else "digits"
    if str(kind) not in READINGS:
        raise ValueError(f"kind must be one of: {', '.join(READINGS)} (it is {kind!r:.80})")
    return READINGS[kind].model_validate(data)


if TYPE_CHECKING:
    AnyReading = base.BaseReading
else:
    AnyReading = Annotated[Union[*READINGS.values()], BeforeValidator(_of_its_kind)]
