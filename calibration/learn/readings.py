"""Chooses the kind of reading that follows a column's labels: text, a bar, icons, or masks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from calibration.check.refusal import Problem, Refusal
from calibration.learn import gauges, numbers
from calibration.learn.blank import shown_in_play
from calibration.learn.labels import Example, Labelled, disagreements
from calibration.learn.text.search import find_text_line
from calibration.learn.text.spotting import words_in
from calibration.learn.text.typed_glyphs import typed_at
from device_env.common.errors import InputError
from device_env.profiles.games import Game
from device_env.profiles.profile import TIMERS
from device_env.readings.bar import Bar
from device_env.readings.base import Assets, BaseReading
from device_env.readings.digits import value_of
from device_env.readings.text import recogniser
from device_env.readings.text.context import Context
from device_env.readings.text.line import TextLine
from device_env.vision.reader import Reader

_KINDS = ("text", "icons", "bar", "digits")
_MOST_WORDS = 12


def labelled_with(names: Sequence[str], examples: Sequence[Example]) -> Labelled:
    having = (e for e in examples if all(name in e.numbers for name in names))
    return [(example, {name: example.numbers[name] for name in names}) for example in having]


def add_reading(game: Game, names: Sequence[str], playing: Sequence[Example]) -> Game:
    """A draft with a line for the first of `names`, which may also hold the second.

    If no kind reads every label, it has the first that found the number at all.
    """
    name, first = names[0], None
    if not labelled_with(names[:1], playing):
        raise Refusal(f"Every label of '{name}' is a ?. Type it for two pictures of play.")
    # In a box, labels overrule the teacher, so that a heart would pass for a 1.
    varied = len({value for _, value in _values(name, playing)}) > 1
    boxed = varied and any(name in example.boxes for example in playing)
    for kind in sorted(_KINDS, key=lambda kind: not (boxed and kind == "icons")):
        # Masks fit many places by chance, where the teacher has found that none shows the labels.
        by_chance = kind == "digits" and recogniser.is_installed()
        with suppress(InputError) if by_chance else nullcontext():
            for draft in drafts_of(kind, game, name, names, playing):
                if not misread(draft, draft.profile.numbers[name], playing):
                    return draft
                first = first or draft
    if first is None:
        raise _not_found(name, playing)
    return first


def misread(game: Game, line: BaseReading, examples: Sequence[Example]) -> list[Problem]:
    read = line.reader(Assets(game.picture, game.profile.fonts, Reader(game).fonts))
    problems = []
    for example in examples:
        if texts := {n: text for n, text in example.numbers.items() if n in line.value_names()}:
            values = read(example.area).values
            problems += differences(example, line, texts, values, examples)
    return problems


def differences(
    example: Example,
    line: BaseReading,
    texts: dict[str, str],
    values: dict[str, float | None],
    examples: Sequence[Example],
) -> list[Problem]:
    if isinstance(line, Bar) and line.name in texts and (read := values[line.name]) is not None:
        shares = gauges.shares_of(_values(line.name, examples)) or ()
        if any(e is example and abs(read - share) < gauges.BAR_SLACK for e, share in shares):
            return []
    seen = ", ".join("?" if values[name] is None else f"{values[name]:.12g}" for name in texts)
    marks = [(line.box.rect(example.size, 0.01), seen)]
    wrong = disagreements(example, texts, values)
    return [Problem(example.source, text, example.area, marks) for text in wrong]


def with_typed_glyphs(game: Game, name: str, labelled: Labelled) -> Game:
    """A draft in which a line of text also has the glyphs of these labels, where they fit it."""
    line = game.profile.numbers[name]
    assert isinstance(line, TextLine)
    context = Context(line, line.glyph_set(game.picture))
    for example, texts in labelled if line.glyphs and recogniser.is_installed() else ():
        if typed := typed_at(context, example.area, list(texts.values())):
            context.learn(typed.found.number, confirmed=True)
    return game.draft({}, {line.glyphs: context.glyphs.sheet()} if line.glyphs else {})


def with_final_numbers(game: Game, screen: str, own: Sequence[Example]) -> tuple[Game, list[str]]:
    """A draft in which an end screen gives the numbers that it shows, and warnings.

    They are where they are in play, or else where their labels are found. One that no row marks
    as shown is left out, since a high score may stand in its place.
    """
    warnings = []
    for name, line in game.profile.numbers.items():
        names = line.value_names()
        known = name in game.profile.screens[screen].numbers
        shown = any(names[0] in (*e.numbers, *e.untyped) for e in own)
        if known or not (shown and isinstance(line, TextLine)) or TIMERS.keys() & names:
            continue
        read, labelled = line.reader(Assets(game.picture, {}, {})), labelled_with(names, own)
        if all(read(e.area).values[names[0]] is not None for e in own) and not misread(
            game, line, own
        ):
            game = game.draft({"screens": {screen: {"numbers": {name: line.model_dump()}}}})
        elif labelled and recogniser.is_installed():
            try:
                found = find_text_line(names, labelled, [e for e in own if names[0] in e.untyped])
            except InputError as error:
                found = None
                warnings.append(f"The '{screen}' screen's {name} is not used. {error}")
            else:
                warnings += [f"The '{screen}' screen's {name} was not found."] * (not found)
            if found:
                settings = found[0] | {"glyphs": (path := f"{screen}-{name}-glyphs.png")}
                changes = {"screens": {screen: {"numbers": {name: settings}}}}
                game = game.draft(changes, {path: found[1]})
    return game, warnings


def drafts_of(
    kind: str, game: Game, name: str, names: Sequence[str], playing: Sequence[Example]
) -> Iterator[Game]:
    """Those in which the line `name` is of that kind, and holds the first of `names` or two."""
    groups, values = [names[:2], names[:1]][len(names) == 1 :], _values(names[0], playing)
    old = game.profile.numbers.get(name)

    def draft(settings: dict[str, Any], pictures: Mapping[str, np.ndarray] = {}) -> Game:
        replaced = dict.fromkeys(old.model_dump() if old else ())
        return game.draft({"numbers": {name: replaced | settings}}, pictures)

    for group in groups if kind == "text" and recogniser.is_installed() else ():
        labelled, untyped = (
            labelled_with(group, playing),
            [e for e in playing if group[0] in e.untyped],
        )
        paired = len(group) == 1 or group[1] == f"{group[0]}_total"
        if paired and labelled and (text := find_text_line(group, labelled, untyped)):
            path = f"{name}-glyphs.png"
            yield shown_in_play(draft(text[0] | {"glyphs": path}, {path: text[1]}), name)
    if kind == "icons" and (icons := gauges.find_icons(names[0], values)):
        yield draft(icons[0], {icons[0]["image"]: icons[1]})
    shares = gauges.shares_of(values) if kind == "bar" else None
    if shares and (bar := gauges.find_bar(names[0], shares)):
        yield draft(bar)
    for group in groups if kind == "digits" and min(value for _, value in values) >= 0 else ():
        labelled = labelled_with(group, playing)
        if labelled and (found := numbers.find_line(group, labelled)):
            yield shown_in_play(numbers.add_line(game, name, *found, labelled), name)


def _values(name: str, examples: Sequence[Example]) -> gauges.Values:
    return [(e, value_of(e.numbers[name])) for e in examples if name in e.numbers]


def _not_found(name: str, playing: Sequence[Example]) -> Refusal:
    problems = []
    for example, texts in labelled_with([name], playing):
        words = words_in(example) if recogniser.is_installed() else []
        marks = [(word.rect, word.text) for word in words if any(map(str.isdigit, word.text))]
        seen = ", ".join(repr(text) for _, text in marks[:_MOST_WORDS]) or "none"
        text = f"{example.source}: {name} is labelled {texts[name]}; the numbers seen are {seen}"
        problems.append(Problem(example.source, text, example.area, marks))
    boxed = any(name in example.boxes for example in playing)
    fix = "check its boxes" if boxed else f"add a column box_{name} with a box around it"
    if not recogniser.is_installed():
        fix, problems = (
            f"{fix}, or install the text recogniser: pip install rapidocr onnxruntime",
            [],
        )
    return Refusal(
        f"No row of digits was found that follows the labels of '{name}', nor a bar or icons. "
        f"If the pictures do show those labels, {fix}.",
        problems,
    )
