"""The profile that a new game starts from."""

from typing import Any

from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING

# Play is known by a picture that does not exist, until something better is known.
_NOT_YET = {"image": "playing.png", "box": {"anchor": "centre", "edges": [-0.1, -0.1, 0.1, 0.1]}}

BLANK: dict[str, Any] = {
    "screens": {PLAYING: {"template": _NOT_YET}},
    "actions": {
        "tap": {"kind": "tap", "box": {"anchor": "centre", "edges": [-0.25, -0.25, 0.25, 0.25]}}
    },
    "observations": {"centre": {"box": {"anchor": "centre", "edges": [-0.66, -0.66, 0.66, 0.66]}}},
}


def shown_in_play(game: Game, line: str) -> Game:
    """A draft in which seeing that line of numbers means play."""
    playing = game.profile.screens[PLAYING]
    changes: dict[str, Any] = {"shows": list(dict.fromkeys([*playing.shows, line]))}
    if playing.template and game.picture(playing.template.image) is None:
        changes["template"] = None
    return game.draft({"screens": {PLAYING: changes}})
