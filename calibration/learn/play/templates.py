"""Gives each screen that was seen its template, its way out and its final score."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import cv2
import numpy as np

from calibration.learn.layout import fit_layout, point_at
from calibration.learn.play import lettering
from calibration.learn.play.marks import Mark
from calibration.learn.play.roles import SCORE, Series
from calibration.learn.play.screens import Screens, Seen
from calibration.learn.play.timeline import Timeline, runs_of, spread
from calibration.learn.screens import degraded
from calibration.learn.text.spotting import Word
from device_env.common.geometry import XY, Rect, size_of
from device_env.common.pixels import colour_name, distance
from device_env.profiles.games import Game
from device_env.profiles.profile import FAIL, PLAYING, Template
from device_env.readings.text.recogniser import recognise
from device_env.vision.templates import NEAR_MISS, TemplateMatcher

_ANY_END = "other_end"
_OWN, _OTHERS, _MOST_PLAY = 10, 20, 300  # frames
_MOST_MARKS, _LEAST_THRESHOLD = 3, 0.5
_LEAST_GAP = 0.15  # between the scores of its own frames and of the others


def add_screens(
    game: Game, timeline: Timeline, screens: Screens, score: Series, doubts: list[str]
) -> tuple[Game, dict[str, int]]:
    """Also returns a frame of each, play included."""
    read = np.flatnonzero(screens.playing & np.isfinite(score.track.values))
    examples = {PLAYING: int(read[len(read) // 2]) if len(read) else int(screens.playing.argmax())}
    learned = []
    for screen in screens.seen:
        if (draft := _with_template(game, timeline, screens, screen)) is None:
            said = f" with '{screen.mark.text}'" * bool(screen.mark.text)
            doubts.append(f"The screen{said} could not be told apart from the others.")
        else:
            game = draft
            learned.append(screen)
            examples[screen.name] = spread(np.flatnonzero(screen.frames), 3)[
                1 % screen.frames.sum()
            ]
    for screen in learned:
        changes = _way_out(screen, timeline, doubts)
        changes["leads_to"] = screen.leads_to if screen.leads_to in examples else PLAYING
        if screen.counts_as and screen.counts_as != screen.name:
            changes["counts_as"] = screen.counts_as
        if screen.counts_as and _shows_the_final(screen, score):
            changes["numbers"] = {SCORE: game.profile.numbers[SCORE].model_dump()}
        game = game.draft({"screens": {screen.name: changes}})
    for screen in (screen for screen in learned if screen.name == FAIL):
        if button := screens.restart_button(screen):
            area = timeline.image(examples[FAIL])
            game, examples[_ANY_END] = _with_any_end(game, area, button), examples[FAIL]
    if start := _bare_start(timeline, screens):
        game, examples["start"] = game.draft(*start[:2]), start[2]
    return game, examples


def _with_any_end(game: Game, area: np.ndarray, mark: Mark) -> Game:
    """A game has ends that nobody met, such as running out of time. They often share its button."""
    button, says = mark.rect, mark.text.strip()[:80]
    layout, image = fit_layout([(button, size_of(area))]), f"{_ANY_END}.png"
    box, ink = layout.box().model_dump(), colour_name(lettering.ink_in(area, button))
    screen = {
        "landmark": {"image": image, "box": box, "ink": ink, "says": says, "reach": (0.3, 0.3)},
        "button": layout.point().model_dump(),
        "counts_as": FAIL,
        "leads_to": game.profile.screens[FAIL].leads_to,
    }
    return game.draft({"screens": {_ANY_END: screen}}, {image: button.crop(area).copy()})


def _with_template(game: Game, timeline: Timeline, screens: Screens, screen: Seen) -> Game | None:
    """Of the marks that it has, the one that sets it apart best. Its first and last frames may be
    fading, so the template is held to those between."""
    runs = runs_of(screen.frames)
    steady = [i for a, b in runs for i in spread(np.arange((a + b) // 2, max(b - 1, a + 1)), 3)]
    own = [timeline.image(index) for index in spread(steady or [runs[0][0]], _OWN)]
    frames = spread(np.flatnonzero(screens.surely_playing), _OTHERS)
    for other in (other for other in screens.seen if other is not screen):
        frames += spread(np.flatnonzero(other.frames & ~screen.mark.shown)[1:-1], 3)
    others, usual = [timeline.image(index) for index in frames], np.median(own, 0).astype(np.uint8)
    own.append(degraded(usual))
    marks = (mark.rect for mark in screens.marks_of(screen)[:_MOST_MARKS])
    rects = dict.fromkeys([screens.line_of(screen), *marks])
    trials = [trial for rect in rects for trial in _trials(screen.name, rect, usual, own, others)]
    # Clutter looks like lettering only now and then, so the best are held to far more of play.
    play, checked = spread(np.flatnonzero(screens.surely_playing), _MOST_PLAY), list[_Trial]()
    for trial in sorted(trials, key=lambda trial: -trial.merit):
        if not checked or trial.merit > max(other.merit for other in checked):
            checked.append(trial.against(map(timeline.image, play)))
    if not trials:
        return None
    # If all of them fail, a frame of this very screen was taken for play.
    best = max([*filter(_Trial.would_do, checked)] or trials, key=lambda trial: trial.merit)
    template = best.template.model_copy(update={"threshold": best.threshold, "says": best.says})
    changes = {"screens": {screen.name: {"template": template.model_dump()}}}
    return game.draft(changes, {template.image: best.picture})


@dataclass(frozen=True)
class _Trial:
    """A template, with its `worst` score on its own screen and its best on any other."""

    template: Template
    picture: np.ndarray
    worst: float
    rival: float = 0.3

    @property
    def merit(self) -> float:
        """Unseen clutter may come, and a longer word is less easily met by chance."""
        height, width = self.picture.shape[:2]
        length, cluttered = min(width / height / 7, 1), self.template.cluttered
        return self.worst - self.rival + 0.1 * length + (0.3 * length - 0.18) * cluttered

    @property
    def threshold(self) -> float:
        return round(max((self.worst + self.rival) / 2, _LEAST_THRESHOLD), 2)

    @property
    def says(self) -> str | None:
        """Only if other screens are no near miss, since each of those costs a reading."""
        word = Word(Rect(0, 0, *size_of(self.picture)), recognise(self.picture))
        legible = self.rival < NEAR_MISS and lettering.is_lettering(word)
        return word.text.strip()[:80] if legible else None

    def would_do(self) -> bool:
        return self.worst - self.rival > _LEAST_GAP and self.worst > _LEAST_THRESHOLD

    def against(self, others: Iterable[np.ndarray]) -> "_Trial":
        scores = map(TemplateMatcher(self.template, self.picture).score, others)
        return replace(self, rival=max([self.rival, *scores]))


def _trials(
    name: str, rect: Rect, usual: np.ndarray, own: list[np.ndarray], others: list[np.ndarray]
) -> Iterator[_Trial]:
    """The templates of that box that would do."""
    box, picture = fit_layout([(rect, size_of(usual))]).box(), rect.crop(usual).copy()
    inks = _inks(picture, [rect.crop(image) for image in others])
    for ink, cluttered in (*product(inks, (True, False)), (None, False)):
        template = Template(
            image=f"{name}.png", box=box, ink=ink, cluttered=cluttered, threshold=0.5
        )
        if not (matcher := TemplateMatcher(template, picture)).blank:
            # One frame may have been taken for the wrong screen.
            worst = float(np.percentile([matcher.score(image) for image in own], 5))
            if (trial := _Trial(template, picture, worst).against(others)).would_do():
                yield trial


def _inks(picture: np.ndarray, others: list[np.ndarray]) -> list[str]:
    """The commonest colours that the other screens lack at those places, but for a panel's."""
    behind = np.median(others or [picture], axis=0).astype(np.uint8)
    pixels, inks = picture[distance(cv2.absdiff(picture, behind), (0, 0, 0)) > 40], list[str]()
    while len(inks) < 2 and len(pixels) > 0.02 * picture.size:
        bins = pixels // 24 @ [1, 16, 256]
        colour = np.median(pixels[bins == np.bincount(bins).argmax()], axis=0)
        pixels = pixels[np.abs(pixels - colour).max(axis=1) > 70]
        inks += [colour_name(colour)] * bool(np.mean(distance(picture, colour) < 40) < 0.5)
    return inks


