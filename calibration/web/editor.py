"""Turns what the user marks on a picture into changes to a draft of the profile."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibration.learn import numbers
from calibration.learn.blank import BLANK, shown_in_play
from calibration.learn.controls import add_control
from calibration.learn.labels import Example, number_text
from calibration.learn.layout import fit_layout
from calibration.learn.masks import add_digits, digit_lines
from calibration.learn.readings import drafts_of, misread, with_typed_glyphs
from calibration.learn.screens import add_screen
from calibration.web import requests
from device_env.common.errors import InputError
from device_env.common.geometry import Box, Rect, size_of
from device_env.controls.registry import CONTROLS
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING
from device_env.readings.digits import DigitLine
from device_env.readings.text.line import TextLine


@dataclass(frozen=True)
class Draft:
    """`examples` are the pictures that have been marked, which later templates must not match."""

    game: Game
    examples: tuple[Example, ...] = ()

    def edited(self, edit: requests.Edit, area: np.ndarray) -> "Draft":
        match edit:
            case requests.MarkScreen():
                return self._screen(edit, area)
            case requests.MarkNumber():
                return self._number(edit, area)
            case requests.MarkButton():
                changes = self._button(edit, area)
            case requests.MarkZone():
                changes = self._zone(edit, area)
            case requests.PickControl():
                return replace(self, game=self._control(edit, area))
            case requests.SetTerm():
                term = edit.term.model_dump(exclude_unset=True)
                changes = {"reward": {"numbers": {edit.name: term}}}
            case requests.SetEnds():
                changes = {"reward": edit.model_dump(exclude={"do"})}
            case requests.Remove():
                changes = self._removal(edit)
        return replace(self, game=self.game.draft(changes))

    def _screen(self, edit: requests.MarkScreen, area: np.ndarray) -> "Draft":
        name = edit.name.lower()
        example = Example("this picture", area, name, boxes={name: _rect(edit.drag, area)})
        others = [other for other in self.examples if name not in (other.screen, PLAYING)]
        game = add_screen(self.game, name, [example], others, any_shape=False)
        return Draft(game, (*self.examples, example))

    def _number(self, edit: requests.MarkNumber, area: np.ndarray) -> "Draft":
        if (text := number_text(edit.text)) is None:
            raise InputError(
                "Type the number as the picture shows it, such as 120, 07.5, 1:05 or 3/7."
            )
        line, parts = self.game.profile.numbers.get(edit.name), text.split("/")
        kept = line.value_names() if line and len(line.value_names()) == len(parts) else None
        names = kept or [edit.name, f"{edit.name}_total"][: len(parts)]
        boxes = {names[0]: _rect(edit.drag, area)} if edit.drag else {}
        texts = dict(zip(names, parts, strict=True))
        example = Example("This picture", area, PLAYING, texts, boxes)
        drafts: Iterable[Game] = []
        if edit.drag:
            drafts = self._boxed(edit, example)
        elif kept and isinstance(line, DigitLine):
            drafts = [add_digits(self.game, edit.name, [(example, texts)], insist=True)]
        elif kept and isinstance(line, TextLine):
            drafts = [with_typed_glyphs(self.game, edit.name, [(example, texts)])]
        error = f"{text} was not found. Draw a box around all of it, and nothing else."
        for game in drafts:
            if not (wrong := misread(game, game.profile.numbers[edit.name], [example])):
                return Draft(game, (*self.examples, example))
            error = f"{wrong[0].text}. Check what you typed, or try on another picture."
        raise InputError(error)

    def _boxed(self, edit: requests.MarkNumber, example: Example) -> Iterator[Game]:
        """Digits that masks cannot read are tried as text."""
        names, labelled = list(example.numbers), [(example, example.numbers)]
        masks = edit.name in digit_lines(self.game) or edit.name not in self.game.profile.numbers
        if edit.kind == "digits" and masks and (found := numbers.find_line(names, labelled)):
            game = numbers.add_line(self.game, edit.name, *found, labelled, live=True)
            yield shown_in_play(game, edit.name)
        kind = edit.kind.replace("digits", "text")
        yield from drafts_of(kind, self.game, edit.name, names, [example])

    def _button(self, edit: requests.MarkButton, area: np.ndarray) -> dict[str, Any]:
        name, leads_to = edit.name.lower(), edit.leads_to.lower()
        for screen in (name, leads_to):
            if screen not in self.game.profile.screens:
                raise InputError(f"There is no screen '{screen}' yet. Mark it as a screen first.")
        if not (edit.drag or edit.key):
            raise InputError("Click on the button in the picture, or name a key.")
        button = edit.drag and _point(edit.drag, area)
        return {"screens": {name: {"button": button, "key": edit.key, "leads_to": leads_to}}}

    def _zone(self, edit: requests.MarkZone, area: np.ndarray) -> dict[str, Any]:
        profile, box = self.game.profile, _box(edit.drag, area)
        name, view = next(iter(profile.observations.items()))
        if edit.use == "no_touch":
            labels = (f"zone{count + 1}" for count in range(len(profile.no_touch) + 1))
            return {"no_touch": {next(n for n in labels if n not in profile.no_touch): box}}
        hidden = [*(old.model_dump() for old in view.hide), box]
        return {"observations": {name: {"hide": hidden} if edit.use == "hide" else {"box": box}}}

    def _control(self, edit: requests.PickControl, area: np.ndarray) -> Game:
        control, keys = CONTROLS[edit.kind], dict[str, Any]()
        if "choices" in control.model_fields:
            if not edit.choices:
                raise InputError("Type the keys to choose among, such as left, right, up+space.")
            keys["choices"] = edit.choices
        if key := control.place_key:
            if edit.drag is None:
                raise InputError("Mark in the picture where the finger goes.")
            is_box = control.model_fields[key].annotation is Box
            keys[key] = (_box if is_box else _point)(edit.drag, area)
        return add_control(self.game, edit.kind, keys)

    def _removal(self, edit: requests.Remove) -> dict[str, Any]:
        profile, name = self.game.profile, edit.name
        if edit.part == "terms":
            return {"reward": {"numbers": {name: None}}}
        if edit.part == "hide":
            return {"observations": {next(iter(profile.observations)): {"hide": []}}}
        changes: dict[str, Any] = {edit.part: {name: None}}
        if edit.part == "actions" and name == profile.default_actions:
            changes["default_actions"] = None
        if edit.part == "screens":
            led = [other for other, screen in profile.screens.items() if screen.leads_to == name]
            no_way_out = {"leads_to": PLAYING, "button": None, "key": None}
            changes["screens"] |= {other: no_way_out for other in led if other != name}
        if edit.part == "numbers" and (line := profile.numbers.get(name)):
            playing = profile.screens[PLAYING]
            shows = [shown for shown in playing.shows if shown != name]
            placeholder = BLANK["screens"][PLAYING] if not (shows or playing.template) else {}
            changes["screens"] = {PLAYING: {"shows": shows, **placeholder}}
            changes["reward"] = {"numbers": dict.fromkeys(line.value_names())}
            changes["limits"] = dict.fromkeys(line.value_names())
            finals = (n for n, screen in profile.screens.items() if name in screen.numbers)
            changes["screens"] |= {screen: {"numbers": {name: None}} for screen in finals}
            others = (other for n, other in profile.numbers.items() if n != name)
            used = {font for other in others for font in other.font_names()}
            changes["fonts"] = {font: None for font in line.font_names() if font not in used}
        return changes


def _rect(drag: requests.Drag, area: np.ndarray) -> Rect:
    width, height = size_of(area)
    (left, right), (top, bottom) = sorted(drag[::2]), sorted(drag[1::2])
    rect = Rect(*map(round, (left * width, top * height, right * width, bottom * height)))
    if min(rect.size) < max(4, 0.01 * min(width, height)):
        raise InputError("Drag in the picture to draw a box.")
    return rect


def _box(drag: requests.Drag, area: np.ndarray) -> dict[str, Any]:
    return fit_layout([(_rect(drag, area), size_of(area))]).box().model_dump()


def _point(drag: requests.Drag, area: np.ndarray) -> dict[str, Any]:
    x, y = (round((drag[i] + drag[i + 2]) / 2 * size_of(area)[i]) for i in (0, 1))
    return fit_layout([(Rect(x, y, x, y), size_of(area))]).point().model_dump()
