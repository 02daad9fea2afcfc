"""`demoforge dataset collect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, progress_bar, remark

if TYPE_CHECKING:
    from demoforge_rollout.scripted.tally import Tally


def collect(
    task: options.TaskArgument,
    takes: options.Takes,
    robot: options.Robot = "",
    layout: options.Layout = "",
    seed: Annotated[
        int,
        typer.Option(min=0, max=options.MAX_SEED, metavar="S", help="Seeds layouts and motion."),
    ] = 0,
    out: options.Out = None,
    force: options.Force = False,
    no_video: options.NoVideo = False,
    video_size: Annotated[str, typer.Option(metavar="WxH", help="In pixels.")] = "1280x720",
    json: options.Json = False,
) -> None:
    """Record scripted takes in one process, faster than real time."""
    size = None if no_video else video_size
    out, tally = run_collection(task, takes, out, force, size, layout, seed, robot)
    if json:
        print_json({"path": out, **vars(tally), "success_rate": tally.successes / tally.attempts})
    else:
        print(f"{tally.successes} scripted take(s) from {tally.attempts} attempt(s) are in {out}")


def run_collection(
    task_name: str,
    takes: int,
    out: Path | None,
    force: bool,
    video_size: str | None,
    layout: str = "",
    seed: int = 0,
    robot: str = "",
) -> tuple[Path, "Tally"]:
    from demoforge_core.task import load_task
    from demoforge_data.dataset.catalog import new_path
    from demoforge_data.dataset.owner import clear_destination
    from demoforge_data.video.h264 import Size
    from demoforge_rollout.scripted.collect import collect
    from demoforge_rollout.teleoperation import ScriptedRig
    from demoforge_sim.rendering.gl_context import NoGlError
    from demoforge_sim.rendering.renderer import check_gl

    task = load_task(task_name, robot)
    layout = task.choose_layout(layout)
    size = None if video_size is None else Size.parse(video_size)
    try:
        if size:
            check_gl()
    except NoGlError as error:
        remark(f"Going on without video: {error}")
        size = None
    # Everything that can be refused has been, before --force removes anything.
    rig = ScriptedRig(task)
    rig.simulation.reset(layout, seed, 0)
    out = out or new_path(task.name)
    clear_destination(out, force)
    try:
        with progress_bar() as bar:
            line = bar.add_task(task.name, total=takes)

            def show(tally: "Tally") -> None:
                bar.update(line, completed=tally.successes)

            return out, collect(rig, out, takes, layout, seed, size, show)
    except KeyboardInterrupt:
        remark(f"Interrupted. The finished takes are in {out}")
        raise
