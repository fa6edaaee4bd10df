"""The learned optimiser beside Adam and RMSprop, on problems that it has not seen.

Each gets the best of five step sizes on 10 problems, and is then scored on 30 others by the median
share of the error that 100 steps leave. The larger networks are of a size that it never met.
"""

import numpy as np
import torch

from agents.nn.learned_optimizer import LearnedOptimizer
from agents.nn.networks import tune_process
from agents.nn.toy_problems import Regression, meta_train


def learned(rule):
    def build(weights, rate):
        optimizer = LearnedOptimizer(weights, rate)
        optimizer.learn_from(rule)
        return optimizer

    return build


def error_left(build, rate, size, seeds):
    errors = []
    for seed in seeds:
        problem = Regression(np.random.default_rng(1000 + seed), *size)
        weights = [weight.requires_grad_() for weight in problem.start()]
        errors.append(problem.solve(build(weights, rate), weights))
    return np.median(errors)


def main():
    tune_process()
    rivals = {
        "learned": learned(meta_train(100, np.random.default_rng(0))),
        "learned, untrained": learned(meta_train(0, np.random.default_rng(0))),
        "Adam": torch.optim.Adam,
        "RMSprop": torch.optim.RMSprop,
    }
    for size in ((6, 16), (20, 48)):
        for name, build in rivals.items():
            tried = {
                r: error_left(build, r, size, range(10)) for r in (0.003, 0.01, 0.025, 0.05, 0.1)
            }
            rate = min(tried, key=tried.get)
            print(f"{size}: {name} at {rate}: {error_left(build, rate, size, range(10, 40)):.3f}")


if __name__ == "__main__":
    main()
