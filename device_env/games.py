"""Finds a game's profile and pictures: what calibration wrote, then the user's, then built-in."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from device_env import files
from device_env.errors import InputError
from device_env.profile import Profile

PROFILE_VERSION = 1
PROFILE_FILE = "profile.yaml"
_LOCAL = "local"

_PACKAGE = Path(__file__).resolve().parent
# Inside the package in a wheel; beside it in a checkout.
BUILT_IN = next(p for p in (_PACKAGE / "templates", _PACKAGE.parent / "templates") if p.is_dir())


@dataclass(frozen=True)
class Game:
    """A profile, and the folders that its pictures may lie in, the first to be searched first."""

    name: str
    profile: Profile
    folders: tuple[Path, ...]

    @property
    def local(self) -> Path:
        """The one folder that calibration writes to."""
        return self.folders[0]

    def picture(self, relative: str) -> np.ndarray | None:
        found = (folder / relative for folder in self.folders if (folder / relative).is_file())
        path = next(found, None)
        return files.read_picture(path) if path else None

    def mask_file(self, font: str, digit: str) -> str:
        return f"{self.profile.fonts[font].folder}/{digit}.png"

    def save_changes(
        self, changes: Mapping[str, Any], pictures: Mapping[str, np.ndarray]
    ) -> "Game":
        """Lays `changes` and `pictures` over the profile for good, unless they are invalid."""
        path = self.local / PROFILE_FILE
        data = files.merged(self.profile.model_dump(), changes)
        profile = files.validate(Profile, data, f"the new settings for '{self.name}'")
        kept = files.read_versioned(path, PROFILE_VERSION) if path.is_file() else {}
        if not (self.local.parent / PROFILE_FILE).is_file() or self.local.parent in _built_in():
            kept.setdefault("extends", self.name)
        for relative, image in pictures.items():
            files.write_picture(self.local / relative, image)
        files.write_versioned(path, PROFILE_VERSION, files.merged(kept, changes))
        return Game(self.name, profile, self.folders)


def load_game(game: str | os.PathLike[str], changes: Mapping[str, Any] | None = None) -> Game:
    """Loads a profile by name or folder, with `changes` laid over it for this use only."""
    home = _home(os.fspath(game))
    folders = [home / _LOCAL, home]
    paths = [folder / PROFILE_FILE for folder in folders if (folder / PROFILE_FILE).is_file()]
    layers = [files.read_versioned(path, PROFILE_VERSION) for path in paths]
    bases = [layer.pop("extends") for layer in layers if "extends" in layer]
    base = bases[-1] if bases else None
    if not (home / PROFILE_FILE).is_file():
        base = base or home.name
    if base is not None:
        if base not in [folder.name for folder in _built_in()]:
            raise InputError(
                f"The profile in {home} extends '{base}', which is not a built-in profile. "
                f"Name one of: {', '.join(folder.name for folder in _built_in())}."
            )
        folders.append(BUILT_IN / base)
        layers.append(files.read_versioned(BUILT_IN / base / PROFILE_FILE, PROFILE_VERSION))
    data: dict[str, Any] = {}
    for layer in reversed(layers):
        data = files.merged(data, layer)
    profile = files.validate(Profile, data, " or ".join(map(str, paths)) or home.name)
    if changes:
        profile = files.validate(Profile, files.merged(data, changes), "the settings")
    return Game(home.name, profile, tuple(folders))


def game_names() -> list[str]:
    """The profiles that can be named: the user's, then the built-in ones."""
    mine = [
        *_user_root().glob(f"*/{PROFILE_FILE}"),
        *_user_root().glob(f"*/{_LOCAL}/{PROFILE_FILE}"),
    ]
    names = sorted(path.relative_to(_user_root()).parts[0] for path in mine)
    return list(dict.fromkeys([*names, *(folder.name for folder in _built_in())]))


def game_for_app(package: str | None) -> str | None:
    """The name of a profile for that app. A built-in name comes before users' variants of it."""
    built_in = [folder.name for folder in _built_in()]
    for name in sorted(game_names(), key=lambda name: name not in built_in):
        try:
            if load_game(name).profile.app == package:
                return name
        except InputError:
            continue  # a broken profile is reported when it is the one asked for
    return None


def _built_in() -> list[Path]:
    return sorted(path.parent for path in BUILT_IN.glob(f"*/{PROFILE_FILE}"))


def _user_root() -> Path:
    return Path.cwd().resolve() / "templates"


def _home(game: str) -> Path:
    if game in game_names():
        return _user_root() / game
    path = Path(game).expanduser().resolve()
    folder = path.parent if path.name == PROFILE_FILE else path
    if game and any((f / PROFILE_FILE).is_file() for f in (folder, folder / _LOCAL)):
        return _user_root() / folder.name if folder in _built_in() else folder
    raise InputError(
        f"There is no game '{game}'{files.suggest(game, game_names())}. Give --game one of "
        f"{', '.join(game_names())}, or a folder that holds a {PROFILE_FILE}."
    )
