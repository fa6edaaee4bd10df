"""`report` on a million steps, beside only reading the file with Python's csv module.

The log is a short real run's, repeated with new episode numbers and times.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS = 1_000_000
PROGRAM = [sys.executable, "-m", "balloma_agent"]


def lengthen(log):
    with log.open(newline="") as file:
        names, *rows = csv.reader(file)
    episode, *clocks = (names.index(name) for name in ("episode", "timestamp", "run_s"))
    with log.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        for count in range(STEPS):
            turn, row = count // len(rows), list(rows[count % len(rows)])
            row[episode] = int(row[episode]) + turn * int(rows[-1][episode])
            for clock in clocks:
                row[clock] = round(float(row[clock]) + turn * float(rows[-1][clocks[1]]), 3)
            writer.writerow(row)


def main():
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        words = f"train --device virtual --seed 0 --steps 600 --set virtual.faults=all --out {run}"
        subprocess.run([*PROGRAM, *words.split()], check=True, capture_output=True)
        lengthen(run / "steps.csv")
        started = time.perf_counter()
        report = subprocess.Popen([*PROGRAM, "report", run, "--json"], stdout=subprocess.PIPE)
        said, (_, _, used) = report.stdout.read(), os.wait4(report.pid, 0)
        seconds, size = time.perf_counter() - started, (run / "report.html").stat().st_size
        assert json.loads(said.splitlines()[-1])["steps"] == STEPS
        print(f"report: {seconds:.1f} s ({used.ru_utime + used.ru_stime:.1f} s of processor time)")
        print(f"  {used.ru_maxrss / 1000:.0f} MB of memory; the page is {size / 1e6:.2f} MB")
        started = time.process_time()
        with (run / "steps.csv").open(newline="") as file:
            sum(1 for _ in csv.reader(file))
        print(f"csv.reader alone: {time.process_time() - started:.1f} s")


if __name__ == "__main__":
    main()
