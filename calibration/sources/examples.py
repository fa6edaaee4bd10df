"""From a CSV of examples to a saved profile. What a profile already reads right is left alone."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from calibration.check.report import Audit, Report
from calibration.learn import numbers
from calibration.learn.blank import BLANK, shown_in_play
from calibration.learn.layout import fit_layout
from calibration.learn.screens import add_screen
from calibration.sources.sheet import Example, read_examples
from device_env.common.advice import command
from device_env.common.errors import InputError
from device_env.common.geometry import Rect, Size
from device_env.profiles.games import Game, load_or_start
from device_env.profiles.profile import PLAYING, TIMERS, UNKNOWN
from device_env.vision.numbers import value_of
from device_env.vision.reader import Reader

_MOST_LISTED = 5
_MOST_LOOKS = 3


def learn_from_examples(name: str, path: Path, say: Callable[[str], None]) -> tuple[Game, Report]:
    """Saves nothing unless the result reads every example as it is labelled."""
    game = load_or_start(name, BLANK)
    examples = [_in_fields(example) for example in read_examples(path)]
    say(f"Learning from {len(examples)} pictures.")
    is_new, playing = game.is_new, [example for example in examples if example.screen == PLAYING]
    names = list(dict.fromkeys(name for example in playing for name in example.numbers))
    while names:
        game, line = _learn_line(game, names, playing)
        names = [name for name in names if name not in game.profile.numbers[line].fields]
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


def _labelled(names: Sequence[str], examples: Sequence[Example]) -> numbers.Labelled:
    having = (e for e in examples if all(name in e.numbers for name in names))
    return [(example, {name: example.numbers[name] for name in names}) for example in having]


def _learn_line(game: Game, names: Sequence[str], playing: Sequence[Example]) -> tuple[Game, str]:
    """Learns the line that holds the first of `names`, which may also hold the second."""
    line = next((n for n, spec in game.profile.numbers.items() if names[0] in spec.fields), None)
    groups = [names[:2], names[:1]] if len(names) > 1 else [names[:1]]
    if line:
        groups = [list(game.profile.numbers[line].fields)]
        if not (labelled := _labelled(groups[0], playing)):
            return game, line  # masks need the whole line's text; the check still uses this part
        if (
            not numbers.misreadings(game, line, labelled)
            and not game.profile.fonts[game.profile.numbers[line].font].guessed
        ):
            return game, line
        draft = numbers.add_digits(game, line, labelled)
        if not numbers.misreadings(draft, line, labelled):
            return draft, line
    for group in groups:
        labelled = _labelled(group, playing)
        if labelled and (found := numbers.find_line(group, labelled)):
            if line:
                return _moved(
                    game, numbers.add_line(game, line, *found, labelled), line, labelled
                ), line
            line = names[0]
            return shown_in_play(numbers.add_line(game, line, *found, labelled), line), line
    boxed = any(names[0] in example.boxes for example in playing)
    fix = (
        "Check its labels and boxes"
        if boxed
        else f"Check its labels, or add a column box_{names[0]}"
    )
    raise InputError(
        f"No row of digits was found that follows the labels of '{names[0]}'. {fix}. Digits must "
        "stand apart from one another, and be lighter or darker than what is around them."
    )


def _moved(game: Game, draft: Game, line: str, labelled: numbers.Labelled) -> Game:
    """A line that has digits works on screens that these pictures may not show.

    So it keeps its font, and moves only on the evidence of several shapes of screen.
    """
    old, new = game.profile.numbers[line], draft.profile.numbers[line]
    if not Reader(game).fonts[old.font].digits:
        return shown_in_play(draft, line)
    moved = game.draft({"numbers": {line: {"box": new.box.model_dump()}}})
    moved = numbers.add_digits(moved, line, labelled)
    shapes = [example.size[0] / example.size[1] for example, _ in labelled]
    if max(shapes) / min(shapes) > 1.03 and not numbers.misreadings(moved, line, labelled):
        return moved
    wrong = numbers.misreadings(numbers.add_digits(game, line, labelled), line, labelled)
    raise InputError(
        f"Nothing was saved. {wrong[0]}, and to read it '{game.name}' would have to forget what it "
        "knows. Check the label. For another shape of screen, list pictures of the earlier ones "
        "too; for another look of the game, give --game a new name."
    )


def _learn_screen(game: Game, name: str, examples: Sequence[Example]) -> Game:
    """Pictures that its template does not match get one of their own, as another look of it."""
    # Play goes on behind a menu, so only other screens' templates must be absent from it.
    others = [e for e in examples if e.screen != name and (name != PLAYING or e.screen == UNKNOWN)]
    own, known_before = [e for e in examples if e.screen == name], Reader(game).has_template(name)
    for _ in range(_MOST_LOOKS):
        reader = Reader(game)
        readings = [(example, reader.read(example.area)) for example in own]
        own = [example for example, read in readings if name not in (read.screen, read.seen)]
        # An end screen that a working profile takes for play is far likelier a slip in the labels.
        slips = (
            known_before
            and name in game.profile.endings
            and any(r.screen == PLAYING for _, r in readings)
        )
        if not own or slips:
            break
        look = name
        if name != PLAYING and reader.has_template(name):
            look = next(n for i in count(2) if (n := f"{name}_{i}") not in game.profile.screens)
        renamed = [replace(e, boxes={look: e.boxes[name]} if name in e.boxes else {}) for e in own]
        try:
            game = add_screen(game, look, renamed, others)
        except InputError:
            if name == PLAYING or len(own) == 1:
                raise
            game = add_screen(game, look, renamed[:1], others)
        game = _with_way_out(
            game, name, look, [(e.boxes[look], e.size) for e in renamed if e.boxes]
        )
    return game


def _with_way_out(game: Game, name: str, look: str, boxes: Sequence[tuple[Rect, Size]]) -> Game:
    """A box on a screen other than play is its button."""
    screen = game.profile.screens[name]
    changes = (
        screen.model_dump(exclude={"template", "shows"}) | {"counts_as": name}
        if look != name
        else {}
    )
    if boxes and name != PLAYING and (look != name or not screen.has_way_out):
        layout = fit_layout(boxes)
        middle = layout.edges.reshape(-1, 2).mean(axis=0).round(4).tolist()
        changes["button"] = {"anchor": layout.anchor, "offset": middle}
    return game.draft({"screens": {look: changes}})


def _check(game: Game, examples: Sequence[Example]) -> tuple[Audit, list[str]]:
    reader, audit, wrong = Reader(game), Audit(), []
    for example in examples:
        reading = reader.read(example.area)
        audit.add_screen(
            game, reading, reading.seen if reading.screen == example.screen else example.screen
        )
        harmless = example.screen == UNKNOWN and reading.seen not in (
            PLAYING,
            *game.profile.endings,
        )
        if example.screen not in (reading.screen, reading.seen) and not harmless:
            label = "other" if example.screen == UNKNOWN else example.screen
            wrong.append(f"{example.source} is labelled {label}, but reads as {reading.screen}")
        elif example.screen == PLAYING:
            labels = {name: value_of(text) for name, text in example.numbers.items()}
            audit.add_labelled(reading, labels)
            wrong += numbers.disagreements(example, example.numbers, reading.values)
    return audit, wrong


def _with_reward(game: Game) -> Game:
    counts = [name for name in game.profile.value_names if name not in TIMERS]
    return game.draft({"reward": {"numbers": {name: {"weight": 0.1} for name in counts[:1]}}})


def _left_to_do(game: Game, is_new: bool, playing: Sequence[Example]) -> list[str]:
    web = f"'{command('calibrate', '--game', game.reference, '--web')}'"
    notes = [
        f"The '{name}' screen has no button, so a run would stop there. Give a box around the "
        f"button that leads back to play, or mark it with {web}."
        for name, screen in game.profile.screens.items()
        if name != PLAYING and not screen.has_way_out
    ]
    if not game.profile.endings:
        notes.append(
            "No screen is named 'fail' or 'success', so only the time limit ends an episode."
        )
    if is_new:
        counts = Counter(
            c for e in playing for text in e.numbers.values() for c in text if c.isdigit()
        )
        if once := sorted(digit for digit, seen in counts.items() if seen == 1):
            notes.append(
                f"These digits rest on one label each, so check those labels: {' '.join(once)}."
            )
        paid = "".join(f", and is paid when '{name}' rises" for name in game.profile.reward.numbers)
        notes.append(
            f"Pictures do not show how a game is played. The agent taps the middle of the "
            f"screen{paid}. Change that in profile.yaml, or with {web}."
        )
    return notes
