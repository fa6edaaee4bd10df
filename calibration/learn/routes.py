"""What examples say of a screen besides its look: its key, where it leads, what it counts as."""

import re
from collections.abc import Sequence

from calibration.learn.labels import Example
from device_env.common.errors import InputError
from device_env.common.schema import suggest
from device_env.profiles.games import Game
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS, UNKNOWN

ROUTE_KEYS = ("key", "leads_to", "counts_as")

Routes = dict[str, dict[str, str]]  # by screen


def routes_of(game: Game, examples: Sequence[Example]) -> Routes:
    """One example of a screen is enough to give them. Raises if they cannot all be so."""
    routes: Routes = {}
    sources: dict[tuple[str, str], str] = {}
    for example in examples:
        for key, value in example.route.items():
            first = sources.setdefault((example.screen, key), example.source)
            if (earlier := routes.setdefault(example.screen, {}).setdefault(key, value)) != value:
                raise InputError(
                    f"The '{example.screen}' screen has the {key} '{earlier}' in {first}, and "
                    f"'{value}' in {example.source}. Make them agree, or name the screens apart."
                )
    whole: Routes = {e.screen: {} for e in examples if e.screen != UNKNOWN}
    for name, screen in game.profile.screens.items():
        whole[name] = screen.model_dump(include=set(ROUTE_KEYS), exclude_none=True)
    whole = {name: route | routes.get(name, {}) for name, route in whole.items()}
    for (name, key), source in sources.items():
        if fault := _fault(name, key, routes[name][key], whole):
            raise InputError(f"{source}: {fault}")
    return {
        n: {k: v for k, v in r.items() if (k, v) != ("counts_as", n)} for n, r in routes.items()
    }


def with_routes(game: Game, routes: Routes) -> Game:
    """A draft. What names a screen that could not be learned is left out."""
    screens, changes = game.profile.screens, {}
    known = {"leads_to": set(screens), "counts_as": {*screens, FAIL, SUCCESS}}
    for name, route in routes.items():
        usable = {key: value for key, value in route.items() if value in known.get(key, {value})}
        for look in looks_of(game, name):
            if look in screens and (look == name or look not in routes):
                changes[look] = usable
    return game.draft({"screens": changes})


def looks_of(game: Game, name: str) -> list[str]:
    """The screen, and the variants that were made for its other looks, such as `fail_2`."""
    screens = game.profile.screens
    counted = game.profile.counted_as(name) if name in screens else name
    numbered = (other for other in screens if re.fullmatch(rf"{re.escape(name)}_\d+", other))
    return [name, *(other for other in numbered if screens[other].counts_as == counted)]


def _fault(name: str, key: str, value: str, whole: Routes) -> str | None:
    if name == UNKNOWN:
        return f"a picture of 'other' is no screen, so it has no {key}. Give its screen a name."
    if key == "key":
        return None
    choices = list(whole)
    if key == "counts_as":
        if PLAYING in (name, value):
            return f"counts_as cannot join '{PLAYING}' with another screen. Leave the cell empty."
        choices = [other for other in dict.fromkeys([FAIL, SUCCESS, *whole]) if other != PLAYING]
    if value not in choices:
        return (
            f"{key} names '{value}', which is no screen{suggest(value, choices)}. Add a picture "
            f"of it, or name one of: {', '.join(choices)}."
        )
    if key == "counts_as":
        further = whole.get(value, {}).get(key, value)
        advice = f"'{value}' itself counts as '{further}'. Write that in counts_as."
        return advice if further != value else None
    way = [name, value]
    while way[-1] not in (PLAYING, *way[:-1]):
        way.append(whole[way[-1]].get(key, PLAYING))
    if way[-1] == PLAYING:
        return None
    return f"leads_to goes round in a circle: {', '.join(way)}. Let one lead to '{PLAYING}'."
