"""Sets each outside game up with `calibrate --explore`, and judges the profile by the page.

A profile works if random play with it goes through 20 episodes unattended, notices every end that
the page counts, and has a mean score within 5% of the page's own. Results are kept, game by game.
"""

import argparse
import json
import random
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from balloma_agent import make_env
from benchmarks.web import arcade, frames
from device_env.common.errors import BallomaError
from device_env.env import GameEnv

KINDS = {
    **dict.fromkeys(("dinos", "jujump", "survivor", "trex"), "tap"),
    **dict.fromkeys(("baroll", "floors5", "mirrorfloor", "twolane"), "hold"),
    **dict.fromkeys(("boarding", "liedown", "refbals"), "hold"),
    **dict.fromkeys(("gloop", "tarutobi"), "slide"),
    "2048": "swipe",
}
# Each gives the score, whether a round is being played, and how many have ended.
_TREX = """(() => {
  const game = Runner.instance_;
  if (!window.judged) {
    const { gameOver } = game;
    window.judged = { ends: 0 };
    game.gameOver = () => (judged.ends++, gameOver.call(game));
  }
  return [Number(game.distanceMeter.digits.join("")), game.playing, judged.ends];
})()"""
_2048 = """(() => {
  if (!window.judged) {
    const { prototype } = HTMLActuator, { message } = prototype;
    window.judged = { ends: 0 };
    prototype.message = function (won) { judged.ends++; message.call(this, won); };
  }
  const score = Number(document.querySelector(".score-container").firstChild.textContent);
  return [score, !document.querySelector(".game-over"), judged.ends];
})()"""


def page_of(game: str, checkouts: frames.Checkouts) -> tuple[str, str]:
    """Its address, and the script that gives its true state."""
    others = {"trex": (checkouts.trex, _TREX), "2048": (checkouts.game_2048, _2048)}
    page, truth = others.get(game, (f"{checkouts.arcade}/docs/index.html?{game}", arcade.TRUTH))
    return str(page), truth


def random_action(env: GameEnv, rng: random.Random, last: int) -> int:
    """A finger or a key is held for a few steps, and a tap is made now and then."""
    if env.navigator.game.profile.turn_based or rng.random() < 0.4:
        return rng.randrange(env.action_space.n)
    return last if env.actions.control.release else 0


def verdict(outcomes: list[tuple[str, bool]], ends: int, scores: np.ndarray) -> dict:
    """Each outcome comes with whether play truly went on, and each score with the true one."""
    invented = sum(playing and outcome != "time" for outcome, playing in outcomes)
    noticed = sum(not playing and outcome in ("fail", "success") for outcome, playing in outcomes)
    ours, true = scores.mean(axis=0).round(2).tolist()
    works = abs(ours - true) <= 0.05 * abs(true) and noticed == ends and not invented
    counts = {"ends": ends, "noticed": noticed, "invented": invented}
    return {"works": works, **counts, "mean score": ours, "true mean": true}


def judge(profile: Path, page: str, truth: str, episodes: int, seed: int) -> dict:
    """In a game of turns, it also counts the steps whose reward is not that move's points."""
    rng, scores, outcomes, off, action = random.Random(seed), [], [], [], 0
    with closing(make_env(device=f"web:{page}", game=str(profile), seconds=60)) as env:
        session = (game := env.unwrapped).navigator.device.source.session
        game.seconds *= 5 if game.navigator.game.profile.turn_based else 1
        session.reseed(seed)
        session.evaluate(truth)
        for _ in range(episodes):
            env.reset()
            info, (score, _, _) = {"outcome": None}, session.evaluate(truth)
            while not info["outcome"]:
                _, reward, _, _, info = env.step(action := random_action(game, rng, action))
                before, (score, playing, ends) = score, session.evaluate(truth)
                off.append(reward != score - before)
            outcomes.append((info["outcome"], playing))
            scores.append((info["known"].get("score", 0), score))
    turns = {"steps": len(off), "off": sum(off)} if game.navigator.game.profile.turn_based else {}
    return verdict(outcomes, ends, np.array(scores)) | turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    frames.Checkouts.add_arguments(parser)
    parser.add_argument("--keep", type=Path, required=True, help="a folder for the profiles")
    parser.add_argument("--seed", type=int, default=21)
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--games", nargs="+", default=frames.GAMES)
    given = parser.parse_args()
    checkouts = frames.Checkouts.given(given)
    (keep := given.keep.resolve()).mkdir(parents=True, exist_ok=True)
    for game in given.games:
        page, truth = page_of(game, checkouts)
        if not (kept := keep / f"{game}.json").is_file():
            words = ["calibrate", "--game", game, "--explore", "--actions", KINDS[game], "--yes"]
            words += ["--device", f"web:{page}", "--seed", str(given.seed)]
            started = time.monotonic()
            with (keep / f"{game}.log").open("w") as log:
                options = {"cwd": keep, "env": arcade.environment(), "stdout": log, "stderr": log}
                status = subprocess.run(
                    [*arcade.PROGRAM, *words], check=False, **options
                ).returncode
            result = {"status": status, "seconds": round(time.monotonic() - started)}
            try:
                profile = keep / "templates" / game
                result |= judge(profile, page, truth, given.episodes, given.seed + 100)
            except BallomaError as error:
                result |= {"works": False, "error": str(error)}
            kept.write_text(json.dumps(result))
        print(game, kept.read_text(), flush=True)


if __name__ == "__main__":
    main()
