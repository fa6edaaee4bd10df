"""Trains DQN in real time over the streamed path, through the real adb, beside random play.

    python -m benchmarks.learning.real_time [--minutes 30]

The virtual phone's modelled delays are on.
"""

import argparse
import subprocess

from benchmarks.speed.real_time import PROGRAM, bench, served_phone, train
from tests.support import json_lines

RATE, EPISODES = 5, 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    with bench() as (client, scratch), served_phone(client, "--delays") as serial:
        for agent, length in (("dqn", minutes), ("random", 0.01)):
            train(serial, scratch / agent, RATE, length, "--agent", agent)
            play = ["play", agent, "--device", serial, "--episodes", str(EPISODES), "--json"]
            summary = json_lines(subprocess.check_output([*PROGRAM, *play], cwd=scratch))[-1]
            line = "won {wins} of {episodes}, mean return {mean_return:.2f}".format(**summary)
            print(f"{agent}: {line}", flush=True)


if __name__ == "__main__":
    main()
