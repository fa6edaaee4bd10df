"""How the learner shares its time, on a made-up clock."""

from unittest import mock

from balloma_agent.distributed import runner as crew
from balloma_agent.distributed.worker import Parcel
from balloma_agent.rollout.loop import Ledger


def test_a_shelf_that_never_lets_up_leaves_a_third_of_the_time_for_updates(monkeypatch):
    agent, post, coach = mock.Mock(), mock.Mock(over=False), mock.Mock()
    agent.learn.return_value, coach.trial.return_value = {"loss": 1}, None
    clock = mock.Mock(monotonic=lambda: agent.receive.call_count + agent.learn.call_count)
    monkeypatch.setattr(crew, "time", clock)

    def collect(timeout_s):
        post.over = post.collect.call_count == 3
        return [(source, Parcel(load=[])) for source in range(64)]

    post.collect.side_effect = collect
    list(crew.Crew(mock.Mock(), "shelf", post, real_time=True).steps(agent, coach, Ledger()))
    assert (post.answer.call_count, agent.learn.call_count) == (3 * 64, 3 * 32)
