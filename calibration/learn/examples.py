"""From labelled frames to a saved profile. What a profile already reads right is left alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from calibration.check.refusal import Problem, Refusal, described
from calibration.check.report import Audit, Report
from calibration.learn.blank import shown_in_play
from calibration.learn.labels import Example, Labelled
from calibration.learn.layout import fit_layout
from calibration.learn.masks import add_digits, digit_lines
from calibration.learn.numbers import add_line, find_line, misreadings
from calibration.learn.readings import (
    add_reading,
    differences,
    labelled_with,
    misread,
    with_final_numbers,
    with_typed_glyphs,
)
from calibration.learn.routes import looks_of, routes_of, with_routes
from calibration.learn.screens import add_screen
from calibration.learn.text.landmark import add_landmark
from calibration.learn.text.spotting import words_in
from device_env.common.advice import command
from device_env.common.errors import InputError
from device_env.common.geometry import Rect, Size
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, TIMERS, UNKNOWN
from device_env.readings.base import FormattedReading
from device_env.readings.digits import DigitLine, value_of
from device_env.readings.ocr.glyphs import DIGITS
from device_env.readings.text import recogniser
from device_env.readings.text.line import TextLine
from device_env.vision.reader import Reader, Reading

_MOST_VARIANTS = 3


@dataclass(frozen=True)
class Lesson:
    """A draft, and any reasons not to save it. `screens` are those that it reads right."""

    game: Game
    report: Report
    refusals: list[Refusal]
    screens: list[str]


def learn_from_examples(game: Game, given: Sequence[Example], say: Callable[[str], None]) -> Lesson:
    """It goes on after a refusal, so as to find them all."""
    examples = [_in_fields(example) for example in given]
    routes = routes_of(game, examples)
    say(f"Learning from {len(examples)} pictures.")
    # A profile that an earlier refusal left has only screens.
    is_new = game.is_new or not Reader(game).knows(PLAYING)
    playing = [example for example in examples if example.screen == PLAYING]
    refusals, warnings = list[Refusal](), list[str]()
    names = list(dict.fromkeys(n for e in playing for n in (*e.numbers, *sorted(e.untyped))))
    lines = list(game.profile.numbers)
    while names:
        say(f"Looking for '{names[0]}'.")
        with _kept_in(refusals):
            game = _learn_line(game, names, playing)
        line = _line_of(game, names[0])
        names = [name for name in names[1:] if not line or _line_of(game, name) != line]
    has_numbers, failed = not refusals, set()
    for screen in dict.fromkeys(e.screen for e in examples if e.screen != UNKNOWN):
        if screen != PLAYING or (has_numbers and not game.profile.screens[PLAYING].shows):
            say(f"Learning the '{screen}' screen.")
            failed.add(screen)
            with _kept_in(refusals, [e for e in examples if e.screen == screen]):
                game = _learn_screen(game, screen, examples)
                failed.remove(screen)
    game = with_routes(game, routes)
    if has_numbers and list(game.profile.numbers) != lines:
        game = _with_landmark(game, examples)
    for screen in game.profile.endings if has_numbers else ():
        if own := _showing(game, screen, examples):
            game, said = with_final_numbers(game, screen, own)
            warnings += said
    say("Checking every picture.")
    judged = [
        e for e in examples if e.screen not in failed and (has_numbers or e.screen != PLAYING)
    ]
    audit, problems, doubts = _check(game, judged)
    if problems:
        cause = "These examples would be read otherwise than labelled. If a label is right, give "
        refusals.append(Refusal(cause + "a box for it, or leave that picture out.", problems))
    wrong = {problem.source for problem in problems}
    failed |= {example.screen for example in examples if example.source in wrong}
    screens = [
        name
        for name in game.profile.screens
        if not {name, game.profile.counted_as(name)} & {*failed, PLAYING}
    ]
    game = _with_reward(game, playing) if is_new else game
    report = audit.report(game)
    warnings += [*doubts, *report.warnings, *_left_to_do(game, is_new, playing)]
    return Lesson(game, replace(report, warnings=warnings), refusals, screens)


def keep(start: Game, lesson: Lesson) -> Game:
    """Saves the draft. If it is refused, saves only its new screens, and raises."""
    if not lesson.refusals:
        return lesson.game.save()
    profile, pictures = lesson.game.profile, lesson.game.unsaved
    new = {
        name: profile.screens[name] for name in lesson.screens if name not in start.profile.screens
    }
    there = {*start.profile.screens, *new}
    for name, screen in new.items():
        if screen.leads_to not in there:
            new[name] = screen.model_copy(update={"leads_to": PLAYING})
    kept = "Nothing was saved."
    if new:
        screens = {name: screen.model_dump(exclude={"numbers"}) for name, screen in new.items()}
        paths = [screen.template.image for screen in new.values() if screen.template]
        start.draft({"screens": screens}, {path: pictures[path] for path in paths}).save()
        kept = f"Only these screens were saved: {', '.join(new)}."
    raise InputError(f"{described(lesson.refusals, start.name)} {kept}")


@contextmanager
def _kept_in(refusals: list[Refusal], pictures: Sequence[Example] = ()) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusals.append(refusal)
    except InputError as error:
        refusals.append(Refusal(str(error), [_words_seen(example) for example in pictures]))


def _words_seen(example: Example) -> Problem:
    marks = [(w.rect, w.text) for w in (words_in(example) if recogniser.is_installed() else ())]
    seen = ", ".join(repr(text) for _, text in marks[:8]) or "none"
    return Problem(
        example.source, f"{example.source}: the words seen are {seen}", example.area, marks
    )


def _showing(game: Game, screen: str, examples: Sequence[Example]) -> list[Example]:
    counted, reader = game.profile.counted_as(screen), Reader(game)
    own = [e for e in examples if e.screen == counted or screen in looks_of(game, e.screen)]
    return [example for example in own if reader.read(example.area).seen == screen]


def _with_landmark(game: Game, examples: Sequence[Example]) -> Game:
    lines = (game.profile.numbers[name] for name in game.profile.screens[PLAYING].shows)
    line = next((line for line in lines if isinstance(line, TextLine)), None)
    playing, others = ([e for e in examples if e.screen == name] for name in (PLAYING, UNKNOWN))
    return add_landmark(game, line, playing, others) if line else game


def _in_fields(example: Example) -> Example:
    """A label like 3/7 is two values."""
    fields: dict[str, str] = {}
    for name, text in example.numbers.items():
        fields |= dict(zip((name, f"{name}_total"), text.split("/"), strict=False))
    return replace(example, numbers=fields)


def _line_of(game: Game, value: str) -> str | None:
    return next(
        (n for n, line in game.profile.numbers.items() if value in line.value_names()), None
    )


def _learn_line(game: Game, names: Sequence[str], playing: Sequence[Example]) -> Game:
    """Learns the line that holds the first of `names`, which may also hold the second."""
    if not (line := _line_of(game, names[0])):
        return add_reading(game, names, playing)
    spec = game.profile.numbers[line]
    if not (labelled := labelled_with(spec.value_names(), playing)):
        return game  # the check still uses the labels
    if isinstance(spec, TextLine) and misread(game, spec, playing):
        game = with_typed_glyphs(game, line, labelled)
        if wrong := misread(game, spec, playing):
            raise Refusal(_would_forget(game), wrong)
    if not isinstance(spec, DigitLine):
        return game
    if not (misreadings(game, line, labelled) or game.profile.fonts[spec.font].guessed):
        return game
    if not misreadings(draft := add_digits(game, line, labelled), line, labelled):
        return draft
    if found := find_line(spec.value_names(), labelled):
        return _moved(game, add_line(game, line, *found, labelled), line, labelled)
    cause = f"No row of digits was found that follows the labels of '{names[0]}'. Give it a box."
    raise Refusal(cause, misread(draft, spec, playing))


def _would_forget(game: Game) -> str:
    return (
        f"To read these, '{game.name}' would have to forget what it knows. Check the labels. For "
        "another shape of screen, list pictures of the earlier ones too; for another look of the "
        "game, give --game a new name."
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
    pictures = [example for example, _ in labelled]
    raise Refusal(_would_forget(game), misread(add_digits(game, line, labelled), old, pictures))


def _learn_screen(game: Game, name: str, examples: Sequence[Example]) -> Game:
    """Pictures that its template does not match get one of their own, as a variant of it."""
    # Play goes on behind a menu, so only other screens' templates must be absent from it.
    others = [e for e in examples if e.screen != name and (name != PLAYING or e.screen == UNKNOWN)]
    own, known_before = [e for e in examples if e.screen == name], Reader(game).has_template(name)
    for _ in range(_MOST_VARIANTS):
        reader = Reader(game)
        readings = [(example, reader.read(example.area)) for example in own]
        own = [example for example, read in readings if not _reads_as(game, read, name)]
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


def _reads_as(game: Game, reading: Reading, screen: str) -> bool:
    return reading.screen == screen or reading.seen in looks_of(game, screen)


def _with_way_out(game: Game, name: str, variant: str, boxes: Sequence[tuple[Rect, Size]]) -> Game:
    """A box on a screen other than play is its button."""
    screen = game.profile.screens[name]
    changes: dict[str, Any] = {}
    if variant != name:
        changes = screen.model_dump(exclude={"template", "shows"})
        changes["counts_as"] = game.profile.counted_as(name)
    if boxes and name != PLAYING and (variant != name or not screen.has_way_out):
        changes["button"] = fit_layout(boxes).point().model_dump()
    return game.draft({"screens": {variant: changes}})


def _check(game: Game, examples: Sequence[Example]) -> tuple[Audit, list[Problem], list[str]]:
    """Also returns warnings, for pictures of play that have no typed label to be held to."""
    reader, audit, problems, doubts = Reader(game), Audit(), [], []
    playing = [example for example in examples if example.screen == PLAYING]
    for example in examples:
        reading = reader.read(example.area)
        right = _reads_as(game, reading, example.screen)
        truth = reading.seen if right else example.screen
        audit.add_screen(game, reading, truth)
        harmless = truth == UNKNOWN and reading.seen not in (PLAYING, *game.profile.endings)
        if not (right or harmless):
            label = "other" if example.screen == UNKNOWN else example.screen
            text = f"{example.source} is labelled {label}, but reads as {reading.screen}."
            text += reading.nearest * (reading.screen == UNKNOWN)
            untyped = example.screen == PLAYING and game.profile.numbers and not example.numbers
            if untyped and reading.screen == UNKNOWN:
                doubts.append(text)
            else:
                problems.append(
                    Problem(example.source, text, example.area, _marks(game, example, reading))
                )
        elif example.screen == PLAYING:
            for line in game.profile.numbers.values():
                texts = {n: t for n, t in example.numbers.items() if n in line.value_names()}
                wrong = differences(example, line, texts, reading.values, playing)
                labels = {
                    n: value_of(t) if wrong else reading.values[n] or 0 for n, t in texts.items()
                }
                audit.add_labelled(reading, labels)
                problems += wrong
            unread = [name for name in sorted(example.untyped) if reading.values.get(name) is None]
            doubts += [
                f"{example.source}: {name} cannot be read. Type it, to teach its digits."
                for name in unread
            ]
    return audit, problems, doubts


def _marks(game: Game, example: Example, reading: Reading) -> list[tuple[Rect, str]]:
    screens = game.profile.screens
    marks = [
        (t.box, f"{n} {score:.2f}")
        for n, score in reading.scores.items()
        if (t := screens[n].template)
    ]
    marks += [(line.box, name) for name, line in game.profile.numbers.items()]
    return [(box.rect(example.size), text) for box, text in marks]


def _with_reward(game: Game, playing: Sequence[Example]) -> Game:
    """The first number is paid for as it rises. A bar or icons may mean anything, good or bad."""
    lines = [line for line in game.profile.numbers.values() if isinstance(line, FormattedReading)]
    terms = {}
    for name in [name for line in lines for name in line.value_names() if name not in TIMERS][:1]:
        signed = any(example.numbers.get(name, "").startswith("-") for example in playing)
        terms[name] = {"weight": 0.1, "goes": "both" if signed else "up"}
    return game.draft({"reward": {"numbers": terms}})


def _left_to_do(game: Game, is_new: bool, playing: Sequence[Example]) -> Iterator[str]:
    web = f"'{command('calibrate', '--game', game.reference, '--web')}'"
    for name, screen in game.profile.screens.items():
        if name != PLAYING and not screen.has_way_out:
            yield (
                f"The '{name}' screen has no button, so a run would stop there. Give a box around "
                f"the button that leads back to play, or a key, or mark it with {web}."
            )
    if not game.profile.endings:
        yield "No screen is named 'fail' or 'success', so only the time limit ends an episode."
    if is_new:
        labels = "".join(text for example in playing for text in example.numbers.values())
        if game.profile.fonts and (once := [digit for digit in DIGITS if labels.count(digit) == 1]):
            yield f"These digits rest on one label each, so check those labels: {' '.join(once)}."
        paid = "".join(f", and is paid when '{name}' rises" for name in game.profile.reward.numbers)
        yield (
            f"Pictures do not show how a game is played. The agent taps the middle of the "
            f"screen{paid}. Change that in profile.yaml, or with {web}."
        )
