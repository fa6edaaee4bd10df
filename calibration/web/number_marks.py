"""Learns a number from all the pictures that it has been marked on."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from calibration.learn import numbers
from calibration.learn.blank import shown_in_play
from calibration.learn.labels import Example, number_text
from calibration.learn.masks import add_digits
from calibration.learn.readings import (
    differences,
    drafts_of,
    labelled_with,
    misread,
    with_typed_glyphs,
)
from calibration.web.marks import Change, Examples, Question, rect_of, same_picture
from calibration.web.parts import without_unused_fonts, without_values
from calibration.web.requests import MarkNumber
from device_env.common.errors import InputError
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING
from device_env.readings.base import Assets, BaseReading, FormattedReading
from device_env.readings.digits import DigitLine, value_of
from device_env.readings.text.line import TextLine
from device_env.reward import Values
from device_env.vision.reader import Reader


def mark_number(
    game: Game, examples: Examples, edit: MarkNumber, area: np.ndarray, source: str
) -> Change:
    """A mark adds to the earlier ones. Only with the user's consent does it overrule them."""
    name, line = edit.name, game.profile.numbers.get(edit.name)
    new = _example(game, edit, area, source)
    first = next(iter(new.numbers))
    own = [example for example in examples if first in example.numbers]
    if not (edit.drag or (line and line.value_names() == list(new.numbers))):
        raise InputError(f"No number '{name}' like {edit.text} is marked. Draw a box around it.")
    if not edit.drag and (boxed := [e for e in own if same_picture(e, new) and first in e.boxes]):
        new = replace(new, boxes=boxed[-1].boxes)
    earlier = [example for example in own if not same_picture(example, new)]
    rest = [example for example in examples if first not in example.numbers]
    said = f"Added {edit.text} to '{name}'." if line else f"Added the number '{name}'."

    def change(draft: Game, marks: Sequence[Example], message: str) -> Change:
        return Change(without_unused_fonts(draft), (*rest, *marks), message)

    if line is None:
        return change(_alone(game, edit, new), [new], said)
    if not edit.drag and (read := _other_reading(game, line, new)) and edit.answer == "ask":
        text = f"'{name}' reads as {read} in this picture, and you typed {edit.text}."
        raise Question(text, {"replace": f"It does show {edit.text}"})
    marks = [*earlier, new]
    if not edit.drag or _is_the_same_number(line, new, own):
        # A line from an earlier session is not learned anew, since its pictures are gone.
        anew = _from_marks(game, edit, marks) if any(first in e.boxes for e in own) else iter(())
        ways = [_with_glyphs(game, name, new), anew]
        for draft in (draft for way in ways[:: -1 if edit.drag else 1] for draft in way):
            if not misread(draft, draft.profile.numbers[name], marks):
                return change(draft, marks, said)
    if not edit.drag:
        draft = _reading_it(_with_glyphs(game, name, new), edit, new)
        kept = agreeing(draft, earlier)
        return change(draft, [*kept, new], said + _dropped(earlier, kept))
    lost = [value for value in line.value_names() if value not in new.numbers]
    cleared, gone = without_values(game, lost)
    draft = _alone(cleared, edit, new)
    if edit.answer == "ask":
        text = (
            f"'{name}' is marked already, and this mark does not fit with that. If it is another "
            "number, give it another name. For a second phone, check what you typed; if the first "
            "was marked in an earlier session, replace it and mark that phone's picture again."
        )
        raise Question(text, {"replace": f"Replace '{name}'"})
    also = f" Removed with the old one: {', '.join(gone)}." * bool(gone)
    return change(draft, [new], f"Replaced the number '{name}'.{also}")


def agreeing(game: Game, examples: Sequence[Example]) -> Examples:
    """Those whose labels the game does not deny."""
    lines = game.profile.numbers.values()
    return tuple(e for e in examples if not any(_is_denied(game, line, e) for line in lines))


def labels_as_read(game: Game, example: Example, values: Values) -> dict[str, float]:
    """Its labels, with the reading in place of one that was judged by eye and is near enough."""
    labels: dict[str, float] = {}
    for line in game.profile.numbers.values():
        texts = {n: text for n, text in example.numbers.items() if n in line.value_names()}
        wrong = differences(example, line, texts, dict(values), [example])
        labels |= {n: value_of(text) if wrong else values[n] or 0 for n, text in texts.items()}
    return labels


