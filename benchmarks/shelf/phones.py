"""Four real-time virtual phones of different sizes beside one, through the real adb.

    python -m benchmarks.shelf.phones [--seeds 0 1 2] [--phones 1 4] [--results FILE]

DQN has five demonstrations. The checkpoint of every 250th step plays 100 unseen starts on a
fast-forwarded phone, at the lowest priority, and the run is stopped once one has won 80. Seconds
are the wall clock's until that checkpoint was written: from the command, and from its first step.
"""

import argparse
import math
import os
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import runs
from benchmarks.learning.practice import win_rate
from benchmarks.speed.real_time import LATE_MS, PROGRAM, bench, served_phone
from tests.support import ROOT, csv_rows, eventually, virtual_env

SCREENS = (("1560x720", 53), ("1280x720", 0), ("1920x1080", 0), ("2400x1080", 80))
EVERY, WANTED, MOST_STEPS = 250, 80, 4000


def first_good_checkpoint(run):
    from balloma_agent.rollout.build import task_of
    from balloma_agent.runs.folder import RunFolder
    from balloma_agent.runs.policies import load_policy

    os.nice(19)
    env, _ = virtual_env()
    for steps in range(EVERY, MOST_STEPS + 1, EVERY):
        path = run / f"checkpoints/step-{steps:09d}.pt"
        eventually(path.exists, 600)
        settings = RunFolder(run).settings()
        actor = load_policy(path, task_of(settings, env.navigator.game), settings)[0]
        if win_rate(env, actor.act, WANTED)[0] >= WANTED:
            return steps, path.stat().st_mtime
    return math.inf, math.inf


def one_run(key):
    count, seed = map(int, key.split(":"))
    with bench() as (client, scratch), ExitStack() as stack:
        command = partial(subprocess.Popen, cwd=scratch, stdout=subprocess.DEVNULL)
        words = f"record --device virtual --episodes 5 --seed {500 + seed} --out demos"
        assert command([*PROGRAM, *words.split()]).wait() == 0
        serials = [
            stack.enter_context(served_phone(client, "--no-delays", *screen))
            for screen in SCREENS[:count]
        ]
        words = f"train --seed {seed} --demos demos --out run --save-every {EVERY}"
        words += f" --steps {MOST_STEPS}"  # on full cores, the checkpoints are played only then
        words += f" --keep-checkpoints 99 --device {'all' if count > 1 else serials[0]}"
        started, train = time.time(), command([*PROGRAM, *words.split()])
        try:
            steps, written = first_good_checkpoint(scratch / "run")
        finally:
            train.terminate()
            train.wait()
        rows = csv_rows(scratch / "run/steps.csv")
    times = [float(row["timestamp"]) for row in rows]
    return {
        "steps": steps,
        "seconds": round(written - started, 0),
        "seconds_of_play": round(written - min(times), 0),
        "steps_per_s": round(len(rows) / (max(times) - min(times)), 2),
        "late": round(sum(float(row["late_ms"]) > LATE_MS for row in rows) / len(rows), 4),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--phones", nargs="+", type=int, default=[1, 4])
    parser.add_argument("--results", type=Path, default=ROOT / "benchmarks/results/shelf.json")
    given = parser.parse_args()
    keys = {count: [f"{count}:{seed}" for seed in given.seeds] for count in given.phones}
    results = runs.measure(one_run, [k for row in keys.values() for k in row], given.results, 1)
    for count, row in keys.items():
        medians = {name: median(results[key][name] for key in row) for name in results[row[0]]}
        print(f"{count} phones, medians: {medians}")


if __name__ == "__main__":
    main()
