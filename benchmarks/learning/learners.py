"""What each learner reaches with its default settings, beside Stable-Baselines3 with its own.

    python -m benchmarks.learning.learners [--rows NAME...] [--seeds 0 1 2] [--jobs 2]

A result is the mean return from 50 unseen starts, without exploring: of what `play` plays, and of
the last weights. Seconds are the processor's, for training. Finished runs are kept in the results
file and not repeated; delete it to measure afresh. Rows from `recall` on take the first seed alone.
"""

import time
from statistics import fmean

from benchmarks import runs

STARTS, SEED = 50, 1_000_000
CARTPOLE = {"env": "CartPole-v1", "steps": 100_000}
PENDULUM = {"env": "Pendulum-v1", "steps": 15_000}
WALKER = {"env": "BipedalWalker-v3", "steps": 300_000}
RECALL = {"env": "tests.tasks:Recall-v0", "steps": 20_000, "agent": "ppo"}
PIXELS = {"device": "virtual"}
A3C = CARTPOLE | {"agent": "a3c", "steps": 200_000}
ROWS = {
    "ppo": CARTPOLE | {"agent": "ppo"},
    "sb3-ppo": CARTPOLE,
    "dqn": CARTPOLE | {"agent": "dqn"},
    "sb3-dqn": CARTPOLE,
    "a3c": A3C,
    "sac": PENDULUM | {"agent": "sac"},
    "sb3-sac": PENDULUM,
    "sac-v": PENDULUM | {"agent": "sac-v"},
    "td3": PENDULUM | {"agent": "td3"},
    "sb3-td3": PENDULUM,
    "ddpg": PENDULUM | {"agent": "ddpg"},
    "sb3-ddpg": PENDULUM,
    "recall": RECALL,
    "recall-memory": RECALL | {"learner.memory": 32},
    **{f"pixels-{agent}": PIXELS | {"agent": agent} for agent in ("ppo", "sac", "td3")},
    "pixels-random": PIXELS | {"agent": "random", "steps": 1, "continuous": True},
    "walker-a3c": WALKER | {"agent": "a3c"},
    "walker-untrained": WALKER | {"agent": "a3c", "steps": 1, "workers": 1},
    **{
        f"a3c-50k-{name}": A3C | {"steps": 50_000, "learner.optimizer": name, "workers": 1}
        for name in ("adam", "rmsprop", "learned")
    },
}


def ours(flags, seed):
    import torch._dynamo  # noqa: F401  (a first optimiser imports it, which is not training)

    started = time.process_time()
    training = runs.train(flags | {"seed": seed})
    seconds = time.process_time() - started
    words = ["--episodes", STARTS, "--seed", SEED]
    words += ["--env", flags["env"]] if "env" in flags else ["--device", "virtual"]
    best, last = runs.play(*words), runs.play(*words, "--latest")
    result = {"return": round(best["mean_return"], 2), "last": round(last["mean_return"], 2)}
    result |= {"wins": best["wins"]} if "device" in flags else {}
    return result | ({} if (training.settings.workers or 1) > 1 else {"seconds": round(seconds)})


def theirs(name, flags, seed):
    import gymnasium
    import stable_baselines3
    import torch._dynamo  # noqa: F401

    from agents.nn.networks import tune_process

    tune_process()
    started = time.process_time()
    algorithm = getattr(stable_baselines3, name.upper())
    model = algorithm("MlpPolicy", flags["env"], seed=seed, device="cpu").learn(flags["steps"])
    seconds, env, returns = time.process_time() - started, gymnasium.make(flags["env"]), []
    for start in range(STARTS):
        seen, total, over = env.reset(seed=None if start else SEED)[0], 0, False
        while not over:
            seen, reward, *ends, _ = env.step(model.predict(seen, deterministic=True)[0])
            total, over = total + reward, any(ends)
        returns.append(total)
    return {"last": round(fmean(returns), 2), "seconds": round(seconds)}


def one_run(key):
    name, seed = key.split(":")
    with runs.quietly_elsewhere():
        if name.startswith("sb3-"):
            return theirs(name.removeprefix("sb3-"), ROWS[name], int(seed))
        return ours(ROWS[name], int(seed))


def main():
    given = runs.arguments(__doc__, ROWS, "learners").parse_args()
    once = list(ROWS)[list(ROWS).index("recall") :]
    keys = [f"{name}:{given.seeds[0]}" for name in given.rows]
    keys += [f"{n}:{seed}" for seed in given.seeds[1:] for n in given.rows if n not in once]
    results = runs.measure(one_run, keys, given.results, given.jobs)
    print(
        f"| Row | Return | Of the last weights | Wins of {STARTS} | Seconds |\n" + "|---" * 5 + "|"
    )
    for name in given.rows:
        seeds = [results[key] for key in keys if key.startswith(f"{name}:")]
        cells = (
            ", ".join(f"{run[key]:g}" for run in seeds if key in run)
            for key in ("return", "last", "wins", "seconds")
        )
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
