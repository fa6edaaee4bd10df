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


def judge(profile: Path, page: str, truth: str, episodes: int, seed: int) -> dict:
    """In a game of turns, `off` counts the steps whose reward is not the page's points."""
    rng, ours, theirs, outcomes = random.Random(seed), [], [], []
    invented = off = steps = action = 0
    with closing(make_env(device=f"web:{page}", game=str(profile), seconds=300)) as env:
        game, session = env.unwrapped, env.unwrapped.navigator.device.source.session
        session.reseed(seed)
        session.evaluate(truth)
        for _ in range(episodes):
            env.reset()
            info, (score, _, _) = {"outcome": None}, session.evaluate(truth)
            while not info["outcome"]:
                # A finger or a key is held for a few steps, and a tap is made now and then.
                if game.navigator.game.profile.turn_based or rng.random() < 0.4:
                    action = rng.randrange(env.action_space.n)
                elif not game.actions.control.release:
                    action = 0
                _, reward, _, _, info = env.step(action)
                before, (score, playing, ends) = score, session.evaluate(truth)
                steps, off = steps + 1, off + (reward != score - before)
            outcomes.append(info["outcome"])
            invented += playing and info["outcome"] != "time"
            ours.append(info["known"].get("score", 0))
            theirs.append(score)
    noticed, means = outcomes.count("fail") - invented, (np.mean(ours), np.mean(theirs))
    close = abs(means[0] - means[1]) <= 0.05 * abs(means[1])
    result = {"ends": ends, "noticed": noticed, "invented": invented}
    result |= {"ours": means[0], "page": means[1], "steps": steps}
    if game.navigator.game.profile.turn_based:
        result["off"] = off
    return result | {"works": bool(close and noticed == ends and not invented)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("arcade", "trex", "game_2048"):
        parser.add_argument(name, type=Path, help="the folder of its checkout")
    parser.add_argument("--keep", type=Path, required=True, help="a folder for the profiles")
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--games", nargs="+", default=frames.GAMES)
    given = parser.parse_args()
    checkouts = frames.Checkouts(
        *(p.resolve() for p in (given.arcade, given.trex, given.game_2048))
    )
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
