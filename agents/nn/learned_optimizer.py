"""Learning to learn by gradient descent by gradient descent (Andrychowicz et al., 2016).

The rule is meta-trained to lower the sum of the losses over an unroll. As in the paper, gradients
count as its inputs, and not as functions of it. That sum's gradient is then the one of
sum_t g_t . theta_t, so the optimiser can train its rule from the gradients alone, as it is used.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.optim.optimizer import ParamsT

HIDDEN, UNROLL, P = 20, 20, 10
_MOST_SAMPLED = 512  # coordinates of a group; each is a sample of the same rule at work


def preprocessed(gradients: torch.Tensor) -> torch.Tensor:
    """Each gradient as its log magnitude and its sign, or where it is tiny, as itself enlarged."""
    magnitude = (gradients.abs().log() / P).clamp(min=-1)
    return torch.stack([magnitude, (gradients * math.exp(P)).clamp(-1, 1)], dim=-1)


class Rule(nn.Module):
    """From one coordinate's gradients to its steps. We bound those by tanh; the paper does not."""

    def __init__(self) -> None:
        super().__init__()
        self.cell, self.out = nn.LSTMCell(2, HIDDEN), nn.Linear(HIDDEN, 1, bias=False)

    def forward(self, gradients: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, ...]:
        hidden, cell = self.cell(preprocessed(gradients), (memory[0], memory[1]))
        return self.out(hidden).squeeze(1).tanh(), torch.stack([hidden, cell])


class LearnedOptimizer(torch.optim.Optimizer):
    """Each parameter group has a rule of its own. No step is larger than the group's `lr`.

    With a `meta_lr`, the rules go on learning after every unroll.
    """

    def __init__(self, params: ParamsT, lr: float, meta_lr: float = 0) -> None:
        super().__init__(params, {"lr": lr})
        self.rules = nn.ModuleList(Rule() for _ in self.param_groups)
        self.rules.to(self.param_groups[0]["params"][0].device)
        self._meta_lr = meta_lr
        self._meta = torch.optim.Adam(self.rules.parameters(), meta_lr)
        self.forget()

    def learn_from(self, rule: Rule) -> None:
        for mine in self.rules:
            mine.load_state_dict(rule.state_dict())

    def forget(self) -> None:
        """Starts on a new problem, and keeps the rules."""
        self._steps, self._groups = 0, []
        for group in self.param_groups:
            size, device = sum(p.numel() for p in group["params"]), group["params"][0].device
            self._groups.append({"memory": torch.zeros(2, size, HIDDEN, device=device)})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        unroll, at = divmod(self._steps, UNROLL)
        for group, rule, kept in zip(self.param_groups, self.rules, self._groups, strict=True):
            parameters = group["params"]
            gradients = torch.cat(
                [(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters]
            )
            stride = -(-len(gradients) // _MOST_SAMPLED)
            sampled = slice(unroll % stride, None, stride)
            if at == 0:
                kept["start"] = kept["memory"][:, sampled].clone()
                kept["gradients"] = gradients.new_zeros(UNROLL, kept["start"].shape[1])
            kept["gradients"][at] = gradients[sampled]
            steps, kept["memory"] = rule(gradients, kept["memory"])
            parts = steps.split([p.numel() for p in parameters])
            for p, part in zip(parameters, parts, strict=True):
                p.add_(part.view(p.shape), alpha=group["lr"])
        self._steps += 1
        if self._meta_lr and self._steps % UNROLL == 0:
            self._meta_step()
        return loss

    @torch.enable_grad()
    def _meta_step(self) -> None:
        self._meta.zero_grad()
        for rule, kept in zip(self.rules, self._groups, strict=True):
            memory, moved, terms = kept["start"], torch.zeros_like(kept["gradients"][0]), []
            for gradients in kept["gradients"]:
                terms.append(gradients @ moved)
                steps, memory = rule(gradients, memory)
                moved = moved + steps
            # Every unroll counts alike, however large its gradients are.
            (torch.stack(terms).sum() / (kept["gradients"].abs().sum() + 1e-20)).backward()
        self._meta.step()

    def state_dict(self) -> dict[str, Any]:
        learned = {"rules": self.rules.state_dict(), "meta": self._meta.state_dict()}
        return super().state_dict() | learned | {"steps": self._steps, "groups": self._groups}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict({key: state_dict[key] for key in ("state", "param_groups")})
        self.rules.load_state_dict(state_dict["rules"])
        self._meta.load_state_dict(state_dict["meta"])
        self._meta.param_groups[0]["lr"] = self._meta_lr
        device, self._steps = self.param_groups[0]["params"][0].device, state_dict["steps"]
        self._groups = [
            {name: tensor.to(device, copy=True) for name, tensor in kept.items()}
            for kept in state_dict["groups"]
        ]
