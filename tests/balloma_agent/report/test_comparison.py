"""The statistics behind comparisons, leaks and places, on made-up numbers."""

import numpy as np
import pytest

from balloma_agent.report import intervals
from balloma_agent.report.comparison import TOO_FEW, WORSE, compare
from balloma_agent.report.figures import figures_of
from balloma_agent.report.health import leak_mb_a_minute, slow_down_sentence
from balloma_agent.report.places import cluster


def test_welchs_interval_has_the_tables_t():
    for count, t in ((5, 4.604), (11, 3.169), (61, 2.660)):
        before = np.arange(count, dtype=float)
        estimate = intervals.of_means(before, np.zeros(9))
        reach = t * before.std(ddof=1) / count**0.5
        assert (estimate.high - estimate.low) / 2 == pytest.approx(reach, rel=0.015)


@pytest.mark.parametrize("count", [5, 12, 40])
def test_chance_seldom_leaves_an_interval(count):
    rng, trials = np.random.default_rng(count), 1500
    estimates = {
        "wins": lambda: intervals.of_shares(*(rng.random((2, count)) < 0.7)),
        "skewed scores": lambda: intervals.of_means(*rng.exponential(size=(2, count))),
        "crashes": lambda: intervals.of_rates((rng.poisson(count), rng.poisson(2 * count)), (1, 2)),
    }
    for name, estimate in estimates.items():
        assert sum(estimate().high < 0 for _ in range(trials)) < 0.012 * trials, name


def logged(tmp_path, name, outcomes, scores=None):
    ends = zip(outcomes, scores or [1] * len(outcomes), strict=True)
    rows = [f"{n},0,1,True,{n}.5,{word},{score}" for n, (word, score) in enumerate(ends, 1)]
    (path := tmp_path / name).write_text(
        "\n".join(["episode,step,reward,done,timestamp,outcome,score", *rows])
    )
    return figures_of(path)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ((4, 0), (0, 4), TOO_FEW), ((8, 2), (6, 4), TOO_FEW), ((18, 2), (6, 14), WORSE),
        ((6, 14), (18, 2), "better"), ((160, 40), (155, 45), "much the same"),
    ],
)  # fmt: skip
def test_the_verdict_on_wins(tmp_path, before, after, verdict):
    runs = [
        logged(tmp_path, name, ["success"] * wins + ["fail"] * fails + ["interrupted"] * 30)
        for name, (wins, fails) in {"a": before, "b": after}.items()
    ]
    comparison = compare(*runs)
    assert comparison.changes[0].verdict == verdict
    assert ("too few episodes" in comparison.sentence) == (verdict == TOO_FEW)


def test_the_rank_test_has_its_level_and_allows_for_ties():
    rng = np.random.default_rng(0)
    assert sum(abs(intervals.rank_shift(*rng.poisson(1, (2, 20)))) for _ in range(500)) <= 2
    assert intervals.rank_shift(np.zeros(20), np.zeros(20)) == 0
    assert intervals.rank_shift(np.zeros(100), np.eye(8)[0]) == 0  # one episode is 8 in 108
    # No overlap has a chance of 2 in 924 for 6 against 6, and of 2 in 12,870 for 8 against 8.
    assert [intervals.rank_shift(np.arange(n) + n, np.arange(n)) for n in (6, 8)] == [0, -1]


def test_a_few_huge_scores_do_not_hide_a_clear_change(tmp_path):
    def scored(name, scores):
        return logged(tmp_path, name, ["fail"] * len(scores), scores)

    poor, good = scored("a", range(20)), scored("b", [*range(100, 118), 9000, 25_000])
    lucky = scored("c", [*range(18), 9000, 25_000])
    changes = [compare(*runs).changes[-1] for runs in ((poor, good), (good, poor), (poor, lucky))]
    assert all(change.estimate.low < 0 < change.estimate.high for change in changes)
    assert [change.verdict for change in changes] == ["better", WORSE, TOO_FEW]
    assert changes[1].cells()["Verdict"] == "worse (by ranks)"


def health(minutes, life_s=1e9, **columns):
    times = np.arange(0, 60 * minutes, 2.0)
    noise = np.random.default_rng(0).normal(size=len(times))
    made = {name: shape(times % life_s) + noise for name, shape in columns.items()}
    return made | {"timestamp": times, "process": times // life_s, "episode": times // 10}


@pytest.mark.parametrize(
    ("life_s", "shape", "growth"),
    [
        (1e9, lambda age: 200 + age / 10, 6),
        (130, lambda age: 200 + age / 10, 6),
        (1e9, lambda age: 200 + 150 * (age > 700), 0),
        (1e9, lambda age: 200 + age % 40, 0),
        (1e9, lambda age: 200 + np.minimum(age, 200), 0),
    ],
    ids=["a leak", "through crashes", "a level loads", "a heap is collected", "caches fill"],
)
def test_only_steady_growth_is_a_leak(life_s, shape, growth):
    assert leak_mb_a_minute(health(30, life_s, memory_mb=shape)) == pytest.approx(growth, abs=1)
    assert leak_mb_a_minute(health(2, life_s, memory_mb=shape)) is None


def test_a_slow_game_is_not_one_that_slows_down():
    assert slow_down_sentence(health(10, fps=lambda age: 30 + 0 * age)) is None
    assert "from 60 to 3" in slow_down_sentence(health(10, fps=lambda age: 60 - 25 * (age > 99)))


def test_each_point_joins_one_group_the_largest_first():
    rng = np.random.default_rng(0)
    centres = np.repeat([0, 100, 200], [700, 30, 400])
    groups = list(cluster(centres[:, None] + rng.normal(size=(len(centres), 8)), 10))
    assert [set(centres[group]) for group in groups] == [{0}, {200}, {100}]
    assert sorted(np.concatenate(groups)) == list(range(len(centres)))
