"""Those who follow a run and take no part in it: the live view, TensorBoard and MongoDB."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from balloma_agent.loggers import tensorboard as board
from balloma_agent.loggers.mongo import Mongo
from balloma_agent.rollout.loop import Step
from balloma_agent.web.live import LiveView
from balloma_agent.workflows.calibrate_in_browser import announce
from balloma_agent.workflows.train import Training
from calibration.web.server import LocalServer


@contextmanager
def onlookers(training: Training, port: int | None, mongo_uri: str | None) -> Iterator[None]:
    """Whatever is wrong with one of them is said before play."""
    settings, run, stats = training.settings, training.run, training.stats
    with ExitStack() as stack:
        if settings.tensorboard:
            board.check_installed()
            training.listeners.append(
                lambda s: s.enter_context(closing(board.Board(run.path, settings, stats))).add
            )
        if mongo_uri is not None:
            mongo = stack.enter_context(closing(Mongo(mongo_uri, training.terminal)))

            def follow(_: ExitStack) -> Callable[[Step], None]:
                mongo.follow(run)
                return lambda step: None

            training.listeners.append(follow)
        if port is not None:
            view = LiveView(settings, training.game, stats, training.stop)
            server = stack.enter_context(LocalServer(view.site, port))
            training.listeners.append(lambda _: view.add)
            training.event_listeners.append(view.hear)
            announce("The live view is on.", server.url, training.terminal)
        yield
