"""What readings share with the rest of a profile: names, paths, colours and fonts."""

import re
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated

import pydantic
from pydantic import Field

from device_env.common.schema import Model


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
PlainColour = Annotated[str, pydantic.BeforeValidator(_ink)]
Digit = Annotated[int, Field(ge=0, le=9)]


class Font(Model):
    """A folder of masks named 0.png to 9.png, and the colour that its digits are drawn in."""

    folder: LocalPath
    ink: Colour
    tolerance: float | None = Field(None, gt=0, le=255)
    guessed: tuple[Digit, ...] = ()
    withdrawn: tuple[Digit, ...] = ()

    def mask_file(self, digit: str) -> str:
        return f"{self.folder}/{digit}.png"
