from pathlib import Path
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal


def train(
    agent: Annotated[
        str | None,
        Option(
            metavar="NAME", help="dqn (the default), ddpg, td3, sac, sac-v, ppo, a3c, bc or random."
        ),
    ] = None,
    seconds: options.Seconds = None,
    device: options.Devices = None,
    cluster: options.Cluster = None,
    capture: options.Capture = None,
    control: options.Control = None,
    game: options.Game = None,
    env: options.Env = None,
    rate: options.Rate = None,
    seed: options.Seed = None,
    episodes: options.Episodes = None,
    steps: options.Steps = None,
    minutes: options.Minutes = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. Default: runs/<name>.")
    ] = None,
    run_id: Annotated[
        str | None, Option(metavar="NAME", help="The same as --out runs/NAME.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with that run, or else the newest under runs/.")
    ] = False,
    save_every: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Steps between numbered checkpoints; 10,000 unless set."),
    ] = None,
    keep_checkpoints: Annotated[
        int | None, Option(metavar="N", min=0, help="How many of those are kept; 5 unless set.")
    ] = None,
    max_disk_gb: Annotated[
        float | None, Option(metavar="GB", help="Keep the run folder under this size.")
    ] = None,
    record: Annotated[
        bool, Option("--record", help="Also save a recording in the run folder.")
    ] = False,
    demos: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Recordings of good play, to imitate. Repeatable."),
    ] = None,
    pretrain: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Recordings of any play, to learn from first. Repeatable."),
    ] = None,
    init: Annotated[
        Path | None, Option(metavar="RUN", help="Start from this run's best weights.")
    ] = None,
    accelerator: options.Accelerator = None,
    actions: options.Actions = None,
    continuous: Annotated[
        bool, Option("--continuous", help="Continuous actions, for an agent that takes either.")
    ] = False,
    observation: Annotated[
        str | None, Option(metavar="NAME", help="One of the profile's views: centre or original.")
    ] = None,
    reward: options.Reward = None,
    level: options.Level = None,
    lesson: Annotated[
        int | None, Option(metavar="N", min=1, help="The curriculum's lesson to start at, from 1.")
    ] = None,
    envs: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Copies of --env, or of a device that allows it."),
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", min=1, help="A3C's processes; 4 unless set, 1 on a phone.")
    ] = None,
    optimizer: Annotated[
        str | None, Option(metavar="NAME", help="A3C's: adam (the default), rmsprop or learned.")
    ] = None,
    watch: options.Watch = False,
    port: options.Port = 0,
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Also write TensorBoard's files in the run folder.")
    ] = False,
    mongo: options.Mongo = None,
    config: options.Config = None,
    assignments: options.Set = None,
) -> None:
    """Train an agent. On a phone it goes on until stopped; Ctrl-C saves."""
    from balloma_agent.config.layers import Request
    from balloma_agent.runs.folder import named_folder
    from balloma_agent.workflows.train import train

    request = Request.of(locals())
    options.finish(
        train(request, named_folder(out, run_id), resume, mongo, Terminal()).stop.interrupted
    )
