"""From labelled frames to a saved profile. What a profile already reads right is left alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from calibration.check.report import Audit, Report
from calibration.learn.blank import shown_in_play
from calibration.learn.labels import Example, Labelled, disagreements
from calibration.learn.layout import fit_layout
from calibration.learn.masks import add_digits, digit_lines
from calibration.learn.numbers import add_line, find_line, misreadings
from calibration.learn.screens import add_screen
from device_env.common.advice import command
from device_env.common.errors import InputError
from device_env.common.geometry import Rect, Size
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, TIMERS, UNKNOWN
from device_env.readings.digits import value_of
from device_env.readings.ocr.glyphs import DIGITS
from device_env.vision.reader import Reader

_MOST_LISTED = 5
_MOST_VARIANTS = 3


def learn_from_examples(
    game: Game, given: Sequence[Example], say: Callable[[str], None]
) -> tuple[Game, Report]:
    """Saves nothing unless the result reads every example as it is labelled."""
    examples = [_in_fields(example) for example in given]
    say(f"Learning from {len(examples)} pictures.")
    is_new, playing = game.is_new, [example for example in examples if example.screen == PLAYING]
    names = list(dict.fromkeys(name for example in playing for name in example.numbers))
    while names:
        game, line = _learn_line(game, names, playing)
        names = [name for name in names if name not in game.profile.numbers[line].value_names()]
    for screen in dict.fromkeys(e.screen for e in examples if e.screen != UNKNOWN):
        if screen != PLAYING or not game.profile.screens[PLAYING].shows:
            game = _learn_screen(game, screen, examples)
    audit, wrong = _check(game, examples)
    if wrong:
        more = f"\n  and {len(wrong) - _MOST_LISTED} more" * (len(wrong) > _MOST_LISTED)
        raise InputError(
            "Nothing was saved, because these examples would be read otherwise than labelled. "
            "Check their labels and boxes.\n  " + "\n  ".join(wrong[:_MOST_LISTED]) + more
        )
    game = (_with_reward(game) if is_new else game).save()
    report = audit.report(game)
    return game, replace(report, warnings=[*report.warnings, *_left_to_do(game, is_new, playing)])


def _in_fields(example: Example) -> Example:
    """A label like 3/7 is two values."""
    fields: dict[str, str] = {}
    for name, text in example.numbers.items():
        fields |= dict(zip((name, f"{name}_total"), text.split("/"), strict=False))
    return replace(example, numbers=fields)


def _labelled(names: Sequence[str], examples: Sequence[Example]) -> Labelled:
    having = (e for e in examples if all(name in e.numbers for name in names))
    return [(example, {name: example.numbers[name] for name in names}) for example in having]


def _learn_line(game: Game, names: Sequence[str], playing: Sequence[Example]) -> tuple[Game, str]:
    """Learns the line that holds the first of `names`, which may also hold the second."""
    line = next((n for n, s in game.profile.numbers.items() if names[0] in s.value_names()), None)
    groups = [names[:2], names[:1]] if len(names) > 1 else [names[:1]]
    if line:
        spec, groups = digit_lines(game).get(line), [game.profile.numbers[line].value_names()]
        if not (spec and (labelled := _labelled(groups[0], playing))):
            return game, line  # masks need a whole line of digits; the check still uses the labels
        if not (misreadings(game, line, labelled) or game.profile.fonts[spec.font].guessed):
            return game, line
        draft = add_digits(game, line, labelled)
        if not misreadings(draft, line, labelled):
            return draft, line
    for group in groups:
        labelled = _labelled(group, playing)
        if labelled and (found := find_line(group, labelled)):
            name = line or names[0]
            draft = add_line(game, name, *found, labelled)
            return _moved(game, draft, line, labelled) if line else shown_in_play(draft, name), name
    boxed = any(names[0] in example.boxes for example in playing)
    fix = " and boxes" if boxed else f", or add a column box_{names[0]}"
    raise InputError(
        f"No row of digits was found that follows the labels of '{names[0]}'. Check its labels"
        f"{fix}. Digits must stand apart from one another, and be lighter or darker than what is "
        "around them."
    )


def _moved(game: Game, draft: Game, line: str, labelled: Labelled) -> Game:
    """A line that has digits works on screens that these pictures may not show.

    So it keeps its font, and moves only on the evidence of several shapes of screen.
    """
    old, new = digit_lines(game)[line], digit_lines(draft)[line]
    if not Reader(game).fonts[old.font].digits:
        return shown_in_play(draft, line)
    moved = game.draft({"numbers": {line: {"box": new.box.model_dump()}}})
    moved = add_digits(moved, line, labelled)
    shapes = [example.size[0] / example.size[1] for example, _ in labelled]
    if max(shapes) / min(shapes) > 1.03 and not misreadings(moved, line, labelled):
        return moved
    wrong = misreadings(add_digits(game, line, labelled), line, labelled)
    raise InputError(
        f"Nothing was saved. {wrong[0]}, and to read it '{game.name}' would have to forget what it "
        "knows. Check the label. For another shape of screen, list pictures of the earlier ones "
        "too; for another look of the game, give --game a new name."
    )


def _learn_screen(game: Game, name: str, examples: Sequence[Example]) -> Game:
    """Pictures that its template does not match get one of their own, as a variant of it."""
    # Play goes on behind a menu, so only other screens' templates must be absent from it.
    others = [e for e in examples if e.screen != name and (name != PLAYING or e.screen == UNKNOWN)]
    own, known_before = [e for e in examples if e.screen == name], Reader(game).has_template(name)
    for _ in range(_MOST_VARIANTS):
        reader = Reader(game)
        readings = [(example, reader.read(example.area)) for example in own]
        own = [example for example, read in readings if name not in (read.screen, read.seen)]
        # An end screen that a working profile takes for play is far likelier to be mislabelled.
        taken_for_play = any(read.screen == PLAYING for _, read in readings)
        if not own or (known_before and name in game.profile.endings and taken_for_play):
            break
        variant = name
        if name != PLAYING and reader.has_template(name):
            variant = next(n for i in count(2) if (n := f"{name}_{i}") not in game.profile.screens)
        try:
            game = add_screen(game, variant, own, others)
        except InputError:
            if name == PLAYING or len(own) == 1:
                raise
            game = add_screen(game, variant, own[:1], others)
        boxes = [(e.boxes[name], e.size) for e in own if name in e.boxes]
        game = _with_way_out(game, name, variant, boxes)
    return game


def _with_way_out(game: Game, name: str, variant: str, boxes: Sequence[tuple[Rect, Size]]) -> Game:
    """A box on a screen other than play is its button."""
    screen = game.profile.screens[name]
    changes: dict[str, Any] = {}
    if variant != name:
        changes = screen.model_dump(exclude={"template", "shows"}) | {"counts_as": name}
    if boxes and name != PLAYING and (variant != name or not screen.has_way_out):
        changes["button"] = fit_layout(boxes).point().model_dump()
    return game.draft({"screens": {variant: changes}})


def _check(game: Game, examples: Sequence[Example]) -> tuple[Audit, list[str]]:
    reader, audit, wrong = Reader(game), Audit(), []
    for example in examples:
        reading = reader.read(example.area)
        truth = reading.seen if reading.screen == example.screen else example.screen
        audit.add_screen(game, reading, truth)
        harmless = truth == UNKNOWN and reading.seen not in (PLAYING, *game.profile.endings)
        if example.screen not in (reading.screen, reading.seen) and not harmless:
            label = "other" if example.screen == UNKNOWN else example.screen
            wrong.append(f"{example.source} is labelled {label}, but reads as {reading.screen}")
        elif example.screen == PLAYING:
            labels = {name: value_of(text) for name, text in example.numbers.items()}
            audit.add_labelled(reading, labels)
            wrong += disagreements(example, example.numbers, reading.values)
    return audit, wrong


def _with_reward(game: Game) -> Game:
    counts = [name for name in game.profile.value_names if name not in TIMERS]
    return game.draft({"reward": {"numbers": {name: {"weight": 0.1} for name in counts[:1]}}})


def _left_to_do(game: Game, is_new: bool, playing: Sequence[Example]) -> Iterator[str]:
    web = f"'{command('calibrate', '--game', game.reference, '--web')}'"
    for name, screen in game.profile.screens.items():
        if name != PLAYING and not screen.has_way_out:
            yield (
                f"The '{name}' screen has no button, so a run would stop there. Give a box around "
                f"the button that leads back to play, or mark it with {web}."
            )
    if not game.profile.endings:
        yield "No screen is named 'fail' or 'success', so only the time limit ends an episode."
    if is_new:
        labels = "".join(text for example in playing for text in example.numbers.values())
        if once := [digit for digit in DIGITS if labels.count(digit) == 1]:
            yield f"These digits rest on one label each, so check those labels: {' '.join(once)}."
        paid = "".join(f", and is paid when '{name}' rises" for name in game.profile.reward.numbers)
        yield (
            f"Pictures do not show how a game is played. The agent taps the middle of the "
            f"screen{paid}. Change that in profile.yaml, or with {web}."
        )
