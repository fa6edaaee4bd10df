from itertools import pairwise

import pytest

from device_env.profiles.games import load_game
from device_env.reward import Progress, RewardSettings, reward_terms, score


def play(readings, outcome=None, **changes):
    """Rewards at 5 steps/s for readings of the diamonds; the first is that of the reset."""
    settings = load_game("balloma", {"reward": changes}).profile.reward
    progress, rewards = Progress(), []
    for step, diamonds in enumerate(readings):
        after = progress.after(settings, step / 5, {"diamonds": diamonds, "diamonds_total": 7})
        ending = outcome if step == len(readings) - 1 else None
        rewards.append(reward_terms(settings, progress, after, ending))
        progress = after
    return rewards[1:], score(settings, progress)


def total(rewards):
    return sum(sum(terms.values()) for terms in rewards)


@pytest.mark.parametrize(
    ("steps", "outcome", "change", "original"),
    [(1, "fail", -0.6023, -2), (225, None, -0.525, -59.325), (60, "success", 1.86, -2.13)],
)
def test_returns_in_both_forms(steps, outcome, change, original):
    for form, expected in (("change", change), ("original", original)):
        assert total(play([0] * (steps + 1), outcome, form=form)[0]) == pytest.approx(
            expected, abs=1e-3
        )


def test_the_original_pays_for_levels_and_is_the_score():
    rewards, final = play([0, 3, 3], form="original")
    assert sum(rewards[1].values()) == pytest.approx(0.3 * 3 / 7 - 0.7 * 0.4 / 60) == final


@pytest.mark.parametrize(
    ("readings", "paid"),
    [
        ([0, 1, None, None, 3], [1, 0, 0, 2]),
        ([0, 2, 0, 2, 3], [2, 0, 0, 1]),
        ([0, 1, 17, 1, 2], [1, 0, 0, 1]),
        ([0, 7, 1, 2, 2, 3], [7, 0, 0, -5, 1]),
        ([None, 4, 5], [0, 1]),
        ([0, 4, -4, -4, -4, 4, 5], [4, 0, 0, 0, 0, 1]),
    ],
)
def test_each_diamond_is_paid_for_once(readings, paid):
    rewards, _ = play(readings)
    assert [terms["diamonds"] for terms in rewards] == pytest.approx([0.3 * n for n in paid])


def test_every_weight_is_a_setting():
    weights = {
        "numbers": {"diamonds": {"weight": 5}},
        "time_weight": 1,
        "time_scale_s": 2,
        "fail": -9,
    }
    rewards, _ = play([0, 1], "fail", **weights)
    assert rewards == [pytest.approx({"diamonds": 5, "elapsed": -0.1, "fail": -9})]


@pytest.mark.parametrize(
    ("goes", "readings", "paid", "misreads"),
    [
        ("up", [92, 920, 92, None, 93], [0, 0, 0, 1], 1),
        ("up", [92, 920, None, 93], [0, 0, 1], 1),
        ("up", [92, 9, 92, 93], [0, 0, 1], 1),
        ("up", [0, 50, 50, 51], [0, 50, 1], 0),
        ("up", [0, 50, 100, 150, 150], [0, 100, 50, 0], 0),
        ("down", [3, 2, 8, 2, 1], [-1, 0, 0, -1], 1),
        ("down", [100, 10, 100, 99], [0, 0, -1], 1),
        ("both", [5, 7, 77, 6, 40, 38], [2, 0, -1, 0, 32], 1),
    ],
)
def test_readings_are_checked_over_time(goes, readings, paid, misreads):
    settings = RewardSettings(numbers={"score": {"weight": 1, "goes": goes}})
    states = [Progress().after(settings, 0, {"score": readings[0]})]
    for score_read in readings[1:]:
        states.append(states[-1].after(settings, 0, {"score": score_read}))
    assert [reward_terms(settings, a, b, None)["score"] for a, b in pairwise(states)] == paid
    assert states[-1].misreads == misreads


def progress_after(settings, readings):
    progress = Progress()
    for read in readings:
        progress = progress.after(settings, 0, {"score": read})
    return progress


@pytest.mark.parametrize(
    ("goes", "readings", "score"),
    [
        ("up", [9, 9, 91], 9),
        ("up", [10, 10, 110], 10),
        ("both", [1188, 1188, 1], 1188),
        ("up", [0, 0, 500], 500),
        ("up", [90, 92, 142], 142),
        ("up", [90, 92, 920, 920, 93, 93, 93, 94, 940], 94),
    ],
)
def test_what_is_open_at_the_end(goes, readings, score):
    settings = RewardSettings(numbers={"score": {"weight": 1, "goes": goes}})
    assert progress_after(settings, readings).settled(settings, {}).values == {"score": score}
