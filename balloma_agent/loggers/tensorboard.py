"""Scalars and the settings, for TensorBoard."""

import textwrap
from functools import partial
from typing import Any

import yaml

from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import Step
from balloma_agent.runs.run import Run
from device_env.common.advice import needs

FOLDER = "tensorboard"
_METRICS_EVERY = 50  # steps


class TensorBoard(Logger):
    """The x axis is the run's steps. The writer has a thread of its own."""

    def __init__(self, run: Run) -> None:
        with needs("tensorboard", "--tensorboard"):
            import tensorboard  # noqa: F401
            from torch.utils.tensorboard import SummaryWriter
        self._open = partial(SummaryWriter, str(run.folder.path / FOLDER), flush_secs=10)
        self._settings, self._stats, self._written_at = run.settings, run.stats, -_METRICS_EVERY
        self._writer: Any = None

    def start(self) -> None:
        self._writer, settings = self._open(), self._settings.model_dump(mode="json")
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        # Indented, it is a block of code to Markdown, whatever it holds.
        self._writer.add_text("settings", textwrap.indent(text, "    "), self._stats.steps)

    def log_step(self, step: Step) -> None:
        stats, scalars = self._stats, dict[str, float]()
        if step.metrics and stats.steps - self._written_at >= _METRICS_EVERY:
            self._written_at = stats.steps
            scalars |= {f"learner/{name}": value for name, value in step.metrics.items()}
        if step.last:
            kind = "episode" if step.trial is None else "evaluation"
            results = {"return": step.episode_return, "score": step.info.score}
            results |= {"steps": step.index + 1} | dict(step.info.known)
            scalars |= {f"{kind}/{name}": value for name, value in results.items()}
            scalars |= {"run/win_rate": stats.recent_win_rate, "run/minutes": step.run_s / 60}
            scalars |= {"run/late_steps": stats.late_steps}
            scalars |= {"run/lesson": step.lesson} if step.lesson else {}
        for name, value in scalars.items():
            self._writer.add_scalar(name, value, stats.steps)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
