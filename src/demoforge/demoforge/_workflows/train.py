"""Trains a policy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from demoforge._workflows.arguments import (
    Count,
    PathLike,
    Seed,
    TakeNames,
    check_resume,
    existing_paths,
    explaining_resume,
    optional_path,
    workflow,
)
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.shares import Datasets, Shares, dataset_queries
from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import load_thresholds
from demoforge_data.dataset.catalog import find_dataset, new_path
from demoforge_data.dataset.destination import refuse_inside
from demoforge_data.dataset.mix import choose_mix
from demoforge_data.dataset.reader import TAKES
from demoforge_data.dataset.selection import Selection
from demoforge_data.dataset.soundness import refuse_invalid
from demoforge_data.files.output import Output
from demoforge_learn.training.checkpoint import (
    Checkpoint,
    CheckpointDescription,
    PolicyKind,
    require_torch,
)
from demoforge_learn.training.recipes import Recipe, StateRecipe, load_recipe

_POLICIES = Path("policies")


@dataclass(frozen=True)
class TrainResult:
    path: Path
    takes: list[str]
    rows: int
    steps: int
    loss: float | None
    """The mean of the last steps. It is None if a resumed run had no step left."""
    warnings: list[str]


@workflow
def train(
    dataset: Datasets = "latest",
    *,
    shares: Shares = (),
    takes: TakeNames = (),
    where: Sequence[str] = (),
    steps: Count | None = None,
    seed: Seed | None = None,
    recipe: PathLike | None = None,
    init: PathLike | None = None,
    render_config: PathLike | None = None,
    device: str = "auto",
    threads: Annotated[int, Field(ge=1, le=256)] | None = None,
    thresholds: PathLike | None = None,
    out: PathLike | None = None,
    force: bool = False,
    resume: bool = False,
    progress: ProgressCallback | None = None,
) -> TrainResult:
    """Train a policy on the kept, successful takes of one dataset, or of several.

    Args:
        shares: For each dataset, its share of the rows that training draws.
        where: Conditions on a take's measures, such as `regrasps == 0`.
        recipe: `state`, `images`, or a YAML file with the network's size and how it learns.
        init: A policy of ours whose weights, and by default whose recipe, to begin with.
        render_config: For images, a render config that varies the look of simulated takes.
        device: PyTorch's name for it. `auto` is a GPU where there is one.
        threads: By default, every core for images and one for the state.
    """
    check_resume(resume, force, out)
    require_torch("training")
    reporter = ProgressReporter(progress)
    found = [find_dataset(query) for query in dataset_queries(dataset, shares)]
    sources = [each.path for each in found]
    path = optional_path(out) or new_path(found[0].metadata().task or "policy", _POLICIES)
    refuse_inside(path, [source / TAKES for source in sources])
    output = Output(path, PolicyKind(), force, resume, sources=[*sources, *existing_paths(init)])
    earlier = Checkpoint.load(output.location) if output.resumes else None
    start = earlier or (Checkpoint.load(expand_home(init)) if init else None)
    settings = _choose_recipe(recipe, start, steps=steps, seed=seed)
    look = str(render_config or (start.description.trusted_render() if start else ""))
    mix = choose_mix(found, shares, Selection(tuple(map(str, takes)), where=tuple(where)))
    warnings = [warning for part in mix for warning in part.chosen.warnings]
    reporter.warn(warnings)
    for part in mix:
        if not part.takes:
            raise DemoforgeError(f"{part.dataset.path} has no kept, successful take to learn from.")
    names = [name for part in mix for name in part.takes]
    limits = load_thresholds(optional_path(thresholds))

    from demoforge_learn.training import loop
    from demoforge_learn.training.preparation import TrainingRun

    with TrainingRun(settings, look, device, threads) as run:
        advance = reporter.counter("checking", len(names))
        for part in mix:
            refuse_invalid(part.dataset, part.takes, limits, False, advance)
        advance = reporter.counter("reading", len(names))
        description = run.read(mix, start, path, advance)
        if earlier:
            _refuse_changes(output, earlier.description, description)
        learner = run.learner()
        if earlier and not loop.fits(earlier, learner):
            raise DemoforgeError(
                f"{path}: its arrays do not fit its description. Begin again with --force."
            )
        given = None if earlier else start
        if given and not (given.description.sees_as(description) and loop.fits(given, learner)):
            raise DemoforgeError(
                f"{init} has other observations, instructions or layers than this policy would. "
                "Leave out --init, or train on takes like its own, with its recipe."
            )
        first_step = earlier.step if earlier else 0
        if start:
            learner.restore(start.arrays, first_step)

        def show(step: int, loss: float) -> None:
            reporter.update("training", step, settings.steps, f"loss {loss:.3f}")

        with (
            explaining_resume(sources[0], output, reporter, *sources[1:]),
            output.writing() as folder,
        ):
            loss = loop.train(learner, description, first_step, folder, show)
    last_loss = loss if math.isfinite(loss) else None
    return TrainResult(path, names, run.rows, settings.steps, last_loss, warnings)


def _choose_recipe(
    name: PathLike | None, earlier: Checkpoint | None, **given: int | None
) -> Recipe:
    base = earlier.description.recipe if earlier else StateRecipe()
    if name:
        base = load_recipe(str(name))
    changes = {key: value for key, value in given.items() if value is not None}
    return parse(type(base), dict(base) | changes, "train")


def _refuse_changes(
    output: Output, then: CheckpointDescription, now: CheckpointDescription
) -> None:
    """Refuse any change to a resumed run but more steps."""
    # `observes` comes first, since it decides which other keys there are.
    before, after = (
        {"observes": "", "render_config": each.render, "data": each.data_sha256} | dict(each.recipe)
        for each in (then, now)
    )
    if now.recipe.steps > then.recipe.steps:
        del after["steps"]
    output.refuse_changes(before, after, {"data": f"other takes, of {then.dataset}"})
