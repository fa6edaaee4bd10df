"""Training on a CUDA GPU beside the same computer's CPU.

    python -m benchmarks.learning.gpu [--rows NAME...] [--seeds 31] [--jobs 2]

It first counts DQN's updates a second, with nothing else running. Then each learner trains on the
practice game on each device, and its best weights play 50 unseen starts on the CPU. Finished runs
are kept in the results file and not repeated.
"""

from functools import partial

import torch

from agents.nn.networks import tune_process
from benchmarks import runs
from benchmarks.speed import updates

DEVICES = ("cuda", "cpu")
ROWS = {
    "dqn": {},
    "dqn-pooled": {"learner.preset": "default"},
    **{agent: {"agent": agent} for agent in ("ddpg", "td3", "sac", "ppo")},
}


def print_updates():
    tune_process()
    for preset in ("goal", "default", "large"):
        agents = {d: updates.ours("dqn", device=d, preset=preset) for d in DEVICES}
        speeds = updates.per_second({d: partial(updates.update, a) for d, a in agents.items()})
        print(f"{preset}:", ", ".join(f"{n:.0f} updates/s on {d}" for d, n in speeds.items()))


def one_run(key):
    row, device, seed = key.split(":")
    flags = {"device": "virtual", "accelerator": device, "seed": int(seed)}
    with runs.quietly_elsewhere():
        training = runs.train(ROWS[row] | flags)
        words = "--device virtual --accelerator cpu --episodes 50 --seed 1000000"
        return {"steps": training.budget.steps, "wins": runs.play(*words.split())["wins"]}


def main():
    parser = runs.arguments(__doc__, ROWS, "gpu")
    parser.set_defaults(seeds=[31])
    given = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("torch finds no CUDA device. Install a build for your GPU.")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    print_updates()
    keys = [f"{row}:{d}:{seed}" for row in given.rows for d in DEVICES for seed in given.seeds]
    runs.measure(one_run, keys, given.results, given.jobs)


if __name__ == "__main__":
    main()
