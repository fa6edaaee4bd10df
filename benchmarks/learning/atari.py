"""Atari 100k with default settings: five games and two seeds.

    python -m benchmarks.learning.atari --keep FOLDER [--rows GAME...] [--seeds 31 32]

It can be stopped at any time, and goes on where it was. A score is the mean of 20 whole games by
what `play` plays. The minutes are the processor's, for training alone.
"""

from functools import partial
from pathlib import Path
from statistics import fmean

import balloma_agent
from benchmarks import runs
from tests.support import ROOT

# The scores of random play and of a person, from Mnih et al., 2015, and Wang et al., 2016.
GAMES = {
    "Pong": (-20.7, 14.6), "Breakout": (1.7, 30.5), "Freeway": (0.0, 29.6), "Boxing": (0.1, 12.1),
    "MsPacman": (307, 6952),
}  # fmt: skip


def one_run(keep, key):
    game, seed = key.split(":")
    folder = keep / f"{game}-{seed}"
    minutes = runs.train_or_resume(folder, env=f"ALE/{game}-v5", steps=100_000, seed=int(seed))
    with runs.quietly_elsewhere():
        played = balloma_agent.evaluate(folder, episodes=20, seed=1_000_000)
    return {
        "score": played["mean_return"],
        "minutes": minutes,
        "curve": runs.curve_of(folder, "Return"),
    }


def main():
    parser = runs.arguments(__doc__, GAMES, "atari")
    parser.set_defaults(seeds=[31, 32])
    parser.add_argument("--keep", type=runs.absolute, required=True, help="a folder for the runs")
    parser.add_argument("--picture", type=Path, default=ROOT / "docs/images/atari.png")
    given = parser.parse_args()
    keys = [f"{game}:{seed}" for seed in given.seeds for game in given.rows]
    results = runs.measure(partial(one_run, given.keep), keys, given.results, given.jobs)
    print("| Game | Score by seed | Normalised | Minutes |\n|---|---|---|---|")
    shares, panels = [], {}
    for game, (chance, human) in GAMES.items():
        if kept := {key: run for key, run in results.items() if key.startswith(f"{game}:")}:
            scores = [run["score"] for run in kept.values()]
            shares.append((fmean(scores) - chance) / (human - chance))
            minutes = max(run["minutes"] for run in kept.values())
            listed = ", ".join(f"{score:,.1f}" for score in scores)
            print(f"| {game} | {listed} | {shares[-1]:.2f} | {minutes:.0f} |")
            curves = {f"Seed {key.partition(':')[2]}": run["curve"] for key, run in kept.items()}
            panels[game] = {"Random": chance} | curves
    print(f"The mean normalised score over {len(shares)} games is {fmean(shares):.2f}.")
    runs.draw(panels, "Score in training", given.picture)


if __name__ == "__main__":
    main()
