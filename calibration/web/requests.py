"""What the calibration page can ask for. Places are shares of the game area's width and height."""

from typing import Annotated, Literal

from pydantic import Field

from device_env.common.geometry import Share
from device_env.common.schema import Model
from device_env.controls.kinds.keys import Chord, Key
from device_env.controls.registry import CONTROLS
from device_env.profiles.profile import PLAYING
from device_env.readings.settings import Name
from device_env.reward import NumberTerm

Drag = tuple[Share, Share, Share, Share]  # from x, y to x, y


class Touch(Model):
    do: Literal["touch"]
    drag: Drag
    duration_ms: int = Field(ge=0, le=10_000)


class Seek(Model):
    do: Literal["seek", "hold"]
    frame: int = Field(ge=0)


class Plain(Model):
    do: Literal["release", "timer", "undo", "save", "finish"]


class MarkScreen(Model):
    do: Literal["screen"]
    name: Name
    drag: Drag


class MarkButton(Model):
    do: Literal["button"]
    name: Name
    leads_to: Name = PLAYING
    drag: Drag | None = None
    key: Key | None = None


class MarkNumber(Model):
    """Without `drag`, it only tells what a known number shows, which may add digits."""

    do: Literal["number"]
    kind: Literal["digits", "text", "bar", "icons"] = "digits"
    name: Name
    text: str
    drag: Drag | None = None


class MarkZone(Model):
    do: Literal["zone"]
    use: Literal["no_touch", "hide", "observation"]
    drag: Drag


class PickControl(Model):
    do: Literal["control"]
    kind: Literal[*CONTROLS]  # type: ignore[valid-type]
    drag: Drag | None = None
    choices: tuple[Chord, ...] = ()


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


Edit = MarkScreen | MarkButton | MarkNumber | MarkZone | PickControl | SetTerm | SetEnds | Remove


class Envelope(Model):
    request: Annotated[Touch | Seek | Plain | Edit, Field(discriminator="do")]
