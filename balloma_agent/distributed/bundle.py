"""A game and one phone's fit, for a computer that has none of our files."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from balloma_agent.distributed.discovery import Phone
from device_env.common import files, schema
from device_env.common.pictures import write_picture
from device_env.profiles.fit import Fit, load_fit, save_fit
from device_env.profiles.games import PROFILE_FILE, PROFILE_VERSION, Game, load_game


@dataclass(frozen=True)
class ProfileBundle:
    name: str
    reference: str
    profile: dict[str, Any]
    pictures: dict[str, np.ndarray]
    fit: Fit | None

    @classmethod
    def of(cls, game: Game, phone: Phone | None = None) -> "ProfileBundle":
        profile, paths = game.profile, game.profile.pictures
        pictures = {path: image for path in paths if (image := game.picture(path)) is not None}
        fit = None
        if phone:
            fit = load_fit(game, phone.name) or (
                load_fit(game, phone.serial) if phone.here else None
            )
            fit = fit and fit.model_copy(update={"device": phone.serial})
        return cls(game.name, game.reference, profile.model_dump(mode="json"), pictures, fit)

    @contextmanager
    def unpacked(self) -> Iterator[Game]:
        """In a folder of its own, so that no two phones write to one profile."""
        with tempfile.TemporaryDirectory(prefix="balloma-agent-") as folder:
            home = Path(folder, self.name)
            files.write_versioned(home / PROFILE_FILE, PROFILE_VERSION, self.profile)
            for path, image in self.pictures.items():
                write_picture(home / path, image)
            game = replace(load_game(home), original=self.reference)
            if self.fit:
                save_fit(game, self.fit)
            yield game

    def lay_over(self, game: Game) -> Game:
        """Saves what this has, and `game` lacks or has otherwise."""
        old = ProfileBundle.of(game)
        changes = schema.difference(old.profile, self.profile)
        pictures = {
            path: image
            for path, image in self.pictures.items()
            if path not in old.pictures or not np.array_equal(image, old.pictures[path])
        }
        return game.draft(changes, pictures).save() if changes or pictures else game
