"""What the web benchmarks share: an arcade game's true state, and a profile made from it.

The games are those of a checkout of github.com/abagames/crisp-game-lib.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import cv2
import yaml

from device_env.backends.web.session import WebSession
from device_env.backends.web.settings import WebSettings
from device_env.common.clock import FastClock
from device_env.controls.events import TouchEvent
from tests.support import ROOT

PROGRAM = [sys.executable, "-m", "balloma_agent"]
RATE_HZ = 10
# The page's score, whether a round is being played, and how many rounds have ended.
TRUTH = """(() => {
  if (!window.judged) {
    const [ownUpdate, ownEnd] = [update, end];
    window.judged = { playing: false, ends: 0 };
    update = () => {
      if (ticks === 0 && !isReplaying) judged.playing = true;
      ownUpdate();
    };
    end = (...given) => {
      judged.ends += judged.playing;
      judged.playing = false;
      ownEnd(...given);
    };
  }
  return [Math.floor(score), judged.playing, judged.ends];
})()"""
_CANVAS = """(() => {
  const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
  return [box.left, box.top, box.width / canvas.width, canvas.width, canvas.height, title];
})()"""


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("checkout", type=Path, help="the folder of crisp-game-lib")
    parser.add_argument("--game", default="jujump")
    return parser


def address(given: argparse.Namespace) -> str:
    return f"{given.checkout.resolve() / 'docs' / 'index.html'}?{given.game}"


def environment() -> dict[str, str]:
    return {**os.environ, "PYTHONPATH": str(ROOT)}


def make_profile(page: str, scratch: Path) -> Path:
    """Runs `calibrate --examples`, then names the control, which pictures cannot show."""
    rows = []
    for height in (780, 640):  # two shapes tell it how things move, so it has less to search
        clock, settings = FastClock(), WebSettings(height=height)
        with closing(WebSession(page, settings, clock, real_time=False, seed=height)) as session:
            rows += _examples(session, clock, scratch)
    with (scratch / "examples.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "screen", "score", "box"), *rows])
    command = [*PROGRAM, "calibrate", "--game", "arcade", "--examples", "examples.csv", "--yes"]
    subprocess.run(command, check=True, cwd=scratch, env=environment(), stdout=subprocess.DEVNULL)
    folder = scratch / "templates" / "arcade"
    path = next(p for p in (folder / "local/profile.yaml", folder / "profile.yaml") if p.is_file())
    profile = yaml.safe_load(path.read_text())
    box = {"anchor": "centre", "edges": [-0.1, 0.2, 0.1, 0.4]}
    profile["actions"] = {"tap": {"kind": "tap", "box": box, "columns": 1, "rows": 1}}
    path.write_text(yaml.safe_dump(profile | {"rate_hz": RATE_HZ}))
    print(f"Profile: made by calibrate from {len(rows)} screenshots, labelled by the page itself.")
    return folder


def _examples(session: WebSession, clock: FastClock, folder: Path):
    """Plays at random until it has seen each digit and each screen a few times."""
    left, top, zoom, width, height, title = session.evaluate(_CANVAS)

    def box(x: float, y: float, letters: int) -> str:
        edges = (left + zoom * (x - 1), top + zoom * (y - 1))
        edges += (edges[0] + zoom * (6 * letters + 2), edges[1] + zoom * 8)
        return " ".join(str(round(edge)) for edge in edges)

    def centred(text: str, y: float) -> str:
        return box((width - 6 * len(text)) // 2 - 3, y - 3, len(text))

    def look(seconds: float, tap: bool = False) -> tuple:
        now_s, at = clock.now(), (180, 450)
        session.schedule(
            [(now_s, TouchEvent("down", at)), (now_s + 0.05, TouchEvent("up", at))] * tap
        )
        clock.wait_until(now_s + seconds)
        return session.screenshot(), *session.evaluate(TRUTH)

    def keep(image, screen: str, score: object, place: str) -> tuple:
        name = f"{screen}-{len(image)}-{clock.now():07.1f}.png"
        cv2.imwrite(str(folder / name), image)
        return name, screen, score, place

    rng, digits, ends = random.Random(0), Counter(), 0
    yield keep(look(1)[0], "title", "", centred(title, height // 4))
    while ends < 2 or min(digits[digit] for digit in "0123456789") < 2:
        if clock.now() > 1200:
            sys.exit("Random play does not show every digit in this game. Give another --game.")
        image, score, playing, _ = look(0.2, tap=True)
        shown = None
        while playing:
            if score != shown and min(digits[digit] for digit in str(score)) < 2:
                digits.update(str(shown := score))
                yield keep(image, "playing", score, box(0, 0, len(str(score))))
            image, score, playing, _ = look(0.2, tap=rng.random() < 0.3)
        if (ends := ends + 1) <= 2:
            yield keep(look(0.1)[0], "fail", "", centred("GAME OVER", height // 2))
            yield keep(look(3)[0], "title", "", centred(title, height // 4))
        look(0.5)
