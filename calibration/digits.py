"""Collects the glyphs that fit no mask while the game runs, and has the user name them."""

import numpy as np

from calibration.guide import Guide
from device_env.games import Game
from device_env.player import Player
from device_env.profile import PLAYING
from device_env.vision.glyphs import DigitMasks

_WATCH_S = 12  # a timer's seconds pass through every digit in ten
_GLANCE_S = 0.13
_MOST_QUESTIONS = 30


def learn_digits(player: Player, font: str, guide: Guide) -> Game:
    missing = player.eyes.reader.missing_digits(font)
    guide.say(f"Watching the numbers for {_WATCH_S} s, to find the digits {' '.join(missing)}.")
    named: dict[str, np.ndarray] = {}
    for glyph in _distinct(_watch(player, font))[:_MOST_QUESTIONS]:
        choices = [digit for digit in missing if digit not in named]
        if not choices:
            break
        if not DigitMasks(named).identify(glyph) and (digit := guide.name_digit(glyph, choices)):
            named[digit] = glyph
    game = player.game
    masks = {game.mask_file(font, digit): glyph for digit, glyph in named.items()}
    return game.save_changes({}, masks) if masks else game


def _watch(player: Player, font: str) -> list[np.ndarray]:
    numbers, clock = player.game.profile.numbers, player.device.clock
    lines = [line for name, line in player.eyes.reader.lines.items() if numbers[name].font == font]
    glyphs: list[np.ndarray] = []
    until_s = clock.now() + _WATCH_S
    while (sight := player.look()).frame.time_s < until_s:
        if sight.screen == PLAYING:
            glyphs += [glyph for line in lines for glyph in line.read(sight.area).strange_glyphs]
        clock.wait_until(sight.frame.time_s + _GLANCE_S)
    return glyphs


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
    return [sorted(members, key=np.count_nonzero)[len(members) // 2] for members in ranked]
