"""Kills one training run again and again, at random moments, and resumes it each time.

    python -m benchmarks.faults.kills [--kills 50] [--aimed 10]

Few land in a save by chance, so some more are aimed at one. After every fifth, the newest
checkpoint is damaged too. Each time, the log must begin with all that it held, and hold only
whole rows.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import check_whole_log, eventually

FLAGS = "--device virtual --out run --steps 1000000 --save-every 40 --record --seconds 5"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--aimed", type=int, default=10)
    given, rng, lost, mid_write = parser.parse_args(), random.Random(0), [], 0
    kills = given.kills + given.aimed
    with tempfile.TemporaryDirectory() as folder:
        run, before = Path(folder, "run"), b""
        log, latest = run / "steps.csv", run / "checkpoints/latest.pt"

        def half_written():
            return set(latest.parent.glob("*.partial"))

        for kill in range(kills + 1):
            left_over = half_written()
            more = ["--resume"] if kill else ["--set=learner.replay_size=1500"]
            command = [sys.executable, "-m", "balloma_agent", "train", *FLAGS.split(), *more]
            with subprocess.Popen(
                command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            ) as train:
                starting = kill % 10 == 7 and kill < given.kills  # these land as it loads
                size = len(before) + 300
                if not starting:
                    eventually(lambda n=size: log.exists() and log.stat().st_size > n, 120)
                time.sleep(rng.uniform(0, 3 if starting else 1.5))
                while given.kills <= kill < kills and train.poll() is None:
                    if half_written() - left_over:
                        break
                assert train.poll() is None, train.stdout.read()
                train.kill()
                said = train.stdout.read()
            if steps := re.search(r"at step ([\d,]+), .* step ([\d,]+)\.", said):
                logged, learned = (int(n.replace(",", "")) for n in steps.groups())
                assert logged == before.count(b"\n") - 1
                lost.append(logged - max(learned, 0))
            assert log.read_bytes().startswith(before)
            before, rows = log.read_bytes(), check_whole_log(log)
            mid_write += bool(half_written() - left_over)
            if kill % 5 == 4 and latest.exists():
                data = bytearray(latest.read_bytes())
                data[len(data) // 2] ^= 1
                latest.write_bytes(data)
        print(f"{kills} kills, {mid_write} with a file half written; {len(rows):,} whole rows.")
        print(f"Logged steps that were not in the checkpoint resumed from: {sorted(lost)}")


if __name__ == "__main__":
    main()
