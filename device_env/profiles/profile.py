"""What a game profile says. docs/profiles.md describes each key."""

import re
import string
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Self

import pydantic
from pydantic import Field

from device_env.common.geometry import Box, Point
from device_env.common.schema import Model
from device_env.controls.gestures import Tilt
from device_env.controls.keys import Key
from device_env.controls.registry import Control
from device_env.observation import ObservationSettings
from device_env.reward import RewardSettings

PLAYING, SUCCESS, FAIL, UNKNOWN = "playing", "success", "fail", "unknown"
CLOCK = "m:ss"
TIMERS = {"time": 1, "time_left": -1}  # values that are known to count seconds, and which way


def _inside_the_profile(path: str) -> str:
    if PureWindowsPath(path).anchor or ".." in PureWindowsPath(path).parts:
        raise ValueError("must be a path inside the profile's folder")
    if not path.isprintable() or ":" in path or len(path) > 200:
        raise ValueError("must be a plain file name, or a short path of them")
    return str(PurePosixPath(*PureWindowsPath(path).parts))


def _ink(text: object) -> object:
    colours = text if isinstance(text, list | tuple) and len(text) == 2 else [text]
    if not all(isinstance(c, str) and re.fullmatch(r"#[0-9a-fA-F]{6}", c) for c in colours):
        raise ValueError('must be a colour in quotes, such as "#ffbf8f", or a list of two')
    return text


Name = Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$")]
LocalPath = Annotated[str, pydantic.AfterValidator(_inside_the_profile)]
Colour = Annotated[str | tuple[str, str], pydantic.BeforeValidator(_ink)]
Digit = Annotated[int, Field(ge=0, le=9)]
Reach = Annotated[float, Field(ge=0, le=2)]


class Template(Model):
    """A picture that marks a screen. With `ink`, only pixels of that colour are compared."""

    image: LocalPath
    box: Box
    ink: Colour | None = None
    threshold: float = Field(0.7, gt=0, le=1)
    reach: tuple[Reach, Reach] = (0.06, 0.06)


class Face(Model):
    """What a button looks like, in a square of `size` units around it."""

    image: LocalPath
    size: float = Field(gt=0.01, le=1)
    ink: Colour | None = None


class Screen(Model):
    """Known by its template, or by any of the lines of numbers that it `shows`."""

    template: Template | None = None
    shows: tuple[Name, ...] = ()
    button: Point | None = None
    face: Face | None = None
    key: Key | None = None
    leads_to: Name = PLAYING
    counts_as: Name | None = None

    @property
    def has_way_out(self) -> bool:
        return bool(self.button or self.key)


class Font(Model):
    """A folder of masks named 0.png to 9.png, and the colour that its digits are drawn in."""

    folder: LocalPath
    ink: Colour
    tolerance: float | None = Field(None, gt=0, le=255)
    guessed: tuple[Digit, ...] = ()
    withdrawn: tuple[Digit, ...] = ()


class NumberLine(Model):
    """A line of text in the HUD, such as `{diamonds} / {diamonds_total}` or `{time:.1f}`."""

    box: Box
    format: str
    height: float = Field(gt=0.005, le=0.5)
    font: Name = "hud"
    grows: float = Field(1, ge=1, le=3)

    @property
    def fields(self) -> dict[str, str]:
        """Each value's name and its form (empty, `.1f` or `m:ss`), from left to right."""
        return {
            name: form or "" for _, name, form, _ in string.Formatter().parse(self.format) if name
        }

    @pydantic.field_validator("format")
    @classmethod
    def _known_form(cls, text: str) -> str:
        field = r"\s*\{[A-Za-z]\w*(:\.[1-9]f|:m:ss)?\}\s*"
        if not re.fullmatch(f"{field}(/{field})*", text):
            raise ValueError(
                'must be in quotes, like "{score}", "{time:.1f}", "{time:m:ss}" or "{got} / {all}"'
            )
        return text


class Profile(Model):
    app: str | None = Field(None, pattern=r"^[A-Za-z][A-Za-z0-9_]*(\.[A-Za-z][A-Za-z0-9_]*)+$")
    window: str | None = Field(None, min_length=1)
    rate_hz: float = Field(5, gt=0, le=120)
    screens: dict[Name, Screen] = Field(max_length=64)
    fonts: dict[Name, Font] = Field({}, max_length=16)
    numbers: dict[Name, NumberLine] = Field({}, max_length=32)
    reward: RewardSettings = RewardSettings()
    actions: dict[Name, Control] = Field(min_length=1)
    default_actions: Name | None = None
    observations: dict[Name, ObservationSettings] = Field(min_length=1)
    no_touch: dict[Name, Box] = {}

    @property
    def value_names(self) -> list[str]:
        return [name for line in self.numbers.values() for name in line.fields]

    @property
    def endings(self) -> list[str]:
        """The screens that end an episode."""
        return [n for n, s in self.screens.items() if (s.counts_as or n) in (SUCCESS, FAIL)]

    @property
    def lobbies(self) -> list[str]:
        """The screens that come neither at the end of play nor from pausing it."""
        after_play = (*self.endings, PLAYING, self.screens[PLAYING].leads_to)
        return [name for name in self.screens if name not in after_play]

    @pydantic.model_validator(mode="after")
    def _names_exist(self) -> Self:
        if PLAYING not in self.screens or UNKNOWN in self.screens:
            raise ValueError(f"screens must have '{PLAYING}', and cannot have '{UNKNOWN}'")
        if len(set(self.value_names)) < len(self.value_names):
            raise ValueError("two lines under numbers give a value the same name")
        for name, screen in self.screens.items():
            if not (screen.template or screen.shows):
                raise ValueError(f"screens.{name} needs a template, or numbers that it shows")
            if screen.counts_as and PLAYING in (name, screen.counts_as):
                raise ValueError(f"screens.{name}.counts_as cannot join '{PLAYING}' with another")
            if screen.counts_as not in (None, SUCCESS, FAIL):
                _require(f"screens.{name}.counts_as", str(screen.counts_as), list(self.screens))
            _require(f"screens.{name}.leads_to", screen.leads_to, list(self.screens))
            for shown in screen.shows:
                _require(f"screens.{name}.shows", shown, list(self.numbers))
        for name, line in self.numbers.items():
            _require(f"numbers.{name}.font", line.font, list(self.fonts))
        if self.default_actions:
            _require("default_actions", self.default_actions, list(self.actions))
        touches = [name for name, control in self.actions.items() if control.needs is not Tilt]
        for name, control in self.actions.items():
            if control.alternative:
                _require(f"actions.{name}.touch_alternative", control.alternative, touches)
        for name, term in self.reward.numbers.items():
            _require("reward.numbers", name, self.value_names)
            if name in (SUCCESS, FAIL, "elapsed"):
                raise ValueError(f"reward.numbers.{name} has a built-in term's name; rename it")
            if term.total_from:
                _require(f"reward.numbers.{name}.total_from", term.total_from, self.value_names)
        return self


def _require(key: str, name: str, known: list[str]) -> None:
    if name not in known:
        raise ValueError(f"{key} names '{name}', which is not among: {', '.join(known) or 'none'}")
