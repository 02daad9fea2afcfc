"""Turns what a user asks for into a generation job that is known to start."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from demoforge_core.config.installed_files import built_in_configs, expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_core.task.cameras import refuse_other_size
from demoforge_core.workers import check_scheduler
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.dataset.catalog import new_path
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import Size
from demoforge_generate.annotate.sources import load_sources
from demoforge_generate.demos.source_map import load_source_map
from demoforge_generate.recovery.starts import FailedRollout, read_failures
from demoforge_generate.run.dataset import (
    GenerationGoal,
    GenerationSettings,
    earlier_settings,
    refuse_changes,
)
from demoforge_generate.run.idle_keys import idle_keys
from demoforge_generate.run.job import GenerationJob
from demoforge_generate.run.recipe import GenerationRecipe, choose_recipe
from demoforge_generate.run.repeats import repeat_warnings
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.rendering.gl_context import use_one_thread
from demoforge_sim.rendering.opengl import check_gl
from demoforge_sim.rendering.renderer import Quality

_VIDEO_SIZE = "640x360"


@dataclass(frozen=True)
class GenerationRequest:
    """What a user asks for. The rest is as the resumed run had it, or else as the task says."""

    takes: list[str] = field(default_factory=list)
    include_failed: bool = False
    thresholds: Thresholds | None = None
    task: str | None = None
    robot: str | None = None
    descriptor: Path | None = None
    source_map: Path | None = None
    algo: str | None = None
    layout: str = ""
    seed: int | None = None
    episodes: int | None = None
    max_attempts: int | None = None
    keep_failed: bool = False
    video: bool = False
    video_size: str | None = None
    sensors: tuple[str, ...] = ()
    quality: Quality | None = None
    failures: DatasetReader | None = None
    recoveries: float | None = None
    out: Path | None = None
    force: bool = False
    resume: bool = False
    scheduler: str | None = None


@dataclass(frozen=True)
class PreparedGeneration:
    job: GenerationJob
    goal: GenerationGoal
    output: DatasetOutput
    skipped: list[str]
    """The source takes that were rejected, or failed."""
    warnings: list[str]


def prepare(origin: DatasetReader | TakeSource, request: GenerationRequest) -> PreparedGeneration:
    """Refuse all that can be refused, and write nothing."""
    output = _output(request.out, origin, request) if request.out else None
    earlier = earlier_settings(output) if output else None
    recipe = _recipe(origin if isinstance(origin, DatasetReader) else None, request, earlier)
    output = output or _output(new_path(f"{recipe.task.name}-generated"), origin, request)

    source_map = load_source_map(request.source_map)
    sources = load_sources(
        origin, recipe, source_map, request.takes, request.include_failed, request.thresholds
    )
    recipe = sources.recipe
    usual = earlier or _usual(recipe)
    size = (
        request.video_size
        or usual.video_size
        or (_VIDEO_SIZE if request.video or request.sensors or request.quality else "")
    )
    failures = read_failures(request.failures, recipe) if request.failures else ()
    job = GenerationJob(
        recipe,
        sources.pool,
        recipe.task.choose_layout(request.layout or usual.layout or _layout_of(failures)),
        usual.seed if request.seed is None else request.seed,
        datetime.now().astimezone(),
        request.keep_failed or bool(usual.keep_failed),
        Size.parse(size) if size else None,
        request.sensors or tuple(usual.sensors.split()),
        request.quality or usual.quality,
        failures,
        request.recoveries or float(usual.recoveries or 0),
    )
    episodes = request.episodes or usual.episodes
    cap = request.max_attempts or max(usual.max_attempts, 20 + 5 * episodes)
    goal = GenerationGoal(episodes, cap, recipe.task.generation_policy.guarantee_success)
    refuse_changes(output, job, goal)
    _check_start(job, request.scheduler)
    repeats = [] if earlier or failures else repeat_warnings(job, output.path, request.seed is None)
    return PreparedGeneration(
        job, goal, output, sources.skipped, [*sources.warnings, *idle_keys(recipe), *repeats]
    )


def _recipe(
    dataset: DatasetReader | None, request: GenerationRequest, earlier: GenerationSettings | None
) -> GenerationRecipe:
    algo = request.algo
    # A dataset may run no code, so a user's file or module must be named again.
    if earlier and not algo and ":" not in earlier.algo:
        algo = earlier.algo
    recipe = choose_recipe(dataset, request.task, request.robot, request.descriptor, algo)
    robot = earlier.robot if earlier and not request.robot else ""
    if robot != recipe.task.robot.name and robot in built_in_configs("robot"):
        return choose_recipe(dataset, request.task, robot, request.descriptor, algo)
    return recipe


def _layout_of(failures: Sequence[FailedRollout]) -> str:
    return failures[0].reset[0] if failures else ""


def _usual(recipe: GenerationRecipe) -> GenerationSettings:
    policy = recipe.task.generation_policy
    return GenerationSettings(
        episodes=policy.num_trials, seed=policy.seed, keep_failed=policy.keep_failed
    )


def _output(
    out: Path, origin: DatasetReader | TakeSource, request: GenerationRequest
) -> DatasetOutput:
    given = (request.task, request.robot, request.descriptor, request.source_map)
    paths = [expand_home(name) for name in given if name]
    files = [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 (pathlib may raise)
    files += [request.failures.path] if request.failures else []
    return DatasetOutput(out, request.force, request.resume, [origin.path, *files])


def _check_start(job: GenerationJob, scheduler: str | None) -> None:
    task = job.recipe.task
    Simulation(task, job.recipe.scene).reset(job.layout, job.seed, 0)
    if job.video_size and not task.cameras:
        raise DemoforgeError(f"{task.name} has no `cameras`, so there is no video to make.")
    if job.video_size:
        refuse_other_size(task.cameras, job.video_size)
    if scheduler:
        check_scheduler(scheduler)
    elif job.quality == "high":
        use_one_thread()
        check_gl()
