"""Removes or renames a part of a profile, together with all that refers to it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from calibration.learn.blank import BLANK
from calibration.web.marks import Change, Examples
from calibration.web.requests import Remove, Rename
from device_env.common.errors import InputError
from device_env.profiles.games import Game
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS, TIMERS, UNKNOWN
from device_env.readings.base import BaseReading

_NOUNS = {
    "screens": "screen",
    "numbers": "number",
    "actions": "control",
    "no_touch": "zone",
    "terms": "reward term",
}


def remove(game: Game, examples: Examples, edit: Remove) -> Change:
    profile, name = game.profile, edit.name
    if edit.part == "hide":
        changes: dict[str, Any] = {"observations": {next(iter(profile.observations)): {"hide": []}}}
        return Change(game.draft(changes), examples, "Removed the hidden areas.")
    _require(game, edit.part, name)
    gone: list[str] = []
    match edit.part:
        case "terms":
            game = game.draft({"reward": {"numbers": {name: None}}})
        case "no_touch":
            game = game.draft({"no_touch": {name: None}})
        case "actions":
            game, gone = _without_control(game, name)
        case "screens":
            game, gone = _without_screen(game, name)
            examples = tuple(example for example in examples if example.screen != name)
        case "numbers":
            values = profile.numbers[name].value_names()
            game, gone = _without_number(game, name)
            examples = tuple(e for e in examples if not e.numbers.keys() & values)
    also = f", and with it {', '.join(gone)}. Undo brings them back" * bool(gone)
    return Change(game, examples, f"Removed the {_NOUNS[edit.part]} '{name}'{also}.")


def rename(game: Game, examples: Examples, edit: Rename) -> Change:
    part, old, noun = edit.part, edit.name, _NOUNS[edit.part]
    new = edit.to.lower() if part == "screens" else edit.to
    _require(game, part, old)
    if new in getattr(game.profile, part) or (part, new) == ("screens", UNKNOWN):
        raise InputError(f"The name '{new}' is taken. Use another, or remove that {noun} first.")
    said = f"Renamed the {noun} '{old}' to '{new}'."
    if part == "screens":
        examples = tuple(replace(e, screen=new) if e.screen == old else e for e in examples)
        draft = _screen_renamed(game, old, new)
        if (ends := new in draft.profile.endings) != (old in game.profile.endings):
            said += f" It {'now ends' if ends else 'no longer ends'} an episode."
        return Change(draft, examples, said)
    if part == "numbers":
        values = _new_value_names(game, old, new)
        examples = tuple(
            replace(e, numbers=_rekeyed(e.numbers, values), boxes=_rekeyed(e.boxes, values))
            for e in examples
        )
        if values.keys() & TIMERS and not TIMERS.keys() & values.values():
            said += " It is no longer taken for a timer."
        return Change(_number_renamed(game, old, new, values), examples, said)
    changes: dict[str, Any] = {
        part: {old: None, new: getattr(game.profile, part)[old].model_dump()}
    }
    if part == "actions":
        changes["actions"] |= {other: {"touch_alternative": new} for other in _tilts(game, old)}
        if old == (game.profile.default_actions or next(iter(game.profile.actions))):
            changes["default_actions"] = new
    return Change(game.draft(changes), examples, said)


def without_values(game: Game, values: Collection[str]) -> tuple[Game, list[str]]:
    """A draft in which nothing refers to those values; and what has gone, in words."""
    profile, gone = game.profile, []
    terms: dict[str, Any] = {}
    for name, term in profile.reward.numbers.items():
        if name in values:
            terms[name] = None
            gone.append(f"the reward term of '{name}'")
        elif term.total_from in values:
            terms[name] = {"total_from": None}
            gone.append(f"the total in the reward term of '{name}'")
    gone += [f"the limit on '{name}'" for name in profile.limits if name in values]
    finals = {}
    for name, screen in profile.screens.items():
        if own := [n for n, line in screen.numbers.items() if set(line.value_names()) & {*values}]:
            finals[name] = {"numbers": dict.fromkeys(own)}
            gone.append(f"its final value on '{name}'")
    changes = {"reward": {"numbers": terms}, "limits": dict.fromkeys(values), "screens": finals}
    return game.draft(changes), gone


def without_unused_fonts(game: Game) -> Game:
    profile = game.profile
    finals = (line for screen in profile.screens.values() for line in screen.numbers.values())
    used = {font for line in (*profile.numbers.values(), *finals) for font in line.font_names()}
    return game.draft({"fonts": {font: None for font in profile.fonts if font not in used}})


def _require(game: Game, part: str, name: str) -> None:
    known = game.profile.reward.numbers if part == "terms" else getattr(game.profile, part)
    if name not in known:
        raise InputError(f"There is no {_NOUNS[part]} '{name}'. Pick one from the profile's list.")
    if (part, name) == ("screens", PLAYING):
        raise InputError(f"Every profile has the screen '{PLAYING}'. Mark it again to change it.")


def _tilts(game: Game, touch: str) -> list[str]:
    return [name for name, control in game.profile.actions.items() if control.alternative == touch]


def _without_control(game: Game, name: str) -> tuple[Game, list[str]]:
    if len(game.profile.actions) == 1:
        raise InputError("A profile needs one control. Add another before you remove this one.")
    tilts = _tilts(game, name)
    changes: dict[str, Any] = {
        "actions": {name: None, **{n: {"touch_alternative": None} for n in tilts}}
    }
    if name == game.profile.default_actions:
        changes["default_actions"] = None
    return game.draft(changes), [f"the touch alternative of '{tilt}'" for tilt in tilts]


def _without_screen(game: Game, name: str) -> tuple[Game, list[str]]:
    screens = game.profile.screens
    changes: dict[str, Any] = {other: {} for other in screens} | {name: None}
    gone = [f"its {'button' if screens[name].button else 'key'}"] * screens[name].has_way_out
    for other, screen in screens.items():
        if other != name and screen.leads_to == name:
            changes[other] |= {"leads_to": PLAYING, "button": None, "key": None, "face": None}
            gone.append(f"the {'button' if screen.button else 'key'} on '{other}' that led to it")
        if other != name and screen.counts_as == name and name not in (FAIL, SUCCESS):
            changes[other] |= {"counts_as": None}
            gone.append(f"the link by which '{other}' counted as it")
    return game.draft({"screens": changes}), gone


def _without_number(game: Game, name: str) -> tuple[Game, list[str]]:
    game, gone = without_values(game, game.profile.numbers[name].value_names())
    changes: dict[str, Any] = {}
    for other, screen in game.profile.screens.items():
        if name in screen.shows:
            changes[other] = {"shows": [shown for shown in screen.shows if shown != name]}
            if not (changes[other]["shows"] or screen.template):
                unmarked = BLANK["screens"][PLAYING]["template"]
                image = _free_path(game, f"{other}.png")
                changes[other]["template"] = unmarked | {"image": image}
                gone.append(f"the way to recognise '{other}'")
    return without_unused_fonts(game.draft({"numbers": {name: None}, "screens": changes})), gone


def _screen_renamed(game: Game, old: str, new: str) -> Game:
    screens = {name: screen.model_dump() for name, screen in game.profile.screens.items()}
    pictures: dict[str, np.ndarray] = {}
    if template := screens[old]["template"]:
        template["image"] = _moved(game, template["image"], f"{new}.png", pictures)
    for screen in screens.values():
        screen |= {key: new for key in ("leads_to", "counts_as") if screen[key] == old}
    if new in (FAIL, SUCCESS):
        screens[old]["counts_as"] = None
    return game.draft({"screens": _rekeyed(screens, {old: new}) | {old: None}}, pictures)


def _new_value_names(game: Game, old: str, new: str) -> dict[str, str]:
    if not re.fullmatch(r"[A-Za-z]\w*", new):
        raise InputError(f"'{new}' cannot name a number. Use letters, digits and _.")
    first, *more = game.profile.numbers[old].value_names()
    values = {first: new} | {name: f"{new}_total" for name in more if name == f"{first}_total"}
    if taken := {*values.values()} & ({*game.profile.value_names} - values.keys()):
        raise InputError(f"The name '{min(taken)}' is taken. Use another.")
    return values


def _number_renamed(game: Game, old: str, new: str, values: Mapping[str, str]) -> Game:
    profile = game.profile
    pictures: dict[str, np.ndarray] = {}

    def renamed(line: BaseReading) -> dict[str, Any]:
        data = line.model_dump()
        if "format" in data:
            data["format"] = re.sub(r"(?<=\{)\w+", lambda m: values.get(m[0], m[0]), data["format"])
        if "name" in data:
            data["name"] = values.get(data["name"], data["name"])
        return data

    line = renamed(profile.numbers[old])
    for key, ending in (("glyphs", "glyphs"), ("image", "icon")):
        if line.get(key):
            line[key] = _moved(game, line[key], f"{new}-{ending}.png", pictures)
    terms = {name: term.model_dump() for name, term in profile.reward.numbers.items()}
    for term in terms.values():
        term["total_from"] = values.get(term["total_from"], term["total_from"])
    limits = {name: limit.model_dump() for name, limit in profile.limits.items()}
    screens = {
        name: {
            "shows": [new if shown == old else shown for shown in screen.shows],
            "numbers": _replacing({n: renamed(f) for n, f in screen.numbers.items()}, {old: new}),
        }
        for name, screen in profile.screens.items()
    }
    changes = {
        "numbers": {old: None, new: line},
        "screens": screens,
        "reward": {"numbers": _replacing(terms, values)},
        "limits": _replacing(limits, values),
    }
    return game.draft(changes, pictures)


def _rekeyed(data: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in data.items()}


def _replacing(data: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """The changes that give `data` those keys in place of the old."""
    return dict.fromkeys(data) | _rekeyed(data, names)


def _moved(game: Game, path: str, wanted: str, pictures: dict[str, np.ndarray]) -> str:
    """A picture leaves its old name, since the next part of that name is written there."""
    free = _free_path(game, wanted)
    if (picture := game.picture(path)) is not None:
        pictures[free] = picture
    return free


def _free_path(game: Game, wanted: str) -> str:
    stem = PurePosixPath(wanted).stem
    paths = (f"{stem}-{n}.png" if n > 1 else wanted for n in count(1))
    return next(p for p in paths if p not in game.profile.pictures and game.picture(p) is None)
