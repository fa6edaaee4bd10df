"""From a stretch of play to a draft of the whole profile, with what is still in doubt."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from calibration.learn.blank import shown_in_play
from calibration.learn.labels import Example
from calibration.learn.layout import fit_layout
from calibration.learn.play import controls, lettering, vocabulary
from calibration.learn.play.marks import Mark, find_marks
from calibration.learn.play.motion import Motion
from calibration.learn.play.numbers import NAME, Track, find_tracks, overlap, read_tracks
from calibration.learn.play.roles import LIVES, OTHER, SCORE, Series, assign_roles
from calibration.learn.play.screens import Screens
from calibration.learn.play.templates import add_screens
from calibration.learn.play.timeline import Stroke, Timeline, runs_of, spread
from calibration.learn.text.landmark import add_landmark
from calibration.learn.text.settings import line_format
from device_env.common.errors import BallomaError
from device_env.common.geometry import Rect, Size
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, SUCCESS, TIMERS, UNKNOWN

_FIRST_SCANS, _FURTHER_SCANS = 14, 24
_SEEN_PIXELS, _LEAST_SIDE_PX = 64 * 64, 32
_LEAST_STROKES = 8
_NO_LEAP = 1e12


class NothingFound(BallomaError):
    """The play shows too little to make a profile from."""


@dataclass(frozen=True)
class Hints:
    """What is known beside the pictures. A person played until `person_s`. `pick` chooses among
    the descriptions of several numbers that could be the score, or gives None."""

    kind: str | None = None
    rate_hz: float | None = None
    person_s: float = -math.inf
    pick: Callable[[Sequence[str]], int | None] = lambda choices: None


@dataclass(frozen=True)
class Findings:
    """`examples` has a frame of each screen. `numbers` are those seen, each with its role."""

    game: Game
    timeline: Timeline
    screens: Screens
    tracks: list[Track]
    numbers: list[tuple[str, Series]]
    examples: dict[str, int]
    doubts: list[str]


def conclude(
    blank: Game, timeline: Timeline, hints: Hints, known: Sequence[Track] = ()
) -> Findings:
    """`known` are the tracks of an earlier part of the same play."""
    motion, doubts = Motion(timeline), list[str]()

    def scan(frames: Sequence[int]) -> None:
        for index in frames:
            if index not in timeline.scans:
                timeline.scans[index] = lettering.scan(timeline.image(index))

    scan(spread(np.arange(len(timeline)), _FIRST_SCANS))
    tracks = list(known) or find_tracks(timeline, motion)
    read_tracks(tracks, timeline)
    numbers = _with_roles([Series(track, timeline.times) for track in tracks], hints, doubts)
    kept = {role: one for role, one in numbers[::-1] if role in (SCORE, LIVES, *TIMERS)}
    signs = [kept[SCORE], *(kept[name] for name in TIMERS if name in kept)]
    ends = _likely_ends(timeline, motion, signs)
    scan(spread(ends, _FURTHER_SCANS))
    marks = find_marks(timeline, motion, spread(ends, 6))
    # A caption shifts as its number grows, and would seem to come and go.
    huds = [
        lettering.grown(s.track.rect, s.track.rect.size[1], motion.usual)
        for r, s in numbers
        if r != OTHER
    ]
    marks = [mark for mark in marks if not any(overlap(mark.rect, hud) for hud in huds)]
    screens = Screens(timeline, marks, signs)
    if not (playing := screens.playing).any():
        raise NothingFound("No stretch of play was found, only menus. Open a level first.")

    turn_based = motion.is_turn_based(playing)
    area = motion.moving_area(playing, [one.track.rect for role, one in numbers if role != OTHER])
    game = _with_numbers(blank, kept, playing)
    game, examples = add_screens(game, timeline, screens, kept[SCORE], doubts)
    game = _with_landmark(game, timeline, screens)
    changes = _control(timeline, screens, area, turn_based, hints, doubts)
    changes |= {"observations": {"centre": None, "moving": _observation(area, timeline.size)}}
    changes |= {"reward": _reward(kept[SCORE], screens, turn_based), "turn_based": turn_based}
    game = game.draft(changes).draft(_lettering_in_play(marks, playing, timeline.size))
    if screens.has_unnamed_ends():
        doubts.append("Rounds end in several ways, and each is taken for a loss.")
    if not screens.endings:
        doubts.append("No round was seen to end. Play until you lose, at least twice.")
    elif (missed := screens.unexplained_resets()) > 0.3 * sum(
        len(runs_of(s.frames)) for s in screens.endings
    ):
        doubts.append(f"The score went back {missed} times with no end screen before it.")
    return Findings(game, timeline, screens, tracks, numbers, examples, doubts)


def _with_roles(series: list[Series], hints: Hints, doubts: list[str]) -> list[tuple[str, Series]]:
    series = [one for one in series if len(one.at) and one.track.present.mean() > 0.25]
    series = [one for one in series if one.track.caption or not one.is_an_icon]
    roles, rivals = assign_roles(series)
    if not rivals:
        raise NothingFound(
            "No number was found that rises as a score does. Play so that some points are scored, "
            "or mark the score yourself with --web."
        )
    score = rivals[0]
    if score.timer and score.is_like_a_clock and score.track.caption < 1:
        doubts.append("Only a timer was seen to rise, so the time survived is taken for the score.")
    tied = [one for one in rivals if one.track.caption == score.track.caption]
    if len(tied := [one for one in tied if 3 * len(one.steps) > len(score.steps)]) > 1:
        choices = [
            f"at ({o.track.rect.left}, {o.track.rect.top}), up to {o.values.max():g}" for o in tied
        ]
        if (picked := hints.pick(tuple(choices))) is None:
            doubts.append(
                f"The score is taken to be the number {choices[0]}, not that {choices[1]}."
            )
        score = tied[picked or 0]
    pairs = zip(roles, series, strict=True)
    return [(SCORE, score), *((OTHER if r == SCORE else r, s) for r, s in pairs if s is not score)]


def _likely_ends(timeline: Timeline, motion: Motion, signs: Sequence[Series]) -> list[int]:
    """Frames that may show another screen than play: before a reset, still, or without numbers."""
    frames = []
    for sign in signs:
        for reset in sign.at[sign.resets]:
            last_read = sign.frames[sign.frames < reset][-1]
            frames.append(max(reset - 2 if last_read < reset - 2 else reset - 1, 0))
    frames += [(a + b) // 2 for a, b in runs_of(motion.still) if b - a > 2][:12]
    for first, last in runs_of(~np.any([sign.track.present for sign in signs], axis=0)):
        frames += range(first + 4, last, 12)[:4]
    frames.sort()
    return [frame for n, frame in enumerate(frames) if not n or frame - frames[n - 1] > 3]


def _with_numbers(game: Game, kept: dict[str, Series], playing: np.ndarray) -> Game:
    """A timer or lives that read badly would do more harm than good."""
    for name, one in sorted(kept.items(), key=lambda pair: pair[0] != SCORE):
        track = one.track
        reliable = np.isfinite(track.values[playing]).mean() > 0.9
        if name == SCORE or (reliable and (name != "time" or one.resets.any())):
            forms = list(track.line.fields.values())
            line = track.line.model_dump() | {"glyphs": (path := f"{name}-glyphs.png")}
            line["format"] = line_format([name, f"{name}_total"][: len(forms)], forms)
            game = shown_in_play(
                game.draft({"numbers": {name: line}}, {path: track.glyphs.sheet()}), name
            )
    return game


def _with_landmark(game: Game, timeline: Timeline, screens: Screens) -> Game:
    def examples(frames: np.ndarray, screen: str) -> list[Example]:
        images = map(timeline.image, spread(np.flatnonzero(frames), 12))
        return [Example(screen, image, screen, untyped=frozenset([NAME])) for image in images]

    line: Any = game.profile.numbers[SCORE]
    return add_landmark(
        game, line, examples(screens.playing, PLAYING), examples(~screens.known, UNKNOWN)
    )


def person_strokes(timeline: Timeline, playing: np.ndarray, until_s: float) -> list[Stroke]:
    return [s for s in timeline.strokes if s.start_s < until_s and playing[timeline.at(s.start_s)]]


def _control(
    timeline: Timeline,
    screens: Screens,
    area: Rect,
    turn_based: bool,
    hints: Hints,
    doubts: list[str],
) -> dict[str, Any]:
    playing = screens.playing
    strokes, size = person_strokes(timeline, playing, hints.person_s), timeline.size
    enough = len(strokes) >= _LEAST_STROKES or sum(s.duration_s for s in strokes) > 10
    kind = hints.kind or (controls.kind_of(strokes, size, turn_based) if enough else "tap")
    if not (hints.kind or enough):
        doubts.append("No touches were seen, so the agent taps. Name the control with --actions.")
    frames = np.flatnonzero(playing)
    one, other = (timeline.image(frames[len(frames) * n // 3]) for n in (1, 2))
    control = controls.laid_out(
        kind, area, size, turn_based, lettering.icons_in(one, other), screens.buttons()
    )
    control = controls.like_the_touches(control, strokes if enough else [], size, turn_based)
    if kind == "drag" or (kind in ("buttons", "joystick", "gamepad") and not enough):
        doubts.append(f"The places of the '{kind}' control are a guess. Check them in the picture.")
    fastest_hz = 1 / np.percentile(np.diff(timeline.times), 40)
    rate_hz = hints.rate_hz or controls.rate_of(kind, strokes, turn_based, fastest_hz)
    return {"actions": {"tap": None} | {kind: control}, "rate_hz": rate_hz}


def _observation(area: Rect, size: Size) -> dict[str, Any]:
    zoom = math.sqrt(_SEEN_PIXELS / math.prod(area.size))
    width, height = (
        int(np.clip(4 * round(side * zoom / 4), _LEAST_SIDE_PX, 160)) for side in area.size
    )
    return {"box": fit_layout([(area, size)]).box().model_dump(), "width": width, "height": height}


def _reward(score: Series, screens: Screens, turn_based: bool) -> dict[str, Any]:
    """A point pays 1. Losing costs a usual gain, and winning pays as much as a good round's."""
    steps = np.abs(score.steps) if len(score.steps) else np.ones(1)
    term = {
        "weight": 1,
        "goes": "both" if score.goes_both_ways else "up",
        "leap": _NO_LEAP if turn_based else max(10, 4 * float(steps.max())),
    }
    wins = any(screen.counts_as == SUCCESS for screen in screens.seen)
    usual = float(np.median(steps))
    return {
        "numbers": {SCORE: term},
        "time_weight": usual * wins,
        "fail": 0 if turn_based else -usual,
        "success": max(float(score.values.max()), 2 * usual),
    }


def _lettering_in_play(marks: Sequence[Mark], playing: np.ndarray, size: Size) -> dict[str, Any]:
    """A button that restarts is for when time runs out. The agent keeps off it, and off offers."""
    changes: dict[str, Any] = {"no_touch": {}}
    for mark in (mark for mark in marks if mark.shown[playing].mean() > 0.3):
        layout = fit_layout([(mark.rect, size)])
        offer = vocabulary.OFFER.search(mark.text)
        if offer or vocabulary.RESTART.fullmatch(mark.text):
            name = f"offer{len(changes['no_touch']) + 1}" if offer else "restart"
            changes["no_touch"][name] = layout.box([0.04] * 4).model_dump()
            if not offer and mark.shown[playing].mean() > 0.9:
                changes["screens"] = {PLAYING: {"button": layout.point().model_dump()}}
    return changes
