"""Learns a screen from a box on its picture, and its way out from a click or a key."""

from itertools import count

import numpy as np

from calibration.learn.labels import Example
from calibration.learn.screens import add_screen
from calibration.web.marks import Change, Examples, Question, point_of, rect_of, same_picture
from calibration.web.requests import Answer, MarkButton, MarkScreen
from device_env.common.errors import InputError
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.vision.reader import Reader


def mark_screen(
    game: Game, examples: Examples, edit: MarkScreen, area: np.ndarray, source: str
) -> Change:
    name = look = edit.name.lower()
    screens, reader = game.profile.screens, Reader(game)
    if name == UNKNOWN:
        raise InputError(f"'{UNKNOWN}' is kept for what no screen matches. Use another name.")
    rect, said = rect_of(edit.drag, area), f"Added the screen '{name}'."
    if reader.has_template(name):
        if edit.answer == "ask":
            choices: dict[Answer, str] = {"replace": f"Replace '{name}'"}
            choices |= {} if name == PLAYING else {"add": "Add this as another look of it"}
            text = f"'{name}' is marked already. If this is another screen, give it another name."
            raise Question(text, choices)
        said = f"Replaced the template of '{name}'."
        if edit.answer == "add" and name != PLAYING:
            look = next(n for i in count(2) if (n := f"{name}_{i}") not in screens)
            said = f"Added the screen '{look}', which counts as '{name}'."
    new = Example(source, area, look, boxes={look: rect})
    # A picture that was taken for play, for the sake of its numbers, is now known better.
    kept = [
        e
        for e in examples
        if e.numbers or not (e.screen == look != PLAYING or _is_relabelled(e, new))
    ]
    others = [e for e in kept if name not in (e.screen, PLAYING) and not _is_relabelled(e, new)]
    try:
        draft = add_screen(game, look, [new], others, any_shape=False)
    except InputError as error:
        if (seen := reader.read(area).seen) not in (UNKNOWN, PLAYING, name):
            raise InputError(
                f"This picture is the screen '{seen}' already. Rename or remove that, or draw a "
                "box around something that only this one shows."
            ) from error
        raise InputError(
            f"Nothing in this box sets '{name}' apart from play and the other screens. Draw it "
            "around lettering or a shape that only this screen shows."
        ) from error
    if look != name:
        alike = screens[name].model_dump(include={"button", "key", "leads_to"})
        draft = draft.draft(
            {"screens": {look: alike | {"counts_as": game.profile.counted_as(name)}}}
        )
    return Change(draft, (*kept, new), said)


def mark_button(game: Game, examples: Examples, edit: MarkButton, area: np.ndarray) -> Change:
    """Without a click, the screen keeps any button that it has."""
    name, leads_to, screens = edit.name.lower(), edit.leads_to.lower(), game.profile.screens
    for screen in (name, leads_to):
        if screen not in screens:
            raise InputError(f"There is no screen '{screen}' yet. Mark it as a screen first.")
    if not (edit.drag or edit.key or screens[name].button):
        raise InputError("Click on the button in the picture, or name a key.")
    button = {"button": point_of(edit.drag, area)} if edit.drag else {}
    draft = game.draft({"screens": {name: button | {"key": edit.key, "leads_to": leads_to}}})
    instead = ", in place of the one that it had" * screens[name].has_way_out
    return Change(draft, examples, f"Added the way from '{name}' to '{leads_to}'{instead}.")


def _is_relabelled(example: Example, new: Example) -> bool:
    return example.screen == PLAYING and same_picture(example, new)
