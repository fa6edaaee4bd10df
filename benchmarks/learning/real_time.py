"""Trains DQN for 30 minutes in real time, through the real adb to a virtual phone with delays.

    python -m benchmarks.learning.real_time --keep FOLDER [--checkout CHECKOUT] [--rows NAME...]

The phone shows its practice game, or with `--app` the arcade game twolane. That needs the folder
of crisp-game-lib, and its profile from benchmarks.web.setup in FOLDER. The runs are kept there too,
so it can be stopped and goes on where it was. The trained agent and random play are then judged on
the same path. The arcade's judge is the page's own score, and its median games become an
animation.
"""

import random
from contextlib import closing
from functools import partial
from operator import itemgetter
from pathlib import Path
from statistics import fmean

import cv2

import balloma_agent
from benchmarks import runs
from benchmarks.learning.before_and_after import save_side_by_side
from benchmarks.speed.real_time import bench, served_phone
from benchmarks.web.observe import served
from tests.support import ROOT

MINUTES, EPISODES, UNSEEN = 30, 20, 1_000_000
CURVES = {"practice": "Win rate", "twolane": "Score"}


def players(folder, actions):
    rng = random.Random(0)
    return {"Random": lambda _: rng.randrange(actions), "DQN": balloma_agent.load_policy(folder)}


def practice(client, folder, seed):
    with served_phone(client, "--delays") as serial:
        runs.train_or_resume(folder, device=serial, minutes=MINUTES, seed=seed)
        with closing(balloma_agent.make_env(device="virtual")) as env:
            actions = env.action_space.n
        with runs.quietly_elsewhere():
            return {
                name: balloma_agent.evaluate(policy, device=serial, episodes=EPISODES)["wins"]
                for name, policy in players(folder, actions).items()
            }


def arcade(client, folder, seed, game, given):
    profile, page = given.keep / "templates" / game, f"{given.checkout}/docs/index.html?{game}"
    with served_phone(client, "--delays", "360x780", 0, "--app", f"web:{page}") as serial:
        runs.train_or_resume(folder, device=serial, game=str(profile), minutes=MINUTES, seed=seed)
    with served(game, given.checkout, UNSEEN) as (_, serial, truth):
        client.connect(serial)
        client.wait_for(serial)
        # So long that each game is played to its end, since this one has no way to restart.
        with closing(balloma_agent.make_env(device=serial, game=str(profile), seconds=600)) as env:
            games = {
                name: sorted(
                    (one_game(env, act, truth) for _ in range(EPISODES)), key=itemgetter(0)
                )
                for name, act in players(folder, env.action_space.n).items()
            }
    before = [frame for _, frames in games["Random"][EPISODES // 2 :] for frame in frames]
    after = games["DQN"][EPISODES // 2][1][: round(20 * env.rate_hz)]
    sides = {"Before": before, f"After {MINUTES} minutes": after}
    save_side_by_side(sides, env.rate_hz, given.picture.with_name(f"{game}.webp"))
    return {name: [score for score, _ in played] for name, played in games.items()}


def one_game(env, act, truth):
    """Its true score, and its frames. The game fills a square in the middle of the screen."""
    observation, info = env.reset()
    frames = []
    while not info.get("outcome"):
        observation, *_, info = env.step(act(observation))
        frame = cv2.resize(env.snapshot.area, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        height, width, _ = frame.shape
        frames.append(frame[(height - width) // 2 :][:width])
    return truth()[0], frames


def one_run(given, key):
    game, seed = key.split(":")
    folder = given.keep / "runs" / f"adb-{game}-{seed}"
    with bench() as (client, _):
        if game == "practice":
            result = practice(client, folder, int(seed))
        else:
            result = arcade(client, folder, int(seed), game, given)
    return result | {"curve": runs.curve_of(folder, CURVES[game])}


def main():
    parser = runs.arguments(__doc__, CURVES, "real-time")
    parser.set_defaults(seeds=[31], jobs=1)
    parser.add_argument("--keep", type=runs.absolute, required=True, help="a folder for the runs")
    parser.add_argument("--checkout", type=runs.absolute, help="the folder of crisp-game-lib")
    parser.add_argument("--picture", type=Path, default=ROOT / "docs/images/real-time.png")
    given = parser.parse_args()
    if "twolane" in given.rows and not given.checkout:
        parser.error("twolane needs --checkout")
    keys = [f"{game}:{seed}" for game in given.rows for seed in given.seeds]
    results = runs.measure(partial(one_run, given), keys, given.results, given.jobs)
    panels = {}
    for key, run in results.items():
        game, seed = key.split(":")
        if game == "practice":
            print(f"{key}: DQN won {run['DQN']} of {EPISODES}, and random play {run['Random']}")
        else:
            print(f"{key}: DQN scored {fmean(run['DQN'])}, and random play {fmean(run['Random'])}")
        panels.setdefault(f"{game}: {CURVES[game].lower()}", {})[f"Seed {seed}"] = run["curve"]
    runs.draw(panels, "In training", given.picture)


if __name__ == "__main__":
    main()
