"""How many steps each learner needs on the practice game, beside Stable-Baselines3.

    python -m benchmarks.learning.practice [--rows NAME...] [--seeds SEED...] [--jobs 2]

Runs go through `train` itself, evaluation episodes included. At intervals, the weights of that
moment play 100 unseen starts on a second phone, which costs the run nothing. Our runs on level 1
go on to twice the steps that they needed. Finished runs are kept in the results file and not
repeated; delete it to measure afresh. It prints the table and draws the curves.
"""

import math
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from benchmarks import runs
from tests.support import ROOT, virtual_env

UNSEEN = range(1_000_000, 1_000_100)
# Stable-Baselines3 gets our discount and n-step returns, and the best of these on the first seed.
# Each is a learning rate, the steps between updates and between copies to the target network, and
# the steps over which exploration falls.
SB3_TUNINGS = {
    "a": (5e-4, 1, 250, 2000),
    "b": (1e-4, 2, 250, 2000),
    "c": (2.5e-4, 4, 500, 8000),
}


@dataclass(frozen=True)
class Row:
    title: str
    target: int
    agent: str = "dqn"
    demos: int = 0
    virtual: dict = field(default_factory=dict)
    wanted: int = 90
    lessons: tuple = ()
    learner: dict = field(default_factory=dict)
    seeds: tuple = (31, 32, 33)  # the defaults were chosen among others on seeds 1 to 3

    @property
    def every(self):
        return 500 if self.target < 5000 else 1000 if self.target <= 20_000 else 2000


FIRST = {"learner": {"preset": "compact"}, "seeds": (0, 1, 2)}
LEVEL_3 = {"virtual": {"level": 3}, "wanted": 80}
LEVEL_5 = {"virtual": {"level": 5}, "wanted": 80}
LESSONS = ({"level": 1, "until": 1.5}, {"level": 3, "until": 1.5}, {"level": 5})
ROWS = {
    "dqn": Row("DQN", 20_000),
    "dqn-demos": Row("DQN, 5 demonstrations", 4000, demos=5),
    "dqn-delay": Row(
        "DQN, 5 demonstrations, 200 ms delay", 10_000, demos=5, virtual={"touch_delay_ms": 200}
    ),
    "level-3": Row("DQN, level 3", 20_000, **LEVEL_3),
    "level-5": Row("DQN, 5 demonstrations, level 5", 20_000, demos=5, seeds=(32, 33), **LEVEL_5),
    "ddpg": Row("DDPG", 50_000, "ddpg"),
    "ddpg-demos": Row("DDPG, 5 demonstrations", 12_000, "ddpg", demos=5),
    "first": Row("Compact DQN", 20_000, **FIRST),
    "first-level-3": Row("Compact DQN, level 3", 60_000, **LEVEL_3, **FIRST),
    "first-level-5": Row("Compact DQN, level 5", 20_000, **LEVEL_5, **FIRST | {"seeds": (0,)}),
    "curriculum": Row(
        "Compact DQN, levels 1, 3 and 5", 20_000, lessons=LESSONS, **LEVEL_5,
        **FIRST | {"seeds": (0,)},
    ),
    "sb3": Row("Stable-Baselines3 DQN", 20_000, "sb3", seeds=(0, 1, 2)),
}  # fmt: skip


def win_rate(env, act, wanted=0):
    """Wins and starts played. It gives up once `wanted` is out of reach, or plainly far off."""
    wins = 0
    for played, seed in enumerate(UNSEEN, 1):
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            observation, _, terminated, truncated, info = env.step(act(observation))
            over = terminated or truncated
        wins += info["outcome"] == "success"
        losses = played - wins
        if wanted and (losses > len(UNSEEN) - wanted or losses > 4 + wins):
            break
    return wins, played


class Curve:
    """Tests a policy at a row's intervals, and says when its run is over."""

    def __init__(self, row, key):
        self.row, self.key, self.points, self.reached = row, key, [], None
        self.env, _ = virtual_env(continuous=row.agent == "ddpg", virtual=row.virtual)

    def over(self, steps, minutes, act):
        row, peer = self.row, self.row.agent == "sb3"
        if steps % row.every:
            return False
        end = 2 * self.reached["steps"] if self.reached else row.target * (1 if peer else 2)
        last = steps >= end
        if not self.reached or last:
            wins, played = win_rate(self.env, act, 0 if last else row.wanted)
            self.points.append((steps, round(100 * wins / played)))
            print(f"{self.key} at {steps:,}: {wins} of {played}", file=sys.stderr, flush=True)
            if wins >= row.wanted and not self.reached:
                self.reached = {"steps": steps, "minutes": round(minutes, 1)}
                return peer or row.wanted < 90
        return last

    def result(self):
        return {"reached": self.reached, "curve": self.points}


