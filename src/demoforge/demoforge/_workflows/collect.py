"""Records scripted takes in one process."""

from dataclasses import dataclass
from pathlib import Path

from demoforge._workflows.arguments import (
    Count,
    PathLike,
    Seed,
    existing_paths,
    optional_path,
    workflow,
)
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge_core.task import load_task
from demoforge_data.dataset.catalog import new_path
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.video.h264 import Size
from demoforge_rollout.scripted import collect as scripted
from demoforge_rollout.scripted.tally import Tally
from demoforge_rollout.teleoperation import ScriptedRig
from demoforge_sim.rendering.gl_context import NoGlError
from demoforge_sim.rendering.renderer import check_gl


@dataclass(frozen=True)
class CollectResult:
    path: Path
    attempts: int
    successes: int
    has_video: bool


@workflow
def collect(
    task: PathLike,
    takes: Count,
    *,
    robot: PathLike = "",
    layout: str = "",
    seed: Seed = 0,
    video: bool = True,
    video_size: str = "1280x720",
    out: PathLike | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> CollectResult:
    """Run a task's operator script until it has succeeded `takes` times, and keep those takes.

    Without OpenGL it goes on without video, and the result says so.
    """
    reporter, description = ProgressReporter(progress), load_task(str(task), str(robot))
    layout = description.choose_layout(layout)
    size = Size.parse(video_size) if video else None
    try:
        if size:
            check_gl()
    except NoGlError as error:
        reporter.say(f"Going on without video: {error}")
        size = None
    rig = ScriptedRig(description)
    # A layout that cannot be drawn is refused before anything is written.
    rig.simulation.reset(layout, seed, 0)
    path = optional_path(out) or new_path(description.name)
    output = DatasetOutput(path, force, sources=filter(Path.is_file, existing_paths(task, robot)))

    def show(tally: Tally) -> None:
        reporter.update("collecting", tally.successes, takes)

    show(Tally())
    try:
        tally = scripted.collect(rig, output, takes, layout, seed, size, show)
    except KeyboardInterrupt as error:
        kept = f"{path} is as it was." if output.replaces else f"The finished takes are in {path}"
        error.add_note(f"Interrupted. {kept}")
        raise
    return CollectResult(path, tally.attempts, tally.successes, has_video=size is not None)
