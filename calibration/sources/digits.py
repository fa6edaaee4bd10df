"""Gets labelled glyphs from a game: from its running timer, or else by asking the user."""

from pathlib import Path

import numpy as np

from calibration.learn.masks import digit_lines, distinct, line_reader, wanted_digits, with_masks
from calibration.learn.timer import TimerSample, label_digits
from calibration.sources.prompter import Prompter
from calibration.sources.scripted_play import ScriptedPlay
from device_env.common.frame import Frame
from device_env.common.geometry import size_of
from device_env.profiles.games import Game
from device_env.readings.digits import DigitLine
from device_env.readings.ocr.glyphs import DigitMasks
from device_env.readings.ocr.marks import UNREAD
from device_env.recording import footage
from device_env.vision.perception import Perception

_SAMPLE_S = 0.037  # no simple share of a tenth, so that every moment of one is seen
_MOST_TIMER_S = 50
_NO_TIMER_S = 3
_STOPPED_S = 2.5
_MOST_PUSHES = 6
_WATCH_S = 12
_MOST_QUESTIONS = 30


def watch_timer(play: ScriptedPlay, line: DigitLine) -> dict[str, np.ndarray] | None:
    """Watches the line until it has shown all ten digits. A stopped timer gets a touch."""
    reader, clock = line_reader(play.navigator.game, line), play.navigator.device.clock
    samples: list[TimerSample] = []
    restarts, pushes, running = play.restarts, 0, False
    began_s = changed_s = tried_s = seen_s = clock.now()
    for snapshot in play.watch(_MOST_TIMER_S, _SAMPLE_S):
        now_s = snapshot.frame.time_s
        if restarts != play.restarts:
            restarts, samples, running, changed_s = play.restarts, [], False, now_s
        if sample := TimerSample.read(reader, snapshot.area, now_s):
            seen_s = now_s
            if samples and sample.differs(samples[-1]):
                samples, running, changed_s = samples if running else [], True, now_s
            samples.append(sample)
        if (seen_s == began_s and now_s - began_s > _NO_TIMER_S) or pushes > _MOST_PUSHES:
            break
        if now_s - changed_s > _STOPPED_S:
            play.push(pushes, snapshot)
            play.release()
            samples, running, changed_s, pushes = [], False, clock.now(), pushes + 1
        elif running and now_s - tried_s > 1:
            if masks := label_digits(line, samples):
                return masks
            tried_s = clock.now()
    return None


def watch_recorded_timer(path: Path, game: Game, line: DigitLine) -> dict[str, np.ndarray] | None:
    """As `watch_timer`, in the first episode of a recording that is long enough."""
    perception, reader = Perception(game), line_reader(game, line)
    samples, episode = list[TimerSample](), None
    for shot in footage.shots(path):
        if shot.row and shot.row.episode != episode:
            samples, episode = [], shot.row.episode
        area = perception.see(Frame(shot.image, 0, size_of(shot.image))).area
        if shot.time_s is not None and (sample := TimerSample.read(reader, area, shot.time_s)):
            samples.append(sample)
            if len(samples) % 5 == 0 and (masks := label_digits(line, samples)):
                return masks
    return None


def ask_for_digits(play: ScriptedPlay, font: str, prompter: Prompter) -> Game:
    game, missing = play.navigator.game, wanted_digits(play.navigator.game, font)
    prompter.say(f"Watching the numbers for {_WATCH_S} s, to find the digits {' '.join(missing)}.")
    readers = [line_reader(game, line) for line in digit_lines(game).values() if line.font == font]
    areas = (snapshot.area for snapshot in play.watch(_WATCH_S, 0.13))
    marks = (mark for area in areas for reader in readers for mark in reader.glyphs(area))
    glyphs = [mark.mask for mark in marks if mark.char in (UNREAD, *missing)]
    named: dict[str, np.ndarray] = {}
    for glyph in distinct(glyphs)[:_MOST_QUESTIONS]:
        choices = [digit for digit in missing if digit not in named]
        if not choices:
            break
        if not DigitMasks(named).identify(glyph) and (digit := prompter.name_digit(glyph, choices)):
            named[digit] = glyph
    return with_masks(play.navigator.game, font, named).save() if named else play.navigator.game
