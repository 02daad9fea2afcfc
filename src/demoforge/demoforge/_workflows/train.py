"""Trains the baseline policy."""

import importlib.util
import math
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
    explaining_resume,
    optional_path,
    workflow,
)
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge_core.config.base import parse
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import load_thresholds
from demoforge_data.dataset.catalog import find_dataset, new_path
from demoforge_data.dataset.destination import refuse_inside
from demoforge_data.dataset.reader import TAKES
from demoforge_data.dataset.selection import Selection, choose_takes
from demoforge_data.dataset.soundness import refuse_invalid
from demoforge_data.files.output import Output
from demoforge_learn.baseline.checkpoint import (
    Checkpoint,
    CheckpointDescription,
    PolicyKind,
    TrainingRecipe,
)
from demoforge_learn.baseline.examples import Examples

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
    dataset: PathLike = "latest",
    *,
    takes: TakeNames = (),
    steps: Count | None = None,
    seed: Seed | None = None,
    recipe: PathLike | None = None,
    threads: Annotated[int, Field(ge=1, le=256)] = 1,
    thresholds: PathLike | None = None,
    out: PathLike | None = None,
    force: bool = False,
    resume: bool = False,
    progress: ProgressCallback | None = None,
) -> TrainResult:
    """Train the baseline policy on the state of a dataset's kept, successful takes.

    Args:
        recipe: A YAML file with the network's size and how it learns.
    """
    check_resume(resume, force, out)
    if not importlib.util.find_spec("torch"):
        raise DemoforgeError("training needs PyTorch: pip install 'demoforge[train]'")
    reporter, found = ProgressReporter(progress), find_dataset(str(dataset))
    path = optional_path(out) or new_path(found.metadata().task or "policy", _POLICIES)
    refuse_inside(path, [found.path / TAKES])
    output = Output(path, PolicyKind(), force, resume, sources=[found.path])
    earlier = Checkpoint.load(output.location) if output.resumes else None
    settings = _choose_recipe(optional_path(recipe), earlier, steps=steps, seed=seed)
    chosen = choose_takes(found, Selection(tuple(map(str, takes))))
    names = chosen.takes
    reporter.warn(chosen.warnings)
    if not names:
        raise DemoforgeError(f"{found.path} has no kept, successful take to learn from.")
    limits = load_thresholds(optional_path(thresholds))
    refuse_invalid(found, names, limits, False, reporter.counter("checking", len(names)))

    from demoforge_learn.baseline import training

    like = earlier.description.interface if earlier else None
    advance = reporter.counter("reading", len(names))
    examples = Examples.read(found, names, advance, settings.actions, like)
    description = CheckpointDescription(
        task=examples.task,
        robot=examples.robot,
        task_is_built_in=examples.task_is_built_in,
        dataset=found.path.resolve().name,
        takes=len(names),
        data_sha256=examples.sha256(),
        layout_seeds=examples.layout_seeds,
        interface=examples.interface,
        recipe=settings,
    )
    if earlier:
        _refuse_changes(output, earlier.description, description)
        start = Checkpoint(description, earlier.arrays)
        if not training.can_resume(start, examples):
            raise DemoforgeError(
                f"{path}: its arrays do not fit its description. Begin again with --force."
            )
    else:
        start = training.begin(description, examples)

    def show(step: int, loss: float) -> None:
        reporter.update("training", step, settings.steps, f"loss {loss:.3f}")

    with explaining_resume(found.path, output, reporter), output.writing() as folder:
        loss = training.train(start, examples, folder, show, threads)
    rows = len(examples.inputs)
    last_loss = loss if math.isfinite(loss) else None
    return TrainResult(path, names, rows, settings.steps, last_loss, chosen.warnings)


def _choose_recipe(
    file: Path | None, earlier: Checkpoint | None, **given: int | None
) -> TrainingRecipe:
    base = earlier.description.recipe if earlier else TrainingRecipe()
    if file:
        base = parse(TrainingRecipe, read_yaml(file), str(file))
    changes = {key: value for key, value in given.items() if value is not None}
    return parse(TrainingRecipe, dict(base) | changes, "train")


def _refuse_changes(
    output: Output, then: CheckpointDescription, now: CheckpointDescription
) -> None:
    """Refuse any change to a resumed run but more steps."""
    before = {"data": then.data_sha256} | dict(then.recipe)
    after = {"data": now.data_sha256} | dict(now.recipe)
    if now.recipe.steps > then.recipe.steps:
        del after["steps"]
    output.refuse_changes(before, after, {"data": f"other takes, of {then.dataset}"})
