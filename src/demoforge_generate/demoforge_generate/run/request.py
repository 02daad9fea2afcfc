"""From what a user asks for, to a job that is known to start."""

import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from demoforge_core.config.installed_files import built_in_configs, expand_home
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.workers import check_scheduler
from demoforge_data.dataset.catalog import new_path, refuse_inside
from demoforge_data.dataset.foreign import Source
from demoforge_data.dataset.owner import check_replaceable, refuse_overlap
from demoforge_data.dataset.reader import Dataset
from demoforge_data.dataset.selection import Selection
from demoforge_data.video.h264 import Size
from demoforge_generate.annotate.sources import Sources
from demoforge_generate.demos.source_map import load_source_map
from demoforge_generate.run.dataset import Goal, Settings, earlier_settings, refuse_changes
from demoforge_generate.run.job import GenerationJob
from demoforge_generate.run.recipe import Recipe, choose_recipe
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.rendering.renderer import check_gl

_VIDEO_SIZE = "640x360"
_MAX_LISTED = 10


@dataclass(frozen=True)
class Request:
    """What is left out is as the run to resume had it, or else as the task says."""

    takes: list[str] = field(default_factory=list)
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
    out: Path | None = None
    force: bool = False
    resume: bool = False
    scheduler: str | None = None


@dataclass(frozen=True)
class Prepared:
    job: GenerationJob
    goal: Goal
    out: Path
    resumes: bool
    skipped: list[str]
    """The source takes that were rejected, or failed."""


def prepare(origin: Dataset | Source, request: Request) -> Prepared:
    """Refuses all that can be refused, and writes nothing."""
    out = expand_home(request.out) if request.out else None
    if out:
        _keep_inputs(out, origin, request)
    earlier = earlier_settings(out) if out and request.resume else None
    recipe = _recipe(origin if isinstance(origin, Dataset) else None, request, earlier)
    if not out:
        _keep_inputs(out := new_path(f"{recipe.task.name}-generated"), origin, request)
    if not earlier:
        check_replaceable(out, request.force)

    sources = Sources(origin, recipe, load_source_map(request.source_map))
    skipped = _load(sources, origin, request.takes)
    usual = earlier or _usual(recipe)
    size = (
        request.video_size
        or usual.video_size
        or (_VIDEO_SIZE if request.video or request.sensors else "")
    )
    job = GenerationJob(
        recipe,
        sources.pool,
        recipe.task.choose_layout(request.layout or usual.layout),
        usual.seed if request.seed is None else request.seed,
        datetime.now().astimezone(),
        request.keep_failed or bool(usual.keep_failed),
        Size.parse(size) if size else None,
        request.sensors or tuple(usual.sensors.split()),
    )
    episodes = request.episodes or usual.episodes
    cap = request.max_attempts or max(usual.max_attempts, 20 + 5 * episodes)
    goal = Goal(episodes, cap, recipe.task.generation_policy.guarantee_success)
    if earlier:
        refuse_changes(out, job, goal)
    _check_start(job, request.scheduler)
    return Prepared(job, goal, out, bool(earlier), skipped)


def _recipe(dataset: Dataset | None, request: Request, earlier: Settings | None) -> Recipe:
    algo = request.algo or (earlier.algo if earlier else None)
    recipe = choose_recipe(dataset, request.task, request.robot, request.descriptor, algo)
    robot = earlier.robot if earlier and not request.robot else ""
    if robot != recipe.task.robot.name and robot in built_in_configs("robot"):
        return choose_recipe(dataset, request.task, robot, request.descriptor, algo)
    return recipe


def _usual(recipe: Recipe) -> Settings:
    policy = recipe.task.generation_policy
    return Settings(episodes=policy.num_trials, seed=policy.seed, keep_failed=policy.keep_failed)


def _keep_inputs(out: Path, origin: Dataset | Source, request: Request) -> None:
    given = (request.task, request.robot, request.descriptor, request.source_map)
    paths = [expand_home(name) for name in given if name]
    files = [path for path in paths if os.path.isfile(path)]  # noqa: PTH113 (pathlib may raise)
    try:
        refuse_overlap(out, origin.path, *files)
    except (OSError, RuntimeError) as error:
        raise DemoforgeError(f"{out}: cannot be a dataset's folder ({error}).") from None
    if isinstance(origin, Dataset):
        refuse_inside(out, origin)


def _load(sources: Sources, origin: Dataset | Source, takes: list[str]) -> list[str]:
    if isinstance(origin, Dataset):
        names = Selection(tuple(takes)).names(origin)
    else:
        theirs = {name: name for name in origin.take_names()}
        names = [lookup("take", name, theirs) for name in dict.fromkeys(takes or theirs)]
    loaded = sources.load(names)
    if loaded.unfit:
        lines = [f"\n  {_seen(name)}: {_seen(why)}" for name, why in loaded.unfit.items()]
        raise DemoforgeError(
            f"{len(lines)} of {len(names)} source take(s) do not fit. "
            f"Mend that, reject them, or choose others with --take.{''.join(lines[:_MAX_LISTED])}"
        )
    if not loaded.spans:
        raise DemoforgeError(f"{origin.path} has no kept, successful take to generate from.")
    return loaded.skipped


def _seen(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _check_start(job: GenerationJob, scheduler: str | None) -> None:
    task = job.recipe.task
    Simulation(task, job.recipe.scene).reset(job.layout, job.seed, 0)
    if job.video_size and not task.cameras:
        raise DemoforgeError(f"{task.name} has no `cameras`, so there is no video to make.")
    if scheduler:
        check_scheduler(scheduler)
    elif job.video_size:
        check_gl()
