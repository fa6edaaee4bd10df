"""Learns the twelve arcade games from pixels and the reader's readings, with default settings.

    python -m benchmarks.learning.arcade CHECKOUT --keep FOLDER [--rows NAME...] [--games NAME...]

FOLDER is that of benchmarks.web.setup, which has the profiles; the runs are kept there too. It can
be stopped at any time, and goes on where it was. Each player is judged by the page's own score, in
20 unseen games of at most 45 s. The baseline is the better of random play and the best constant
action. The demonstrations are two minutes of play by the trained agent of the row `dqn`.
"""

import math
import random
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean, median

import gymnasium
import numpy as np

import balloma_agent
from benchmarks import runs
from benchmarks.learning.practice import SB3_TUNINGS
from benchmarks.web.frames import ARCADE
from device_env.recording.storage import Header, RecordingWriter
from tests.support import ROOT

STEPS, EPISODES, UNSEEN = 18_000, 20, 1_000_000
WITH_SB3 = ("baroll", "survivor", "twolane", "liedown")
ROWS = {
    "baseline": ARCADE,
    "dqn": ARCADE,
    "first": ARCADE,
    "sb3-a": WITH_SB3,
    "sb3-c": WITH_SB3,
    "demos": ("baroll", "twolane", "liedown"),
}
TITLES = {
    "baseline": "Baseline", "dqn": "DQN", "first": "The first release's DQN",
    "sb3-a": "Stable-Baselines3, quick", "sb3-c": "Stable-Baselines3, slow",
    "demos": "Demonstrations, 6,000 steps",
}  # fmt: skip


def true_scores(env, act, episodes=EPISODES, first=UNSEEN):
    """Each episode is a freshly loaded page."""
    session, scores = env.navigator.device.source.session, []
    for seed in range(first, first + episodes):
        observation, info = env.reset(seed=seed)
        getattr(act, "reset", lambda: None)()
        while not info.get("outcome"):
            observation, *_, info = env.step(act(observation))
        scores.append(session.evaluate("Math.floor(score)"))
    return scores


def baseline(env, seed):
    """Of many constant actions, the best three in a short trial are judged."""
    rng, actions = random.Random(seed), range(env.action_space.n)
    players = {f"action {action}": lambda _, action=action: action for action in actions}
    if len(players) > 3:
        trials = {name: sum(true_scores(env, act, 2, 0)) for name, act in players.items()}
        players = {name: players[name] for name in sorted(trials, key=trials.get)[-3:]}
    players["random"] = lambda _: rng.choice(actions)
    scores = {name: true_scores(env, act) for name, act in players.items()}
    best = max(scores, key=lambda name: sum(scores[name]))
    return {"player": best, "scores": scores[best]}


def sb3(env, seed, tuning):
    """Rewards are clipped as for Atari. Tuning a updates as often as our DQN, and c did best on the
    practice game."""
    from gymnasium.wrappers import ClipReward
    from stable_baselines3 import DQN

    from agents.nn.networks import tune_process

    tune_process()
    rate, every, copy_every, exploring = SB3_TUNINGS[tuning]
    model = DQN(
        "CnnPolicy", ClipReward(Larger(env), -1, 1), rate, gamma=0.97, n_steps=5,
        learning_starts=300, buffer_size=STEPS, train_freq=every, target_update_interval=copy_every,
        seed=seed, device="cpu", exploration_fraction=exploring / STEPS, exploration_final_eps=0.02,
        policy_kwargs={"optimizer_kwargs": {"fused": True}},
    ).learn(STEPS)  # fmt: skip
    pad = Larger(env).observation
    return {"scores": true_scores(env, lambda o: int(model.predict(pad(o), deterministic=True)[0]))}


class Larger(gymnasium.ObservationWrapper):
    """Its network needs 36 pixels a side."""

    def __init__(self, env):
        super().__init__(env)
        self._more = [(0, 0), *((0, max(0, 36 - side)) for side in env.observation_space.shape[1:])]
        shape = self.observation(env.observation_space.low).shape
        self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)

    def observation(self, observation):
        return np.pad(observation, self._more)


