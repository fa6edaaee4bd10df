"""What the long benchmarks share: runs in fresh processes, whose results are kept."""

import argparse
import contextlib
import io
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from tests.support import ROOT, EachStep


def arguments(doc, rows, name):
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("--rows", nargs="+", choices=rows, default=list(rows))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--results", type=Path, default=ROOT / f"benchmarks/results/{name}.json")
    return parser


@contextlib.contextmanager
def quietly_elsewhere():
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        yield


def measure(one_run, keys, path, jobs):
    """Every result, by key. Those in the file at `path` are not measured again."""

    def kept():
        return json.loads(path.read_text()) if path.exists() else {}

    path.parent.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(jobs, max_tasks_per_child=1) as pool:
        runs = {pool.submit(one_run, key): key for key in keys if key not in kept()}
        for done in as_completed(runs):
            results = kept() | {runs[done]: done.result()}
            lines = (f"{json.dumps(k)}: {json.dumps(results[k])}" for k in sorted(results))
            path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
            print(runs[done], done.result(), flush=True)
    return kept()


def train(flags, each_step=None):
    """Trains into the folder `run`. `each_step` is given the `Training` and the step."""
    from balloma_agent.common.terminal import Terminal
    from balloma_agent.config.layers import gather
    from balloma_agent.workflows.training import Training

    training = Training(gather(flags), Path("run"), Terminal())
    if each_step:
        training.loggers.append(EachStep(lambda step: each_step(training, step)))
    training.train()
    if training.stop.interrupted:
        raise KeyboardInterrupt  # half a run must not be kept as a result
    return training


def play(*words):
    """The summary of `play run`."""
    from balloma_agent.commands import cli

    with (
        contextlib.redirect_stdout(io.StringIO()) as said,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        cli.app(["play", "run", "--json", *map(str, words)], standalone_mode=False)
    return json.loads(said.getvalue().splitlines()[-1])
