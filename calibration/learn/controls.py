"""Gives a profile the control that its game is played with."""

from collections.abc import Mapping
from typing import Any

from calibration.learn.blank import BLANK
from device_env.profiles.games import Game


def add_control(game: Game, kind: str, keys: Mapping[str, Any]) -> Game:
    """A draft in which it is the default. A new game's placeholder goes."""
    old, blank = game.profile.actions, game.draft({"actions": BLANK["actions"]}).profile.actions
    gone = {"tap": None} if old.get("tap") == blank["tap"] else {}
    name = kind if kind not in old or old[kind].kind == kind else f"my_{kind}"
    return game.draft({"actions": gone | {name: {"kind": kind, **keys}}, "default_actions": name})