def demonstrate(where, teacher, folder):
    policy, steps = balloma_agent.load_policy(teacher), 0
    with closing(balloma_agent.make_env(**where)) as env:
        header = Header(
            **where, actions=next(iter(env.navigator.game.profile.actions)), continuous=False,
            rate_hz=env.rate_hz, started_unix_s=0,
        )  # fmt: skip
        env.recorder = RecordingWriter(folder, header)
        while steps < 120 * env.rate_hz:
            observation, info = env.reset(seed=steps)
            while not info.get("outcome") and (steps := steps + 1) <= 120 * env.rate_hz:
                observation, *_, info = env.step(policy(observation))


def one_run(checkout, keep, key):
    row, game, seed = key.split(":")
    where = {
        "device": f"web:{checkout}/docs/index.html?{game}",
        "game": str(keep / "templates" / game),
    }
    folder, settings = keep / "runs" / key.replace(":", "-"), {"steps": STEPS, "seed": int(seed)}
    if row == "baseline" or row.startswith("sb3-"):
        with closing(balloma_agent.make_env(**where)) as env:
            return baseline(env, int(seed)) if row == "baseline" else sb3(env, int(seed), row[-1])
    if row == "demos":
        if not (shown := folder.with_name(f"{folder.name}-shown")).exists():
            demonstrate(where, folder.with_name(f"dqn-{game}-{seed}"), shown)
        settings |= {"steps": STEPS // 3, "demos": str(shown)}
    runs.train_or_resume(
        folder, **where, **settings, learner={"preset": "compact"} if row == "first" else {}
    )
    with closing(balloma_agent.make_env(**where)) as env:
        scores = true_scores(env, balloma_agent.load_policy(folder))
    return {"scores": scores, "curve": runs.curve_of(folder, "Return")}


def table(results, games, seed):
    columns = ["Game", *TITLES.values(), "DQN's ratio"]
    print(f"| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|")
    ratios = []
    for game in games:
        runs_of = {row: results.get(f"{row}:{game}:{seed}") for row in ROWS}
        means = {row: fmean(run["scores"]) for row, run in runs_of.items() if run}
        cells = [f"{means[row]:,.1f}" if row in means else "" for row in ROWS]
        if {"dqn", "baseline"} <= means.keys():
            ours, base = means["dqn"], means["baseline"]
            ratios.append(ours / base if base > 0 else math.inf if ours > base else 0)
            cells.append(f"{ratios[-1]:.1f}")
        print(f"| {game} | {' | '.join(cells)} |")
    if ratios:
        beaten = sum(ratio > 1 for ratio in ratios)
        print(f"DQN leads on {beaten} of {len(ratios)}. The median ratio is {median(ratios):.1f}.")


def main():
    parser = runs.arguments(__doc__, ROWS, "arcade")
    parser.set_defaults(seeds=[31])
    parser.add_argument("checkout", type=runs.absolute, help="the folder of crisp-game-lib")
    parser.add_argument(
        "--keep", type=runs.absolute, required=True, help="the folder that has the profiles"
    )
    parser.add_argument("--games", nargs="+", choices=ARCADE, default=ARCADE)
    parser.add_argument("--picture", type=Path, default=ROOT / "docs/images/arcade.png")
    given = parser.parse_args()
    one, seed = partial(one_run, given.checkout, given.keep), given.seeds[0]
    for late in (False, True):  # the demonstrations need a trained agent
        rows = [row for row in given.rows if (row == "demos") == late]
        keys = [f"{row}:{game}:{seed}" for row in rows for game in given.games if game in ROWS[row]]
        results = runs.measure(one, keys, given.results, given.jobs)
    table(results, ARCADE, seed)
    panels = {}
    for game in ARCADE:
        if not any(key.startswith((f"dqn:{game}:", f"first:{game}:")) for key in results):
            continue
        kept = {TITLES[row]: results.get(f"{row}:{game}:{seed}") for row in ROWS}
        panels[game] = {
            name: run.get("curve") or fmean(run["scores"]) for name, run in kept.items() if run
        }
    if panels:
        runs.draw(panels, "Return in training (dashed: mean score)", given.picture)


if __name__ == "__main__":
    main()
