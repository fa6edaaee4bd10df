"""Scalars and the settings, for TensorBoard."""

import textwrap
from pathlib import Path

import yaml

from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.loop import Step
from balloma_agent.runs.stats import EpisodeStats
from device_env.common.advice import needs

FOLDER = "tensorboard"
_METRICS_EVERY = 50  # steps


def check_installed() -> None:
    with needs("tensorboard", "--tensorboard"):
        import tensorboard  # noqa: F401
        import torch.utils.tensorboard  # noqa: F401  (slow, and so not left to the first step)


class Board:
    """The x axis is the run's steps. The writer has a thread of its own."""

    def __init__(self, run: Path, settings: RunSettings, stats: EpisodeStats) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._writer, self._stats = SummaryWriter(str(run / FOLDER), flush_secs=10), stats
        self._written_at = -_METRICS_EVERY
        text = yaml.safe_dump(settings.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
        # Indented, it is a block of code to Markdown, whatever it holds.
        self._writer.add_text("settings", textwrap.indent(text, "    "), stats.steps)

    def add(self, step: Step) -> None:
        stats, scalars = self._stats, dict[str, float]()
        if step.metrics and stats.steps - self._written_at >= _METRICS_EVERY:
            self._written_at = stats.steps
            scalars |= {f"learner/{name}": value for name, value in step.metrics.items()}
        if step.last:
            kind = "episode" if step.trial is None else "evaluation"
            results = {"return": step.episode_return, "score": step.info["score"]}
            results |= {"steps": step.index + 1} | step.info["known"]
            scalars |= {f"{kind}/{name}": value for name, value in results.items()}
            scalars |= {"run/win_rate": stats.recent_win_rate, "run/minutes": step.run_s / 60}
            scalars |= {"run/late_steps": stats.late_steps}
            scalars |= {"run/lesson": step.lesson} if step.lesson else {}
        for name, value in scalars.items():
            self._writer.add_scalar(name, value, stats.steps)

    def close(self) -> None:
        self._writer.close()
