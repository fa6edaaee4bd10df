"""Small noisy problems, on which a learned optimiser practises before it meets a real one."""

from collections.abc import Sequence

import numpy as np
import torch

from agents.nn.learned_optimizer import UNROLL, LearnedOptimizer, Rule

STEPS, RATE = 5 * UNROLL, 0.05
_META_RATE = 0.01


class Regression:
    """A small network is to copy a random one, from batches of noisy samples.

    The loss has a random scale, so that a rule cannot rely on the size of gradients.
    """

    def __init__(self, rng: np.random.Generator, inputs: int = 6, hidden: int = 16) -> None:
        self._rng, self._shapes = rng, ((inputs, hidden), (hidden, 1))
        self._teacher, self._scale = self.start(1.5), 10 ** rng.uniform(-2.5, 0.5)

    def start(self, gain: float = 0.7) -> list[torch.Tensor]:
        return [gain * self._normal(*shape) / shape[0] ** 0.5 for shape in self._shapes]

    def solve(self, optimizer: torch.optim.Optimizer, weights: Sequence[torch.Tensor]) -> float:
        """Returns the error that is left, as a share of that at the start."""
        test = self._normal(512, self._shapes[0][0])
        before = self._errors(weights, test).square().mean().item()
        for _ in range(STEPS):
            errors = self._errors(weights, self._normal(16, self._shapes[0][0]))
            optimizer.zero_grad()
            (self._scale * (errors + 0.3 * self._normal(16, 1)).square().mean()).backward()
            optimizer.step()
        return self._errors(weights, test).square().mean().item() / before

    def _errors(self, weights: Sequence[torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
        mine, theirs = ((inputs @ w[0]).tanh() @ w[1] for w in (weights, self._teacher))
        return mine - theirs

    def _normal(self, *shape: int) -> torch.Tensor:
        return torch.from_numpy(self._rng.standard_normal(shape, np.float32))


def meta_train(problems: int, rng: np.random.Generator) -> Rule:
    weights = [w.requires_grad_() for w in Regression(rng).start()]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**31)))
        optimizer = LearnedOptimizer(weights, RATE, _META_RATE)
    for _ in range(problems):
        problem = Regression(rng)
        for weight, start in zip(weights, problem.start(), strict=True):
            weight.data = start
        optimizer.forget()
        problem.solve(optimizer, weights)
    rule = optimizer.rules[0]
    assert isinstance(rule, Rule)
    return rule
