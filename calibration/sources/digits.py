"""Learns a font's digits from the running game: from its timer, or else by asking the user."""

from collections.abc import Mapping

import numpy as np

from calibration.learn.masks import typical, with_masks
from calibration.learn.timer import TimerSample, is_timer, label_digits
from calibration.sources.blind_play import BlindPlay
from calibration.sources.prompter import Prompter
from device_env.profiles.games import Game
from device_env.recovery.menus import MenuNavigator
from device_env.vision.glyphs import DIGITS, DigitMasks, standard
from device_env.vision.marks import STRANGE

_SAMPLE_S = 0.037  # no simple share of a tenth, so that every moment of one is seen
_MOST_TIMER_S = 50
_NO_TIMER_S = 3
_STOPPED_S = 2.5
_MOST_NUDGES = 6
_MOST_MISFITS = 1
_WATCH_S = 12
_MOST_QUESTIONS = 30


def wanted_digits(navigator: MenuNavigator, font: str) -> list[str]:
    """Those that have no mask, or only a guess."""
    guessed = map(str, navigator.game.profile.fonts[font].guessed)
    return sorted({*navigator.perception.reader.missing_digits(font), *guessed})


def watch_timer(
    navigator: MenuNavigator, play: BlindPlay, name: str
) -> dict[str, np.ndarray] | None:
    """Watches the line `name` until it has shown all ten digits. A stopped timer gets a nudge."""
    line, clock = navigator.game.profile.numbers[name], navigator.device.clock
    samples: list[TimerSample] = []
    restarts, nudges, running = play.restarts, 0, False
    began_s = changed_s = tried_s = seen_s = clock.now()
    for snapshot in play.watch(_MOST_TIMER_S, _SAMPLE_S):
        now_s = snapshot.frame.time_s
        if restarts != play.restarts:
            restarts, samples, running, changed_s = play.restarts, [], False, now_s
        if marks := navigator.perception.reader.lines[name].glyphs(snapshot.area):
            sample, seen_s = TimerSample.of(now_s, [mark.mask for mark in marks]), now_s
            if samples and sample.differs(samples[-1]):
                samples, running, changed_s = samples if running else [], True, now_s
            samples.append(sample)
        if (seen_s == began_s and now_s - began_s > _NO_TIMER_S) or nudges > _MOST_NUDGES:
            break
        if now_s - changed_s > _STOPPED_S:
            play.push(nudges, snapshot)
            play.let_go()
            samples, running, changed_s, nudges = [], False, clock.now(), nudges + 1
        elif running and now_s - tried_s > 1:
            if masks := label_digits(line, samples):
                return masks
            tried_s = clock.now()
    return None


def with_taught(navigator: MenuNavigator, font: str, taught: Mapping[str, np.ndarray]) -> Game:
    """A draft. The masks that the font has stay, unless the game has changed its font."""
    known, wanted = navigator.perception.reader.fonts[font], wanted_digits(navigator, font)
    misfits = sum(known.identify(standard(taught[d])) != d for d in DIGITS if d not in wanted)
    fresh = {digit: taught[digit] for digit in (DIGITS if misfits > _MOST_MISFITS else wanted)}
    return with_masks(navigator.game, font, fresh)


def timers(game: Game, font: str) -> list[str]:
    return [n for n, line in game.profile.numbers.items() if line.font == font and is_timer(line)]


def ask_for_digits(
    navigator: MenuNavigator, play: BlindPlay, font: str, prompter: Prompter
) -> Game:
    missing = wanted_digits(navigator, font)
    prompter.say(f"Watching the numbers for {_WATCH_S} s, to find the digits {' '.join(missing)}.")
    numbers = navigator.game.profile.numbers
    glyphs = [
        mark.mask
        for snapshot in play.watch(_WATCH_S, 0.13)
        for name, line in navigator.perception.reader.lines.items()
        if numbers[name].font == font
        for mark in line.glyphs(snapshot.area)
        if mark.char in (STRANGE, *missing)
    ]
    named: dict[str, np.ndarray] = {}
    for glyph in _distinct(glyphs)[:_MOST_QUESTIONS]:
        choices = [digit for digit in missing if digit not in named]
        if not choices:
            break
        if not DigitMasks(named).identify(glyph) and (digit := prompter.name_digit(glyph, choices)):
            named[digit] = glyph
    return with_masks(navigator.game, font, named).save() if named else navigator.game


def _distinct(glyphs: list[np.ndarray]) -> list[np.ndarray]:
    """A typical glyph of each shape, the commonest shape first: scenery seldom repeats."""
    groups: list[tuple[DigitMasks, list[np.ndarray]]] = []
    for glyph in glyphs:
        group = next((members for masks, members in groups if masks.identify(glyph)), None)
        if group is None:
            groups.append((DigitMasks({"0": glyph}), [glyph]))
        else:
            group.append(glyph)
    ranked = sorted((members for _, members in groups), key=len, reverse=True)
    return [standard(typical(members)) for members in ranked]
