"""How the learner shares its time, on a made-up clock."""

from unittest import mock

from balloma_agent.distributed import runner
from balloma_agent.distributed.worker import Batch
from balloma_agent.rollout.step import RunBudget


def test_a_shelf_that_never_lets_up_leaves_a_third_of_the_time_for_updates(monkeypatch):
    agent, transport, supervisor = mock.Mock(), mock.Mock(over=False), mock.Mock()
    agent.learn.return_value, supervisor.trial.return_value = {"loss": 1}, None
    clock = mock.Mock(monotonic=lambda: agent.receive.call_count + agent.learn.call_count)
    monkeypatch.setattr(runner, "time", clock)

    def collect(timeout_s):
        transport.over = transport.collect.call_count == 3
        return [(source, Batch(payload=[])) for source in range(64)]

    transport.collect.side_effect = collect
    list(
        runner.RemoteRunner(mock.Mock(), "shelf", transport, real_time=True).steps(
            agent, supervisor, RunBudget()
        )
    )
    assert (transport.answer.call_count, agent.learn.call_count) == (3 * 64, 3 * 32)
