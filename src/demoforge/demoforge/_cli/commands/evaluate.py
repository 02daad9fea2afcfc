"""`demoforge evaluate`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import plain, print_json, progress_bar
from demoforge_core.errors import DemoforgeError


def evaluate(
    checkpoint: Annotated[
        str, typer.Argument(metavar="POLICY", help="A policy's folder, or module:callable.")
    ],
    task: Annotated[
        str | None, typer.Option(metavar="T", help="By default, the one that it was trained on.")
    ] = None,
    robot: options.Robot = "",
    layout: options.Layout = "",
    episodes: Annotated[int, typer.Option(min=1, metavar="N", help="How many rollouts.")] = 50,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=options.MAX_SEED, metavar="S", help="By default, one that no take used."
        ),
    ] = None,
    max_seconds: Annotated[
        float,
        typer.Option(min=0.1, max=3600, metavar="SECONDS", help="Simulated time for an episode."),
    ] = 30,
    like: Annotated[
        Path | None,
        options.path_option(metavar="EXPORT", help="Observe and act as in this export of ours."),
    ] = None,
    config: Annotated[
        str | None,
        typer.Option(metavar="YAML", help="Observe and act as these export settings say."),
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="The Python that has LeRobot, if not this one."),
    ] = None,
    workers: options.Workers = None,
    out: Annotated[
        Path | None, options.path_option(metavar="DIR", help="Keep the rollouts as takes, here.")
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Measure how often a policy succeeds in new layouts."""
    from demoforge_core.config.installed_files import built_in_configs, expand_home
    from demoforge_core.task import load_task
    from demoforge_core.workers import available_cores
    from demoforge_data.dataset.owner import check_replaceable, clear_destination, refuse_overlap
    from demoforge_data.features.settings import load_settings
    from demoforge_learn.evaluation import rollouts as evaluation
    from demoforge_learn.policies import open_policy
    from demoforge_learn.policies.interface_choice import choose_interface
    from demoforge_sim.scene.assembly import build_scene

    if like and config:
        raise typer.BadParameter("give --like or --config, not both.")
    settings = load_settings(config) if config else None
    candidate, interface = choose_interface(open_policy(checkpoint, python), like, settings)
    if not (task := task or candidate.task):
        raise DemoforgeError(f"{checkpoint} is not known to be of a built-in task. Give --task.")
    description = load_task(task, robot)
    if not robot and candidate.robot not in ("", description.robot.name):
        if candidate.robot not in built_in_configs("robot"):
            raise DemoforgeError(
                f"{checkpoint} learnt on {candidate.robot}. Give its --robot file."
            )
        description = load_task(task, candidate.robot)
    job = evaluation.EvaluationJob(
        candidate,
        description,
        build_scene(description),
        interface,
        description.choose_layout(layout),
        evaluation.unseen_seed(candidate, seed),
        max_seconds,
        keeps_takes=out is not None,
    )
    job.stage().close()
    if out:
        replaces = check_replaceable(out, force)
        given = (expand_home(each) for each in (checkpoint, task, like, config) if each)
        refuse_overlap(out, *(path for path in given if os.path.exists(path)))  # noqa: PTH110
        if replaces:
            job.try_one_step()
        clear_destination(out, force)
    workers = workers or max(min(available_cores(), episodes // 10), 1)
    with progress_bar() as bar:
        line = bar.add_task(description.name, total=episodes)

        def show(done: int, successes: int) -> None:
            bar.update(line, completed=done, description=f"{successes} succeeded")

        result = evaluation.evaluate(job, episodes, workers, out, show)

    if json:
        said = {"task": description.name, "layout": job.layout, "seed": job.seed, "path": out}
        print_json(said | asdict(result))
        return
    low, high = result.interval_95
    print(
        f"{result.successes} of {episodes} episodes of {description.name} ({job.layout}) "
        f"succeeded: {result.success_rate:.1%} (95% interval {low:.1%} to {high:.1%})."
    )
    if out:
        print(f"The rollouts are in {plain(out)}")