def ours(row, seed, curve):
    from balloma_agent.commands import cli

    flags = {
        "device": "virtual",
        "virtual": row.virtual,
        "agent": row.agent,
        "learner": row.learner,
        "seed": seed,
        "steps": 10**7,
        "curriculum": {"lessons": row.lessons} if row.lessons else None,
    }
    if row.demos:
        more = [f"--set=virtual.{key}={value}" for key, value in row.virtual.items()]
        words = f"record --device virtual --episodes {row.demos} --seed {500 + seed} --out demos"
        cli.app([*words.split(), *more], standalone_mode=False)
        flags["demos"] = "demos"
    actors = []

    def watch(training, step):
        actors[:] = actors or [training.agent.actor(explore=False)]
        training.stop.asked = curve.over(training.budget.steps, step.run_s / 60, actors[0].act)

    runs.train(flags, watch)


def sb3(row, seed, curve, tuning):
    from stable_baselines3 import DQN

    env = virtual_env()[0]
    rate, every, copy_every, exploring = SB3_TUNINGS[tuning]
    model = DQN(
        "CnnPolicy", env, rate, gamma=0.95, n_steps=3, learning_starts=300, buffer_size=row.target,
        train_freq=every, target_update_interval=copy_every, seed=seed, device="cpu",
        exploration_fraction=exploring / row.target, exploration_final_eps=0.05,
    )  # fmt: skip

    def goes_on(*_):
        minutes = env.navigator.device.clock.now() / 60
        return not curve.over(
            model.num_timesteps, minutes, lambda o: int(model.predict(o, deterministic=True)[0])
        )

    model.learn(row.target, goes_on)


def one_run(key):
    from agents.nn.networks import tune_process

    tune_process()
    name, seed, *tuning = key.split(":")
    with runs.quietly_elsewhere():
        curve = Curve(ROWS[name], key)
        (sb3 if tuning else ours)(ROWS[name], int(seed), curve, *tuning)
    return curve.result()


def steps_needed(run):
    return run["reached"]["steps"] if run["reached"] else math.inf


def best_tuning(results, seed):
    def merit(tuning):
        run = results[f"sb3:{seed}:{tuning}"]
        return steps_needed(run), -max(rate for _, rate in run["curve"])

    return min(SB3_TUNINGS, key=merit)


def table(rows):
    print("| Learner | Steps | By seed | Minutes | Stopped at | Wins then |")
    print("|---" * 6 + "|")
    for name, seeds in rows.items():
        needed = [steps_needed(run) for run in seeds]
        minutes = [run["reached"]["minutes"] if run["reached"] else math.inf for run in seeds]
        cells = [
            f"{median(needed):,.0f}".replace("inf", "not reached"),
            ", ".join(f"{n / 1000:g}k" if n < math.inf else "-" for n in needed),
            f"{median(minutes):.0f}".replace("inf", "-"),
            ", ".join(f"{run['curve'][-1][0] / 1000:g}k" for run in seeds),
            ", ".join(str(run["curve"][-1][1]) for run in seeds),
        ]
        print(f"| {ROWS[name].title} | {' | '.join(cells)} |")


def draw(rows, path):
    """A panel for each row, and a line for each seed."""
    import matplotlib.figure

    figure = matplotlib.figure.Figure(figsize=(10, 6), layout="constrained")
    figure.supxlabel("Thousands of steps, at 5 a second; a line for each seed", fontsize=10)
    figure.supylabel("Unseen starts won, %", fontsize=10)
    panels = figure.subplots(3, -(-len(rows) // 3), sharey=True).ravel()
    for axes, (name, seeds) in zip(panels, rows.items(), strict=False):
        row = ROWS[name]
        for run in seeds:
            steps, rates = zip(*run["curve"], strict=True)
            axes.plot([step / 1000 for step in steps], rates, ".-", lw=1.2, ms=4)
        axes.axhline(row.wanted, color="grey", lw=0.6, ls="--")
        axes.set_title(textwrap.fill(row.title, 26), fontsize=9)
        axes.set(xlim=(0, None), ylim=(-3, 103))
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    for axes in panels[len(rows) :]:
        axes.remove()
    figure.savefig(path, dpi=110)


def main():
    parser = runs.arguments(__doc__, ROWS, "learning")
    parser.add_argument("--picture", type=Path, default=ROOT / "docs/images/learning.png")
    parser.set_defaults(seeds=None)
    given = parser.parse_args()
    seeds = {name: given.seeds or row.seeds for name, row in ROWS.items()}
    keys = {name: [f"{name}:{seed}" for seed in seeds[name]] for name in given.rows}
    first = [key for name in keys if name != "sb3" for key in keys[name]]
    first += [f"sb3:{seeds['sb3'][0]}:{tuning}" for tuning in SB3_TUNINGS if "sb3" in keys]
    results = runs.measure(one_run, first, given.results, given.jobs)
    if "sb3" in keys:
        keys["sb3"] = [f"{key}:{best_tuning(results, seeds['sb3'][0])}" for key in keys["sb3"]]
        results = runs.measure(one_run, keys["sb3"], given.results, given.jobs)
    rows = {name: [results[key] for key in row] for name, row in keys.items()}
    table(rows)
    draw(rows, given.picture)


if __name__ == "__main__":
    main()
