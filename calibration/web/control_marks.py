"""Makes a control of any kind from the page's marks, going by the fields of its model."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
import pydantic

from calibration.learn.controls import add_control
from calibration.web.marks import box_of, point_of
from calibration.web.requests import PickControl
from device_env.common.errors import InputError
from device_env.common.geometry import Box
from device_env.controls.registry import CONTROLS
from device_env.profiles.games import Game

Keys = Mapping[str, Any]

_OFFERED = ("choices", "tapped", "held", "columns", "rows")


def control_form(game: Game, kind: str) -> dict[str, Any]:
    """What the page asks for that kind: a `hint`, and the `fields` with their present values."""
    model, own = CONTROLS[kind], _in_profile(game, kind)
    fields = {
        key: own.get(key, "" if field.is_required() else field.default)
        for key, field in model.model_fields.items()
        if key in _OFFERED
    }
    if fields.get("choices"):
        fields["choices"] = ", ".join(map("+".join, fields["choices"]))
    hint = "It needs no place in the picture."
    if model.place_key:
        hint = "Draw a box." if _takes_a_box(kind) else "Click where the finger comes down."
    if "buttons" in model.model_fields:
        fields |= {"button": "", "anew": False}
        first = "Click the stick's centre and add it. Then click" if model.place_key else "Click"
        hint = f"{first} each button in turn, and add it."
    return {"hint": hint, "fields": fields}


def pick_control(
    game: Game, unfinished: Keys, edit: PickControl, area: np.ndarray
) -> tuple[Game, Keys, str]:
    """Also returns the keys of a control that still lacks buttons, and a message."""
    kind, model = edit.kind, CONTROLS[edit.kind]
    fields, place = model.model_fields, model.place_key
    old = unfinished if unfinished.get("kind") == kind else _in_profile(game, kind)
    given = edit.model_dump(include=set(_OFFERED) & fields.keys(), exclude_defaults=True)
    keys = {"kind": kind, **({} if edit.anew else old), **given}
    said = f"Added the control '{kind}'" + ", in place of the earlier one" * bool(old) + "."
    if "choices" in fields and not edit.choices:
        raise InputError("Type the keys to choose among, such as left, right, up+space.")
    if edit.drag and place and not ("buttons" in fields and place in keys):
        keys[place] = (box_of if _takes_a_box(kind) else point_of)(edit.drag, area)
    elif edit.drag and "buttons" in fields:
        buttons = keys.get("buttons", {})
        name = edit.button or next(n for i in count(1) if (n := f"button{i}") not in buttons)
        keys["buttons"] = buttons | {name: point_of(edit.drag, area)}
        said = f"{'Moved' if name in buttons else 'Added'} the button '{name}' of '{kind}'."
    elif (place or "buttons" in fields) and (place or "buttons") not in keys:
        raise InputError("Mark in the picture where the finger goes.")
    if _lacks_buttons(keys):
        return game, keys, "Added. Now click a button, and add that."
    if "buttons" in fields:
        gone = dict.fromkeys(_in_profile(game, kind).get("buttons", ()))
        keys["buttons"] = gone | keys.get("buttons", {})
    return add_control(game, kind, keys), {}, said


def _in_profile(game: Game, kind: str) -> dict[str, Any]:
    """The control that `add_control` would change."""
    named = (game.profile.actions.get(name) for name in (kind, f"my_{kind}"))
    return next((c.model_dump() for c in named if c and c.kind == kind), {})


def _takes_a_box(kind: str) -> bool:
    model = CONTROLS[kind]
    return model.model_fields[str(model.place_key)].annotation is Box


def _lacks_buttons(keys: Keys) -> bool:
    try:
        CONTROLS[keys["kind"]].model_validate(keys)
    except pydantic.ValidationError as error:
        faults = {(fault["loc"], fault["type"]) for fault in error.errors()}
        return faults <= {(("buttons",), "missing"), (("buttons",), "too_short")}
    return False
