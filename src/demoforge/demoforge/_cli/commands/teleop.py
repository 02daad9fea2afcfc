"""`demoforge teleop`."""

from dataclasses import replace
from itertools import takewhile
from typing import Annotated

import typer

from demoforge._cli.commands.runs import Timeout, stop_run
from demoforge._cli.detaching import DryRun, RunName
from demoforge._cli.options import Force, Json, Out

_Topics = Annotated[
    list[str] | None,
    typer.Option("--topics", "-t", metavar="TOPIC", help="Repeatable. By default, all of them."),
]
_Extra = Annotated[
    list[str] | None, typer.Argument(metavar="ARGS", help="More arguments for `ros2 bag`.")
]


def start(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="ARGS",
            help="A profile, a launch file or EXPERIMENT.yaml, then its arguments. "
            "With none of those, an upstream stack starts.",
        ),
    ] = None,
    backend: Annotated[
        str | None,
        typer.Option("--backend", "-b", metavar="keyboard|joy|xr", help="The upstream stack."),
    ] = None,
    device: Annotated[str | None, typer.Option(metavar="PATH", help="The input device.")] = None,
    name: RunName = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Start a profile, an upstream stack or an experiment."""
    from demoforge._cli.submit import submit
    from demoforge._runs.teleop.driving import driving_job

    job = driving_job(words or (), backend, device)
    submit(replace(job, name=name or job.name), dry_run, json, "Teleop started")


def record(
    extra: _Extra = None,
    topics: _Topics = None,
    name: RunName = None,
    out: Out = None,
    force: Force = False,
    video_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="Render videos for the simulation's takes.")
    ] = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Record topics into a new dataset, until `teleop stop`."""
    from demoforge._cli.submit import submit
    from demoforge._runs.teleop.bags import recording_job

    job = recording_job(name or "teleop", out, force, video_size, *_split_topics(topics, extra))
    submit(job, dry_run, json, "Recording demonstrations")


def stop(timeout: Timeout = None) -> None:
    """Stop all teleop, recording and replay, and close the datasets."""
    from demoforge._runs.stopping import active_teleop_runs

    active = active_teleop_runs()
    if not active:
        print("No active teleop or recording runs.")
    outcomes = [stop_run(run, timeout) for run in active]
    raise typer.Exit(not all(outcomes))


def replay(
    bag: Annotated[
        str, typer.Argument(metavar="BAG", help="A bag, a recorded take, or a dataset of one bag.")
    ],
    extra: _Extra = None,
    topics: _Topics = None,
    rate: Annotated[
        float, typer.Option("--rate", "-r", metavar="FACTOR", help="2 is twice as fast.")
    ] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", "-l", help="Repeat until stopped.")] = False,
    leader: Annotated[
        bool,
        typer.Option("--leader", help="Only the leaders, engaging and resetting as was done then."),
    ] = False,
    name: RunName = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Publish a bag again, in the background."""
    from demoforge._cli.submit import submit
    from demoforge._runs.teleop.bags import replay_job

    if not 0.001 <= rate <= 1000:
        raise typer.BadParameter(f"--rate {rate} is not from 0.001 to 1000.")
    if leader and topics:
        raise typer.BadParameter("--leader chooses the topics, so it does not go with --topics.")
    job = replay_job(bag, rate, loop, leader, *_split_topics(topics, extra))
    submit(replace(job, name=name or job.name), dry_run, json)


def _split_topics(topics: list[str] | None, extra: list[str] | None) -> tuple[list[str], list[str]]:
    """Tell topics from other arguments. In `-t /a /b --flag`, /b is a topic too."""
    words = extra or []
    more = list(takewhile(lambda word: word[:1] != "-", words)) if topics else []
    return [*(topics or ()), *more], words[len(more) :]
