"""Live frames of the 14 outside games at 5 steps a second, each with the page's own score."""

import argparse
import csv
import random
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2

from benchmarks.web import arcade
from device_env.backends.web.session import WebSession
from device_env.backends.web.settings import WebSettings
from device_env.common.clock import FastClock
from device_env.controls.events import KeyEvent, TouchEvent

STEP_S = 0.2
ARCADE = (
    "dinos", "jujump", "survivor", "baroll", "floors5", "mirrorfloor", "twolane", "boarding",
    "liedown", "refbals", "gloop", "tarutobi",
)  # fmt: skip
GAMES = (*ARCADE, "trex", "2048")

# Each gives the screen and the score, which is null while it blinks out. Frames that are neither
# play nor its end are not judged.
_ARCADE_TRUTH = f"""(() => {{
  const [value, playing, ends] = {arcade.TRUTH};
  return playing ? ["playing", value] : ["", null];
}})()"""
_TREX_TRUTH = """(() => {
  const game = Runner.instance_, meter = game.distanceMeter;
  if (!meter.judged) {
    const [update, draw] = [meter.update, meter.draw];
    meter.update = (...given) => ((meter.shown = false), update.apply(meter, given));
    meter.draw = (at, digit, high) => ((meter.shown ||= !high), draw.call(meter, at, digit, high));
    meter.judged = true;
  }
  const value = meter.shown ? Number(meter.digits.join("")) : null;
  const running = game.playing && game.activated && !game.playingIntro && game.runningTime > 500;
  return [game.crashed ? "fail" : running ? "playing" : "", value];
})()"""
# Random play ends near 50, before the score blinks or night falls. So it passes through cacti.
_TREX_SPARED = """(() => {
  const game = Runner.instance_, { gameOver } = game;
  let rounds = 0;
  game.gameOver = () => {
    if (game.distanceMeter.digits.join("") < [60, 900, 300][rounds % 3]) return;
    rounds++;
    gameOver.call(game);
  };
})()"""
_2048_TRUTH = """[
  document.querySelector(".game-over") ? "" : "playing",
  Number(document.querySelector(".score-container").firstChild.textContent),
]"""


@dataclass(frozen=True)
class Checkouts:
    arcade: Path
    trex: Path
    game_2048: Path

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        for name in ("arcade", "trex", "game_2048"):
            parser.add_argument(name, type=Path, help="the folder of its checkout")

    @classmethod
    def given(cls, arguments: argparse.Namespace) -> "Checkouts":
        return cls(*(p.resolve() for p in (arguments.arcade, arguments.trex, arguments.game_2048)))


def _finger(rng: random.Random) -> Iterator[list]:
    """Taps, holds and slides."""
    while True:
        at = rng.uniform(40, 320), 450
        yield [TouchEvent("down", at)]
        while rng.random() < 0.5:
            yield [TouchEvent("move", at := (rng.uniform(40, 320), 450))]
        yield [TouchEvent("up", at)]
        while rng.random() < 0.4:
            yield []


def _keys(*keys: str) -> Callable[[random.Random], Iterator[list]]:
    def press(rng: random.Random) -> Iterator[list]:
        while key := rng.choice(keys):
            yield [KeyEvent(key, True), KeyEvent(key, False)]

    return press


def keep_frames(game: str, checkouts: Checkouts, folder: Path, count: int, seed: int) -> None:
    """Writes `count` frames of play and those between them, and their truth.csv."""
    page, truth, play = f"{checkouts.arcade}/docs/index.html?{game}", _ARCADE_TRUTH, _finger
    if game == "trex":
        page, truth, play = str(checkouts.trex), _TREX_TRUTH, _keys("space")
    elif game == "2048":
        page, truth = str(checkouts.game_2048), _2048_TRUTH
        play = _keys("up", "down", "left", "right")
    folder.mkdir(parents=True, exist_ok=True)
    clock, events, rows = FastClock(), play(random.Random(seed)), []
    with closing(WebSession(page, WebSettings(), clock, real_time=False, seed=seed)) as session:
        clock.wait_until(1)
        session.screenshot()
        screen, _ = session.evaluate(truth)
        if game == "trex":
            session.evaluate(_TREX_SPARED)
        while count:
            now_s, due = clock.now(), next(events)
            if game == "2048" and not screen:
                due = [KeyEvent("r", True), KeyEvent("r", False)]
            session.schedule((now_s, event) for event in due)
            clock.wait_until(now_s + STEP_S)
            image = session.screenshot()
            screen, score = session.evaluate(truth)
            if screen:
                cv2.imwrite(str(folder / (name := f"{len(rows):04}.png")), image)
                rows.append((name, screen, score))
                count -= screen == "playing"
    with (folder / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "screen", "score"), *rows])
