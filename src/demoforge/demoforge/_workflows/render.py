"""Draws takes again, as labelled images or as takes with new videos."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field
from rich import filesize

from demoforge._workflows.arguments import (
    Count,
    PathLike,
    Seed,
    TakeNames,
    Workers,
    check_resume,
    explaining_resume,
    optional_path,
    workflow,
)
from demoforge._workflows.importing import import_dataset
from demoforge._workflows.inputs import asset_folders
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.usage import UsageError
from demoforge_core.config.base import as_name
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import Size
from demoforge_formats.isaac_episodes.recorded_poses import is_episodes_file
from demoforge_formats.isaac_episodes.render_binding import RenderBinding
from demoforge_sim.synthetic.plan import load_plan
from demoforge_sim.synthetic.run import RenderRequest, RenderRun


@dataclass(frozen=True)
class RenderResult:
    path: Path
    captures: int
    cameras: tuple[str, ...]
    skipped: list[str]
    """The takes that were left out."""
    renderer: str
    """The rasteriser, or for high quality the OpenGL driver."""
    warnings: list[str]


@workflow
def render(
    dataset: PathLike = "latest",
    *,
    task: PathLike | None = None,
    robot: PathLike | None = None,
    takes: TakeNames = (),
    cameras: Sequence[str] = (),
    writers: Sequence[str] = (),
    captures: Count | None = None,
    size: str = "640x360",
    quality: Literal["fast", "high"] = "fast",
    config: PathLike | None = None,
    variants: Annotated[int, Field(ge=1, le=10_000)] = 1,
    seed: Seed = 0,
    video: bool = False,
    jpeg: bool = False,
    assets: Sequence[PathLike] = (),
    workers: Workers | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    force: bool = False,
    resume: bool = False,
    progress: ProgressCallback | None = None,
) -> RenderResult:
    """Render a dataset's simulated takes as labelled images, or with `video` as new takes.

    Args:
        task: The scene for takes that hold only poses. By default, the task that each names.
        robot: In place of that task's own.
    """
    check_resume(resume, force, out)
    if video and (captures or jpeg):
        raise UsageError("--captures and --jpeg are for stills, and do not go with --video.")
    binding = RenderBinding(str(task) if task else None, str(robot) if robot else None)
    request = RenderRequest(
        bind_poses=binding,
        plan=load_plan(str(config) if config else None, Size.parse(size), quality, seed),
        takes=[str(take) for take in takes],
        cameras=cameras,
        writers=writers,
        captures=captures,
        variants=variants,
        video=video,
        jpeg=jpeg,
        assets=asset_folders([Path(folder) for folder in assets]),
        out=optional_path(out),
        force=force,
        resume=resume,
        workers=workers,
        scheduler=scheduler,
    )
    reporter = ProgressReporter(progress)
    with _opened(dataset) as source:
        run = RenderRun(source, request)
        if (task or robot) and not binding.was_needed:
            raise UsageError("--task and --robot are for takes of poses. These have their scenes.")
        warnings = [*run.warnings, *binding.warnings]
        reporter.warn(warnings)
        if run.skipped:
            reporter.say(f"Leaving out {len(run.skipped)} rejected take(s).")

        def started() -> None:
            size = filesize.decimal(run.estimate)
            reporter.say(f"{run.left:,} captures, about {size}, by {run.driver}")

        with explaining_resume(source.path, run.output, reporter):
            run.run(started, lambda done: reporter.update("rendering", done, run.total))
    path, job = run.output.path, run.job
    return RenderResult(path, run.total, job.cameras, run.skipped, run.driver, warnings)


@contextmanager
def _opened(dataset: PathLike) -> Iterator[DatasetReader]:
    """Open a dataset, or import a file of Isaac Sim's episodes for the while."""
    path = expand_home(str(dataset))
    if not is_episodes_file(path):
        yield find_dataset(str(dataset))
        return
    with tempfile.TemporaryDirectory() as folder:
        imported = import_dataset(path, video=False, out=Path(folder, as_name(path.stem)))
        if imported.unreadable:
            raise DemoforgeError(f"{path} has episodes that cannot be read. Import it first.")
        yield DatasetReader(imported.path)
