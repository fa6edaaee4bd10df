"""What play prints: faults as they come, a line for each episode, and a table of a shelf."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from balloma_agent.common.terminal import Terminal
from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import Step
from balloma_agent.runs.stats import EpisodeStats, episode_result
from device_env.profiles.games import Game
from device_env.recovery.events import LEFT, POLICY_STUCK, RESUMED, Event


class EventWarnings(Logger):
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal

    def log_event(self, event: Event, device: str) -> None:
        self._terminal.warn(f"{device}: {event.message}")


class EpisodeLines(EventWarnings):
    def __init__(self, terminal: Terminal, game: Game | None, name_device: bool = False) -> None:
        super().__init__(terminal)
        self._game, self._name_device = game, name_device

    def log_step(self, step: Step) -> None:
        if not step.last:
            return
        info, text = step.info, f"{step.index + 1} steps, return {step.episode_return:.2f}"
        if self._game:
            paid = self._game.profile.reward.numbers
            known = (pair for pair in info.known.items() if pair != ("score", info.score))
            named = {"score": "score on screen"}  # unlike the reward's score before it
            values = "".join(f", {named.get(k, k)} {v:g}" for k, v in known if k in paid)
            text = (
                f"{info.outcome} after {info.elapsed_s:.1f} s, "
                f"return {step.episode_return:.2f}, score {info.score:.2f}{values}"
            )
        device = f"{step.device}: " * self._name_device
        self._terminal.result(f"{device}Episode {step.episode}: {text}", episode_result(step))


class DeviceComparison(Logger):
    """Each device's results. `errors` has what kept any from playing to the end."""

    def __init__(self, models: Mapping[str, str], errors: Mapping[str, str]) -> None:
        self._models, self.errors = models, dict(errors)
        self.stats = {name: EpisodeStats() for name in models}
        self._faults: Counter[str] = Counter()

    def log_step(self, step: Step) -> None:
        self.stats[step.device].log_step(step)

    def log_event(self, event: Event, device: str) -> None:
        self._faults[device] += event.kind not in (RESUMED, POLICY_STUCK)
        if event.kind == LEFT:
            self.errors[device] = event.message

    def show(self, terminal: Terminal) -> dict[str, Any]:
        """Prints the table, and returns the same for --json."""
        results, rows = {}, []
        for name, stats in self.stats.items():
            model, summary = self._models[name], stats.summary()
            more = {"model": model, "faults": self._faults[name], "error": self.errors.get(name)}
            results[name] = summary | more
            rows.append({
                "Device": name, "Model": model, "Episodes": summary["episodes"],
                "Interrupted": summary["interrupted"] or None,
                "Wins": summary["wins"], "Win rate": f"{summary['win_rate']:.0%}",
                "Mean return": f"{summary['mean_return']:.2f}",
                "Late steps": f"{stats.late_steps / max(stats.steps, 1):.1%}",
                "Faults": self._faults[name], "Error": self.errors.get(name, ""),
            })  # fmt: skip
        terminal.table(rows)
        return results
