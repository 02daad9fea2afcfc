"""Records scripted takes in one process."""

from dataclasses import dataclass
from pathlib import Path

from demoforge._workflows.arguments import (
    Count,
    PathLike,
    Seed,
    Workers,
    existing_paths,
    optional_path,
    workflow,
)
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge_core.task import load_task
from demoforge_core.task.cameras import refuse_other_size
from demoforge_core.workers import available_cores
from demoforge_data.dataset.catalog import new_path
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.video.h264 import Size
from demoforge_rollout.scripted import collect as scripted
from demoforge_rollout.scripted.failure import ScriptFailure
from demoforge_rollout.scripted.tally import Tally
from demoforge_rollout.teleoperation import ScriptedRig

# A worker takes about as long to start as two takes do.
_TAKES_TO_START_A_WORKER = 3


@dataclass(frozen=True)
class CollectResult:
    path: Path
    attempts: int
    successes: int
    has_video: bool
    failures: dict[int, ScriptFailure]
    """By attempt, counted from 0: the step and the condition that failed."""


@workflow
def collect(
    task: PathLike,
    takes: Count,
    *,
    robot: PathLike = "",
    layout: str = "",
    seed: Seed = 0,
    imperfect: bool = False,
    keep_failed: bool = False,
    workers: Workers | None = 1,
    video: bool = True,
    video_size: str = "1280x720",
    out: PathLike | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> CollectResult:
    """Run a task's operator script until it has succeeded `takes` times, and keep those takes.

    Args:
        imperfect: Shake, overshoot, pause and grasp askew. One take in four misses a grasp, and
            one in four drops the object, and then recovers.
        keep_failed: Keep the failed attempts too, as a dataset in the folder `failed`.
        workers: Processes, or None for up to one a core. The takes do not depend on it.
    """
    reporter, description = ProgressReporter(progress), load_task(str(task), str(robot))
    layout = description.choose_layout(layout)
    size = Size.parse(video_size) if video else None
    if size:
        refuse_other_size(description.cameras, size)
    rig = ScriptedRig(description, imperfect=imperfect)
    # A layout that cannot be drawn is refused before anything is written.
    rig.simulation.reset(layout, seed, 0)
    path = optional_path(out) or new_path(description.name)
    output = DatasetOutput(path, force, sources=filter(Path.is_file, existing_paths(task, robot)))

    worthwhile = takes // _TAKES_TO_START_A_WORKER
    workers = min(workers, takes) if workers else max(min(available_cores(), worthwhile), 1)
    failures: dict[int, ScriptFailure] = {}

    def show(tally: Tally, failure: ScriptFailure | None = None) -> None:
        if failure:
            failures[tally.attempts - 1] = failure
            reporter.say(f"Attempt {tally.attempts - 1} failed at {failure}.")
        reporter.update("collecting", tally.successes, takes)

    show(Tally())
    try:
        tally = scripted.collect(
            rig, output, takes, layout, seed, size, show, workers=workers, keep_failed=keep_failed
        )
    except KeyboardInterrupt as error:
        kept = f"{path} is as it was." if output.replaces else f"The finished takes are in {path}"
        error.add_note(f"Interrupted. {kept}")
        raise
    return CollectResult(path, tally.attempts, tally.successes, size is not None, failures)
