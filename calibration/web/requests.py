"""What the calibration page can ask for. Places are shares of the game area's width and height."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from device_env.common.errors import InputError
from device_env.common.geometry import Share
from device_env.common.schema import Model
from device_env.controls.kinds.keys import Chord, Key
from device_env.controls.registry import CONTROLS
from device_env.profiles.profile import PLAYING
from device_env.readings.settings import Name
from device_env.reward import NumberTerm

Drag = tuple[Share, Share, Share, Share]  # from x, y to x, y
Answer = Literal["ask", "replace", "add"]  # to the question of what becomes of an earlier mark

_FIELDS = {
    "text": "what it shows",
    "leads_to": "where it leads",
    "to": "the new name",
    "leap": "the most per step",
    "choices": "each key",
    "drag": "the place in the picture",
    "do": "the request",
    "success": "what a win pays",
    "fail": "what a fail pays",
    "time_weight": "what a minute costs",
    "button": "the button's name",
}
_RULES = {
    "missing": "must be filled in",
    "string_pattern_mismatch": "must be English letters, digits and _, with a letter first",
    "greater_than": "must be above {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than_equal": "must be at most {le:g}",
    "too_long": "can be at most {max_length} in number",
    "float_parsing": "must be a number",
    "finite_number": "must be a number",
    "int_parsing": "must be a whole number",
    "literal_error": "must be {expected}",
}


class Touch(Model):
    do: Literal["touch"]
    drag: Drag
    duration_ms: int = Field(ge=0, le=10_000)


class Seek(Model):
    do: Literal["seek", "hold"]
    frame: int = Field(ge=0)


class Plain(Model):
    do: Literal["release", "timer", "undo", "save", "finish"]


class Mark(Model):
    """With `picture`, it is refused unless the state still names that picture."""

    picture: str | None = None


class MarkScreen(Mark):
    do: Literal["screen"]
    name: Name
    drag: Drag
    answer: Answer = "replace"


class MarkButton(Mark):
    do: Literal["button"]
    name: Name
    leads_to: Name = PLAYING
    drag: Drag | None = None
    key: Key | None = None


class MarkNumber(Mark):
    """Without `drag`, it only tells what a known number shows, which may add digits."""

    do: Literal["number"]
    kind: Literal["digits", "text", "bar", "icons"] = "digits"
    name: Name
    text: str
    drag: Drag | None = None
    answer: Answer = "replace"


class MarkZone(Mark):
    do: Literal["zone"]
    use: Literal["no_touch", "hide", "observation"]
    drag: Drag


class PickControl(Mark):
    """`button` names the button that a click adds, and `anew` forgets the earlier clicks."""

    do: Literal["control"]
    kind: Literal[*CONTROLS]  # type: ignore[valid-type]
    drag: Drag | None = None
    choices: tuple[Chord, ...] = ()
    tapped: bool | None = None
    held: bool | None = None
    columns: int | None = None
    rows: int | None = None
    button: Name | None = None
    anew: bool = False


class SetTerm(Model):
    do: Literal["term"]
    name: Name
    term: NumberTerm


class SetEnds(Model):
    do: Literal["ends"]
    success: float
    fail: float
    time_weight: float


class Remove(Model):
    do: Literal["remove"]
    part: Literal["screens", "numbers", "no_touch", "actions", "terms", "hide"]
    name: str


class Rename(Model):
    do: Literal["rename"]
    part: Literal["screens", "numbers", "no_touch", "actions"]
    name: str
    to: Name


Edit = (
    MarkScreen
    | MarkButton
    | MarkNumber
    | MarkZone
    | PickControl
    | SetTerm
    | SetEnds
    | Remove
    | Rename
)


class Envelope(Model):
    request: Annotated[Touch | Seek | Plain | Edit, Field(discriminator="do")]


def parse(data: dict[str, Any]) -> Touch | Seek | Plain | Edit:
    try:
        return Envelope.model_validate({"request": data}).request
    except ValidationError as error:
        raise InputError(plainly(error)) from error


def plainly(error: ValidationError) -> str:
    """Its first fault, as a sentence in the words of the page's forms."""
    fault = error.errors()[0]
    key = next((part for part in reversed(fault["loc"]) if isinstance(part, str)), None)
    if fault["type"] == "value_error":
        rule = fault["msg"].removeprefix("Value error, ")
    else:
        rule = _RULES.get(fault["type"], "cannot be used").format(**fault.get("ctx", {}))
    sentence = f"{_FIELDS.get(key, f'the {key}')} {rule}" if key else rule
    if isinstance(typed := fault["input"], str | int | float):
        sentence += f". Correct '{typed!s:.40}'"
    return f"{sentence[:1].upper()}{sentence[1:]}."