def _is_denied(game: Game, line: BaseReading, example: Example) -> bool:
    return bool(example.numbers.keys() & line.value_names() and misread(game, line, [example]))


def _dropped(earlier: Sequence[Example], kept: Sequence[Example]) -> str:
    gone = ("/".join(e.numbers.values()) for e in earlier if not any(e is k for k in kept))
    labels = ", ".join(gone)
    return f" It overrules the earlier labels {labels}." if labels else ""


def _example(game: Game, edit: MarkNumber, area: np.ndarray, source: str) -> Example:
    if (text := number_text(edit.text)) is None:
        raise InputError("Type the number as the picture shows it, such as 120, 07.5, 1:05 or 3/7.")
    line, parts = game.profile.numbers.get(edit.name), text.split("/")
    kept = line.value_names() if line and len(line.value_names()) == len(parts) else None
    names = kept or [edit.name, f"{edit.name}_total"][: len(parts)]
    if not (kept or re.fullmatch(r"[A-Za-z]\w*", edit.name)):
        raise InputError(f"'{edit.name}' cannot name a number. Use letters, digits and _.")
    for other, spec in game.profile.numbers.items():
        if other != edit.name and (taken := set(names) & set(spec.value_names())):
            raise InputError(f"'{min(taken)}' is part of the number '{other}'. Use another name.")
    boxes = {names[0]: rect_of(edit.drag, area)} if edit.drag else {}
    return Example(source, area, PLAYING, dict(zip(names, parts, strict=True)), boxes)


def _other_reading(game: Game, line: BaseReading, example: Example) -> str | None:
    """What the line is sure that it shows, if that is not its label."""
    read = line.reader(Assets(game.picture, game.profile.fonts, Reader(game).fonts))
    values = [read(example.area).values[name] for name in example.numbers]
    agrees = values == list(map(value_of, example.numbers.values()))
    if agrees or None in values or not isinstance(line, FormattedReading):
        return None
    return "/".join(f"{value:.12g}" for value in values)


def _is_the_same_number(line: BaseReading, new: Example, own: Sequence[Example]) -> bool:
    """On a screen of a shape that it has not been marked on, it may stand a little apart."""
    if line.value_names() != list(new.numbers):
        return False
    (box,) = new.boxes.values()
    known = line.box.rect(new.size, 0 if any(e.size == new.size for e in own) else 0.3)
    return all(box[i] < known[i + 2] and known[i] < box[i + 2] for i in (0, 1))


def _with_glyphs(game: Game, name: str, example: Example) -> Iterator[Game]:
    """The line where it is, with the digits of one more label."""
    line, labelled = game.profile.numbers[name], [(example, example.numbers)]
    if isinstance(line, DigitLine):
        yield add_digits(game, name, labelled, insist=True)
    else:
        yield with_typed_glyphs(game, name, labelled) if isinstance(line, TextLine) else game


def _from_marks(game: Game, edit: MarkNumber, marks: Sequence[Example]) -> Iterator[Game]:
    """Masks and text stand in for each other. On screens of several sizes, text comes first."""
    name, names, line = edit.name, list(marks[-1].numbers), game.profile.numbers.get(edit.name)
    kind: str = edit.kind if edit.drag else getattr(line, "kind", edit.kind)
    kinds = ["digits", "text"] if kind == "digits" else [kind]
    if len({example.size for example in marks}) > 1:
        kinds.sort(key=lambda each: each != "text")
    masks, labelled = line is None or isinstance(line, DigitLine), labelled_with(names, marks)
    for each in kinds:
        with suppress(InputError):  # its advice is for a file of examples
            if each != "digits":
                yield from drafts_of(each, game, name, names, marks)
            elif masks and (found := numbers.find_line(names, labelled)):
                draft = numbers.add_line(game, name, *found, labelled, live=True)
                yield shown_in_play(draft, name)


def _alone(game: Game, edit: MarkNumber, example: Example) -> Game:
    return _reading_it(_from_marks(game, edit, [example]), edit, example)


def _reading_it(drafts: Iterator[Game], edit: MarkNumber, example: Example) -> Game:
    error = f"{edit.text} was not found. Draw a box around all of it, and nothing else."
    for draft in drafts:
        if not (wrong := misread(draft, draft.profile.numbers[edit.name], [example])):
            return draft
        error = f"{wrong[0].text}. Check what you typed, or try on another picture."
    raise InputError(error)
