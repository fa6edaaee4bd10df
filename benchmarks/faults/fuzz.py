"""Fuzzes one parser with Atheris (pip install atheris), starting from valid samples.

    python -m benchmarks.faults.fuzz screencap|scrcpy|minicap|getevent|dumpsys|recording [SECONDS]

It fails on an error that is not our own, on an input that takes 5 s, and past 0.8 GB of memory.
"""

import logging
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["device_env"]):
    from tests import fuzzing


def main():
    name, seconds = [*sys.argv, "180"][1:3]
    logging.disable()
    corpus = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-"))
    for number, sample in enumerate(fuzzing.samples()[name]):
        (corpus / str(number)).write_bytes(sample)
    limits = [f"-max_total_time={seconds}", "-timeout=5", "-rss_limit_mb=800", "-max_len=20000"]
    options = [*limits, f"-artifact_prefix={corpus}/", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup(
        [sys.argv[0], str(corpus), *options], lambda data: fuzzing.feed(name, data) and None
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