def _way_out(screen: Seen, timeline: Timeline, doubts: list[str]) -> dict[str, Any]:
    if screen.passes:
        return {}
    if not (screen.at or screen.key):
        doubts.append(
            f"No way out of the '{screen.name}' screen was seen, so its middle is tapped."
        )
    button = None if screen.key else _point(screen.at or (0.5, 0.5), timeline)
    return {"button": button, "key": screen.key, "wait_s": screen.wait_s}


def _shows_the_final(screen: Seen, score: Series) -> bool:
    """Whether the score stays in its place. It may have risen since the last frame of play."""
    agreed = []
    for first, last in runs_of(screen.frames):
        before, shown = score.values[score.frames < first][-1:], score.track.values[first:last]
        if len(before) and np.isfinite(shown).any():
            leap = 2 * np.abs(score.steps).max(initial=1)
            gain = np.nanmedian(shown) - before[0]
            agreed.append(-leap * score.goes_both_ways <= gain <= leap)
    return bool(agreed) and np.mean(agreed) > 0.8


def _bare_start(
    timeline: Timeline, screens: Screens
) -> tuple[dict[str, Any], dict[str, np.ndarray], int] | None:
    """A game may wait for its first touch with no lettering and no score, and look like play."""
    first = next(iter(timeline.strokes), None)
    if (
        first is None
        or (frame := timeline.at(first.start_s)) < 3
        or screens.known[: frame + 1].any()
    ):
        return None
    image = timeline.image(frame)
    rect = lettering.grown(lettering.content_of(image), 4, image)
    landmark = {"image": "start.png", "box": fit_layout([(rect, timeline.size)]).box().model_dump()}
    way_out = {"key": first.key} if first.key else {"button": _point(first.start, timeline)}
    changes = {"screens": {"start": {"landmark": landmark, **way_out}}}
    return changes, {"start.png": rect.crop(image).copy()}, frame


def _point(at: XY, timeline: Timeline) -> dict[str, Any]:
    return point_at(np.multiply(at, timeline.size), timeline.size)
