"""The time and the peak memory of `replay`, for a recording and for one ten times as long."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from device_env.recording.storage import TOUCHES_FILE

PROGRAM = [sys.executable, "-m", "balloma_agent"]


def measured(*words):
    process = subprocess.Popen([*PROGRAM, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1000


def main():
    with tempfile.TemporaryDirectory() as folder:
        for steps in (1, 1000, 10_000):
            out = Path(folder, str(steps))
            measured("record", "--device", "virtual", "--steps", steps, "--seed", 0, "--out", out)
            phases = ["down", *["move"] * 10, "up"]  # a finger at 60 Hz, as a person's would be
            touches = (f"{i / 60},{phases[i % 12]},{i % 12 / 99},0.5\n" for i in range(12 * steps))
            (out / TOUCHES_FILE).write_text("time_s,phase,x,y\n" + "".join(touches))
            seconds, megabytes = measured("replay", out)
            print(f"{steps:,} steps: {seconds:.1f} s of processor time, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
