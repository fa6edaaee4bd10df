"""Kills one training run again and again, at random moments, and resumes it each time.

    python -m benchmarks.kills [--kills 50]

Saves are made frequent, so that many kills land in one. After every fifth, the newest checkpoint
is damaged too. Each time, the log must begin with all that it held, and hold only whole rows.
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
    kills, rng, lost, mid_write = parser.parse_args().kills, random.Random(0), [], 0
    with tempfile.TemporaryDirectory() as folder:
        run, before = Path(folder, "run"), b""
        log, latest = run / "steps.csv", run / "checkpoints/latest.pt"
        for kill in range(kills + 1):
            more = ["--resume"] if kill else ["--set=learner.replay_size=1500"]
            command = [sys.executable, "-m", "balloma_agent", "train", *FLAGS.split(), *more]
            with subprocess.Popen(
                command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            ) as train:
                starting = kill % 10 == 7  # these land before play, as it loads
                size = len(before) + 300
                if not starting:
                    eventually(lambda n=size: log.exists() and log.stat().st_size > n, 120)
                time.sleep(rng.uniform(0, 3 if starting else 1.5))
                assert train.poll() is None, train.stdout.read()
                train.kill()
                said = train.stdout.read()
            if steps := re.search(r"at step ([\d,]+), .* step ([\d,]+)\.", said):
                logged, learned = (int(n.replace(",", "")) for n in steps.groups())
                assert logged == before.count(b"\n") - 1
                lost.append(logged - max(learned, 0))
            assert log.read_bytes().startswith(before)
            before, rows = log.read_bytes(), check_whole_log(log)
            mid_write += any(run.rglob("*.partial"))
            if kill % 5 == 4 and latest.exists():
                data = bytearray(latest.read_bytes())
                data[len(data) // 2] ^= 1
                latest.write_bytes(data)
        print(f"{kills} kills, {mid_write} with a file half written; {len(rows):,} whole rows.")
        print(f"Logged steps that were not in the checkpoint resumed from: {sorted(lost)}")


if __name__ == "__main__":
    main()
