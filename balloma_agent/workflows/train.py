"""The `train` command: its settings, devices and optional loggers, around one `Training`."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.layers import gather
from balloma_agent.config.stored import resumed_settings
from balloma_agent.distributed.shelf import open_shelf
from balloma_agent.loggers.mongo import Mongo
from balloma_agent.loggers.tensorboard import TensorBoard
from balloma_agent.runs.folder import named_folder, newest_run
from balloma_agent.web.live import LiveView
from balloma_agent.web.serving import serving
from balloma_agent.workflows.training import Training


@dataclass(frozen=True)
class Request:
    """`port` is the live view's, if there is to be one."""

    flags: Mapping[str, Any]
    config: Path | None
    assignments: Sequence[str]
    out: Path | None
    run_id: str | None
    resume: bool
    cluster: str | None
    port: int | None
    mongo: str | None


def train(request: Request, terminal: Terminal) -> bool:
    """Returns whether Ctrl-C ended it. What is wrong with a logger is said before play."""
    out = named_folder(request.out, request.run_id)
    if request.resume:
        out = out or newest_run()
        given = resumed_settings(out, request.flags, request.config, request.assignments)
    else:
        given = gather(request.flags, request.config, request.assignments)
    # A resumed run goes on with those of its phones that are there.
    strict = bool(request.flags["device"]) or not request.resume
    with open_shelf(given, request.cluster, terminal, strict) as shelf, ExitStack() as stack:
        training = Training(given, out, terminal, request.resume, shelf)
        if training.settings.tensorboard:
            training.loggers.append(
                TensorBoard(training.run.path, training.settings, training.stats)
            )
        if request.mongo is not None:
            training.loggers.append(Mongo(request.mongo, training.run, terminal))
        if request.port is not None:
            training.loggers.append(
                view := LiveView(training.settings, training.game, training.stats, training.stop)
            )
            stack.enter_context(serving(view.site, request.port, "The live view is on.", terminal))
        training.train()
    return training.stop.interrupted
