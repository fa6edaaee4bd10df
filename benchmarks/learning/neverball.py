"""Trains DQN on the real Neverball in real time, beside random play and every constant action.

    python -m benchmarks.learning.neverball FOLDER [--level fence] [--minutes 60] [--seconds 20]
        [--preset NAME]

It needs Xvfb and Neverball. Each constant action is tried for 3 episodes, and the best of them for
30. Finished parts are kept in FOLDER, and not repeated.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from balloma_agent import make_env
from calibration.sources.prompter import Unattended
from calibration.sources.screen_learner import ScreenLearner
from tests.support import finish_episode, json_lines, private_x_server, running_neverball

EPISODES = 30
GAME = ["--device", "desktop", "--game", "neverball"]


def command(*words):
    program = [sys.executable, "-m", "balloma_agent", *map(str, words)]
    return subprocess.run(program, stdout=subprocess.PIPE, text=True, check=True).stdout


def kept(name, measure):
    """The coins and the outcome of each episode."""
    path = Path(f"{name}.json")
    if not path.exists():
        path.write_text(json.dumps(measure()))
    episodes = json.loads(path.read_text())
    coins, wins = fmean(c for c, _ in episodes), sum(o == "success" for _, o in episodes)
    print(f"{name}: {coins:.1f} coins an episode, {wins} wins of {len(episodes)}", flush=True)
    return coins


def played(run):
    lines = json_lines(command("play", run, *GAME, "--episodes", EPISODES, "--json"))
    return [(line["values"].get("coins", 0), line["outcome"]) for line in lines[:-1]]


def constant(action, episodes, seconds):
    with contextlib.closing(make_env(device="desktop", game="neverball", seconds=seconds)) as env:
        env.navigator.learn_unknown = ScreenLearner(env.navigator, Unattended(print)).learn_unknown
        ends = [env.reset() and finish_episode(env, lambda: action)[-1][3] for _ in range(episodes)]
    return [(end["known"].get("coins", 0), end["outcome"]) for end in ends]


def trained(agent, seconds, *limit):
    if not Path(agent).exists():
        command(
            "train",
            *GAME,
            "--agent",
            agent,
            "--seconds",
            seconds,
            "--seed",
            0,
            "--out",
            agent,
            *limit,
        )
    return played(agent)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--level", default="fence")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--preset", help="DQN's, in place of its defaults")
    given = parser.parse_args()
    words = ["--minutes", given.minutes]
    words += ["--set", f"learner.preset={given.preset}"] * bool(given.preset)
    given.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(given.folder)
    with private_x_server() as os.environ["DISPLAY"], running_neverball(given.level):
        random = kept("random", lambda: trained("random", given.seconds, "--steps", 1))
        trials = {
            a: kept(f"action-{a}", lambda a=a: constant(a, 3, given.seconds)) for a in range(9)
        }
        action = max(trials, key=trials.get)
        best = kept(f"best-constant-{action}", lambda: constant(action, EPISODES, given.seconds))
        agent = kept("dqn", lambda: trained("dqn", given.seconds, *words))
    print(f"DQN has {agent / max(random, best, 0.01):.1f} times the coins of the better baseline.")


if __name__ == "__main__":
    main()
