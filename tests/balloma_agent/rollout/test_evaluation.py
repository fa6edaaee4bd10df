"""When evaluations are played, and which one wins, on made-up episodes."""

import pytest

from balloma_agent.config.settings import EvaluationSettings
from balloma_agent.rollout.evaluation import Evaluator
from tests.support import made_up_step


def best_step(budget, length, returns, **settings):
    """`returns` gives an episode's return from the step that it ends at."""
    evaluator = Evaluator(EvaluationSettings(**settings), dict, lambda best: None)
    for count in range(1, budget + 1):
        if (index := (count - 1) % length) == 0:
            trial = evaluator.trial()
        last, fields = index == length - 1, {"budget_used": count / budget}
        step = made_up_step(
            index, returns(count) if last else 0, last, trial=trial and trial.step, **fields
        )
        evaluator.add(step)
    evaluator.close()
    return evaluator.best.step


@pytest.mark.parametrize("length", [20, 100, 225, 450])
@pytest.mark.parametrize("budget", range(4000, 9000, 711))
def test_a_learner_that_goes_on_improving_is_judged_near_the_end(budget, length):
    assert best_step(budget, length, float) >= budget - 600 - 2 * length


@pytest.mark.parametrize(
    ("later", "wins"), [([4] * 6 + [-0.5] * 4, False), ([3.0] * 10, True), ([2.5] * 10, False)]
)
def test_later_weights_win_unless_clearly_worse(later, wins):
    episodes = [0] * 20 + [4] * 8 + [-0.5] * 2 + [0] * 10 + later + [-9] * 50
    best = best_step(1000, 10, lambda count: episodes[count // 10 - 1], every_steps=200)
    assert best == (400 if wins else 200)


@pytest.mark.parametrize(("by_score", "later", "wins"), [(0, 85, 0), (1, 85, 1), (1, 40, 0)])
def test_scores_get_a_wider_margin_than_returns(by_score, later, wins):
    evaluator = Evaluator(EvaluationSettings(), dict, lambda best: None, by_score=by_score)
    for result in (100, later):
        trial = evaluator.begin_trial()
        while evaluator.in_trial:
            evaluator.add(made_up_step(9, result, True, trial=trial.step))
    assert evaluator.best.mean == (later if wins else 100)


@pytest.mark.parametrize(("workers", "length"), [(4, 1600), (32, 200), (16, 20), (2, 500)])
def test_many_workers_mostly_explore_and_are_judged_again_and_again(workers, length):
    results, trials, judged = [], {}, 0
    evaluator = Evaluator(EvaluationSettings(), dict, results.append)
    for count in range(100_000):
        worker, index = count % workers, count // workers % length
        if index == 0:
            trials[worker] = evaluator.trial(worker)
        trial = trials[worker] and trials[worker].step
        step = made_up_step(index, 1, index == length - 1, source=worker, trial=trial)
        judged += step.trial is not None
        evaluator.add(step)
    assert judged < 35_000 and len(results) >= 5
