"""Works out which marks are screens, which of those end a round, and the way out of each."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product

import numpy as np

from calibration.learn.play import vocabulary
from calibration.learn.play.lettering import middle_of
from calibration.learn.play.marks import Mark
from calibration.learn.play.roles import Series
from calibration.learn.play.timeline import Stroke, Timeline, runs_of
from device_env.common.geometry import XY, Rect
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS

_SHORTEST_PLAY_S, _SHORTEST_SCREEN_S = 0.45, 0.35
_BLINK_S = 1.0  # for which play may lack its numbers
_FADE_S = 4  # between two screens
_REACTION_S = 0.8
_LONGEST_WAIT_S, _PASSES_S = 1.5, 4


@dataclass
class Seen:
    """A screen other than play. `at` is in shares of the game area. It `passes` by itself."""

    mark: Mark
    frames: np.ndarray
    name: str = ""
    counts_as: str | None = None
    leads_to: str = PLAYING
    at: XY | None = None
    key: str | None = None
    wait_s: float = 0
    passes: bool = False


class Screens:
    """`signs` are the numbers that show play to be going on, the score first."""

    def __init__(self, timeline: Timeline, marks: Sequence[Mark], signs: Sequence[Series]) -> None:
        self._timeline, self._marks, self._signs = timeline, marks, signs
        self._progress, self._resets = (np.zeros(len(timeline), bool) for _ in range(2))
        for sign in signs:
            self._progress[sign.progress], self._resets[sign.at[sign.resets]] = True, True
        self._numbered = np.any([sign.track.present for sign in signs], axis=0)
        self.seen: list[Seen] = []
        self._covered = np.zeros(len(timeline), bool)
        # A title that shows a demonstration is known only by its following on from another screen.
        for titles, mark in product((False, True), sorted(marks, key=self._rank)):
            if self._is_a_screen(mark, titles):
                frames = mark.shown & ~self._covered
                if same := next((one for one in self.seen if _is_part(mark, one.mark)), None):
                    same.frames |= frames
                else:
                    self.seen.append(Seen(mark, frames))
                self._covered |= mark.shown
        self.playing = self._play()
        self._name_them()
        for screen in self.seen:
            self._find_way_out(screen)

    @property
    def endings(self) -> list[Seen]:
        return [screen for screen in self.seen if screen.counts_as in (FAIL, SUCCESS)]

    @property
    def known(self) -> np.ndarray:
        """The frames that show play, or a screen that was found."""
        return np.any([self.playing, *(screen.frames for screen in self.seen)], axis=0)

    @property
    def surely_playing(self) -> np.ndarray:
        """A mark may have been hidden, so this keeps off the time before any reset or screen."""
        times, sure = self._timeline.times, self.playing.copy()
        for frame in [*np.flatnonzero(self._resets), *(a for a, _ in runs_of(self._covered))]:
            sure[self._timeline.at(times[frame] - 2.5) : frame] = False
        sure &= np.convolve(self._covered, np.ones(13))[6:-6] == 0
        return sure if sure.sum() > 20 else self.playing

    def unexplained_resets(self) -> int:
        """How often a new round began in what was taken for play."""
        if self._signs[0].goes_both_ways:  # it passes through 0 in play too
            return 0
        at = np.flatnonzero(self._resets)
        around = (self._timeline.at(self._timeline.times[frame] - 1.5) for frame in at)
        return sum(bool(self.playing[a : b + 1].all()) for a, b in zip(around, at, strict=True))

    def buttons(self) -> list[Rect]:
        """The words on end screens that a touch which was meant for play could set off."""
        marks = (mark for screen in self.endings for mark in self._marks_on(screen))
        return [m.rect for m in marks if _is_a_way_on(m.text) or vocabulary.OFFER.search(m.text)]

    def restart_button(self, screen: Seen) -> Mark | None:
        marks = (m for m in self._marks_on(screen) if vocabulary.RESTART.fullmatch(m.text))
        return next((mark for mark in marks if not mark.shown[self.surely_playing].any()), None)

    def line_of(self, screen: Seen) -> Rect:
        """The whole line that its mark is in, which the detector may have found in pieces."""
        own, height = screen.mark.rect, screen.mark.rect.size[1]
        rects = np.array([own, *(mark.rect for mark in self._marks_on(screen) if mark.text)])
        level = np.abs(rects[:, 1::2] - own[1::2]).max(axis=1) < 0.3 * height
        near = (rects[:, 0] < own.right + 1.5 * height) & (rects[:, 2] > own.left - 1.5 * height)
        row = rects[level & near]
        return own._replace(left=int(row[:, 0].min()), right=int(row[:, 2].max()))

    def marks_of(self, screen: Seen) -> list[Mark]:
        """Its own, and any others that come and go with it."""
        alike = (
            m
            for m in self._marks
            if np.mean((m.shown == screen.frames)[m.shown | screen.frames]) > 0.7
        )
        return [screen.mark, *sorted((m for m in alike if m is not screen.mark), key=self._rank)]

    def _rank(self, mark: Mark) -> tuple[float, ...]:
        """A title is the largest lettering, and tells apart screens that share their buttons."""
        is_button = vocabulary.RESTART.fullmatch(mark.text) is not None
        height = round(math.log(mark.rect.size[1], 1.5)) if mark.text else 0
        frames = round(math.log1p(mark.shown.sum()) * 3)
        return (
            not mark.text,
            is_button,
            not _says_an_end(mark),
            -height,
            -frames,
            -mark.rect.size[0],
        )

    def _is_a_screen(self, mark: Mark, titles: bool) -> bool:
        shown, times = mark.shown, self._timeline.times
        new = shown & ~self._covered
        if new.sum() < max(2, 0.3 * shown.sum()) or shown[self._progress].mean() > 0.6:
            return False
        runs = [(a, b) for a, b in runs_of(new) if b - a > 1]
        whole = [(a, b) for a, b in runs if b < len(shown)]
        longest_s = max((times[b - 1] - times[a] for a, b in runs), default=0)
        if longest_s < _SHORTEST_SCREEN_S or (not mark.text and len(whole) < 2):
            return False
        if vocabulary.PAUSED.search(mark.text) or self._numbered[new].mean() < 0.2:
            return True
        restarts = [self._precedes_a_reset(a, b) for a, b in whole]
        fresh = [r or self._signs[0].is_fresh(b) for r, (_, b) in zip(restarts, whole, strict=True)]
        scoring = sum(self._progress[a + 2 : b].sum() for a, b in runs)
        calm = scoring <= 0.15 * self._progress.mean() * new.sum()
        if not (fresh and np.mean(fresh) > 0.7):
            return False
        if not titles:
            return bool(calm and any(restarts))
        # It never comes straight from play, never stays through an end, and yields to a touch.
        apart = [bool(a == 0 or self._covered[max(a - 3, 0) : a].any()) for a, _ in runs]
        to_play = any(not self._covered[b : b + 3].any() for _, b in whole)
        starts = [stroke.start_s for stroke in self._timeline.strokes]
        touched = sum(times[a] < at < times[b - 1] - _REACTION_S for at in starts for a, b in runs)
        alone = new.sum() > 0.9 * shown.sum() and touched < 2 * len(runs)
        return bool(mark.text and np.mean(apart) > 0.7 and to_play and (calm or alone))

    def _precedes_a_reset(self, first: int, last: int) -> bool:
        until = last + np.append(self._progress[last:], True).argmax()
        return bool(self._resets[first : until + 1].any())

    def _play(self) -> np.ndarray:
        times, playing = self._timeline.times, self._numbered & ~self._covered
        for first, last in runs_of(~playing):
            inside = first > 0 and last < len(times) and not self._covered[first:last].any()
            playing[first:last] |= inside and times[last] - times[first] < _BLINK_S
        for first, last in runs_of(playing):
            playing[first:last] &= times[last - 1] - times[first] >= _SHORTEST_PLAY_S
        return playing

    def _neighbour(self, frame: int, way: int) -> Seen | str | None:
        """The next screen from that frame on, that way, if one comes soon."""
        times, index = self._timeline.times, frame
        while 0 <= index < len(times) and abs(times[index] - times[frame]) < _FADE_S:
            if self.playing[index]:
                return PLAYING
            if found := next((screen for screen in self.seen if screen.frames[index]), None):
                return found
            index += way
        return None

    def _name_them(self) -> None:
        ends = []
        for screen in self.seen:
            before = [self._neighbour(a - 1, -1) for a, _ in runs_of(screen.frames)]
            from_play = before.count(PLAYING)
            others = sum(isinstance(other, Seen) and other is not screen for other in before)
            if vocabulary.PAUSED.search(screen.mark.text):
                screen.name = "pause"
            elif (
                screen.frames[:5].any()
                and not _says_an_end(screen.mark)
                and (others or any(_says_an_end(s.mark) for s in self.seen) or not from_play)
            ):
                screen.name = "title"
            elif from_play and (from_play >= others or _says_an_end(screen.mark)):
                ends.append(screen)
            else:
                screen.name = "title" if screen.frames[:5].any() else "menu"
        for screen in ends:
            screen.name = screen.counts_as = SUCCESS if self._is_a_win(screen) else FAIL
        counts = Counter[str]()
        for screen in self.seen:
            counts[screen.name] += 1
            screen.name += f"_{counts[screen.name]}" * (counts[screen.name] > 1)

    def has_unnamed_ends(self) -> bool:
        """Whether there are several kinds of end, and the words tell none of them for a win."""
        unnamed = [screen for screen in self.endings if not _says_an_end(screen.mark)]
        lost = all(screen.counts_as == FAIL for screen in self.endings)
        return lost and len(self.endings) > 1 and bool(unnamed)

    def _is_a_win(self, screen: Seen) -> bool:
        """By its title, or else by its other words."""
        for text in (screen.mark.text, " | ".join(mark.text for mark in self._marks_on(screen))):
            won, lost = vocabulary.WON.search(text), vocabulary.LOST.search(text)
            if won or lost:
                return not lost
        return False

    def _marks_on(self, screen: Seen) -> list[Mark]:
        """But not those that play has too."""
        on_it = (mark for mark in self._marks if mark.shown[screen.frames].mean() > 0.5)
        return [mark for mark in on_it if mark.shown[self.playing].sum() < 0.3 * self.playing.sum()]

    def _find_way_out(self, screen: Seen) -> None:
        times, size = self._timeline.times, self._timeline.size
        exits: list[tuple[Stroke, float, str]] = []
        waits: list[tuple[float, str]] = []
        for first, last in runs_of(screen.frames):
            after = self._neighbour(last, 1) if last < len(times) else None
            if after is None or after is screen:
                continue
            name = after.name if isinstance(after, Seen) else after
            since_s = max(times[first], times[last] - _REACTION_S)
            strokes = [s for s in self._timeline.strokes if since_s <= s.start_s < times[last]]
            if strokes:
                exits.append((strokes[-1], strokes[-1].start_s - times[first], name))
            else:
                waits.append((times[last] - times[first], name))
        exits = [one for one in exits if one[2] == PLAYING] or exits
        exits = [one for one in exits if one[0].travel < 0.04] or exits
        button = next((m for m in self._marks_on(screen) if _is_a_way_on(m.text)), None)
        if exits:
            stroke, _, screen.leads_to = min(exits, key=lambda one: _unlike(one[0], exits))
            screen.key, screen.at = stroke.key, None if stroke.key else stroke.start
            if screen.counts_as:  # many games ignore a tap that comes at once
                screen.wait_s = round(min(_LONGEST_WAIT_S, *(delay for _, delay, _ in exits)), 1)
        elif button:
            x, y = middle_of(button.rect)
            screen.at = x / size[0], y / size[1]
        if waits and not exits:
            screen.leads_to = Counter(name for _, name in waits).most_common(1)[0][0]
            lasts = [wait_s for wait_s, _ in waits]
            steady = len(lasts) > 1 and max(lasts) < min(_PASSES_S, min(lasts) + 0.35)
            if steady and not (button and vocabulary.RESTART.fullmatch(button.text)):
                screen.at = None
            screen.passes = not screen.at and bool(self._timeline.strokes or steady)


def _is_part(mark: Mark, whole: Mark) -> bool:
    """Whether it is what clutter has left of that lettering."""
    left, _, right, _ = mark.rect
    within = whole.rect.holds(middle_of(mark.rect)) and right - left < 0.7 * whole.rect.size[0]
    shared = SequenceMatcher(None, mark.text, whole.text).get_matching_blocks()
    return within and sum(block.size for block in shared) >= 0.6 * len(mark.text)


def _says_an_end(mark: Mark) -> bool:
    return bool(vocabulary.LOST.search(mark.text) or vocabulary.WON.search(mark.text))


def _is_a_way_on(text: str) -> bool:
    return bool(vocabulary.RESTART.fullmatch(text) or vocabulary.START.fullmatch(text))


def _unlike(stroke: Stroke, exits: Sequence[tuple[Stroke, float, str]]) -> float:
    return sum(
        math.dist(stroke.start, other.start) + (stroke.key != other.key) for other, _, _ in exits
    )
