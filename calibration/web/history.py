"""The drafts that the page has been through: undoing one, and saving the newest."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from calibration.web.editor import Draft
from device_env.common import schema
from device_env.common.errors import InputError
from device_env.profiles.games import Game, load_game
from device_env.profiles.profile import Profile
from device_env.readings.ocr.glyphs import DIGITS

# How deep under each key lies a thing that is taken whole from one side of a merge.
_DEPTHS = {"screens": 3, "reward": 3, "observations": 3}


class History:
    """Undo reaches back past a save. `start` is the game as it was loaded."""

    def __init__(self, start: Game, first: Draft) -> None:
        self._base, self._drafts = start.profile, [first]
        self._saved: Draft | None = first

    @property
    def newest(self) -> Draft:
        return self._drafts[-1]

    @property
    def unsaved(self) -> bool:
        return self.newest is not self._saved

    def add(self, draft: Draft) -> None:
        self._drafts.append(draft)

    def undo(self) -> str:
        if len(self._drafts) == 1:
            raise InputError("There is nothing to undo.")
        return f"Undone: {self._drafts.pop().message}"

    def save(self) -> str:
        """Keeps what an editor or another command has changed meanwhile, and says so."""
        note = self._take_in_changes() if not self.newest.game.is_new else ""
        game, used = self.newest.game, self.newest.game.profile.pictures
        game = replace(game, unsaved={p: image for p, image in game.unsaved.items() if p in used})
        earlier: list[Draft] = []
        for draft in self._drafts[:-1]:
            kept = _apart_from(draft.game, game)
            earlier = [*earlier, replace(draft, game=kept)] if kept else []
        self._saved = replace(self.newest, game=game.save())
        self._base, self._drafts = game.profile, [*earlier, self._saved]
        return f"Saved in {game.local.parent}.{note}"

    def _take_in_changes(self) -> str:
        theirs = load_game(self.newest.game.reference).profile
        if theirs == self._base:
            return ""

        def merged(draft: Draft, clashes: list[str]) -> Draft:
            sides = (side.model_dump() for side in (self._base, draft.game.profile, theirs))
            data = schema.without_nulls(_merged((), clashes, *sides))
            profile = schema.validate(Profile, data, "the profile's file, which changed meanwhile")
            return replace(draft, game=replace(draft.game, profile=profile))

        clashes: list[str] = []
        newest, earlier = merged(self.newest, clashes), []
        for draft in self._drafts[:-1]:
            with suppress(InputError):
                earlier.append(merged(draft, []))
        self._base, self._drafts, self._saved = theirs, [*earlier, newest], None
        but = f", except that this page's {', '.join(clashes)} came first" * bool(clashes)
        return f" The profile had been changed elsewhere. Those changes are kept{but}."


def _merged(path: tuple[str, ...], clashes: list[str], base: Any, mine: Any, theirs: Any) -> Any:
    if mine in (base, theirs):
        return theirs
    if theirs == base:
        return mine
    if path[-1:] == ("shows",):
        removed = set(base or ()) - (set(mine) & set(theirs))
        return [name for name in dict.fromkeys([*mine, *theirs]) if name not in removed]
    whole = bool(path) and len(path) >= _DEPTHS.get(path[0], 2)
    if isinstance(mine, dict) and isinstance(theirs, dict) and not whole:
        sides = base or {}, mine, theirs
        return {
            key: _merged((*path, key), clashes, *(side.get(key) for side in sides))
            for key in mine | theirs
        }
    clashes.append(".".join(path))
    return mine


def _apart_from(game: Game, saving: Game) -> Game | None:
    """`game`, such that it stays as it is when the pictures of `saving` are written, if it can."""
    touched = [path for path in game.profile.pictures if path in saving.unsaved]
    pictures = {path: image for path in touched if (image := game.picture(path)) is not None}
    lacking, fonts = set(touched) - pictures.keys(), {}
    for name, font in game.profile.fonts.items():
        digits = [int(digit) for digit in DIGITS if font.mask_file(digit) in lacking]
        fonts[name] = {"withdrawn": sorted({*font.withdrawn, *digits})}
        lacking -= set(map(font.mask_file, DIGITS))
    return None if lacking else game.draft({"fonts": fonts}, pictures)
