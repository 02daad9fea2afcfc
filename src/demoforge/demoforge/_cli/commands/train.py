"""`demoforge train`."""

import importlib.util
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import plain, print_json, progress_bar, remark
from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_learn.baseline.checkpoint import Checkpoint, Description, Recipe

_POLICIES = Path("policies")


def train(
    dataset: options.DatasetArgument = "latest",
    out: Annotated[
        Path | None,
        options.path_option(metavar="DIR", help="By default, a new folder under ./policies."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="By default, the recipe's.")
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=options.MAX_SEED, metavar="S", help="By default, the recipe's."),
    ] = None,
    recipe: Annotated[
        Path | None,
        options.path_option(metavar="YAML", help="The network's size, and how it learns."),
    ] = None,
    threads: Annotated[
        int,
        typer.Option(min=1, max=256, metavar="N", help="More than one pays only on idle cores."),
    ] = 1,
    take: options.TakeFilter = None,
    thresholds: options.ThresholdsOption = None,
    resume: options.Resume = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Train the baseline policy, on the CPU.

    It learns from the state of a dataset's kept, successful takes, and sees no images.
    """
    from demoforge._cli.commands.convert import refuse_invalid
    from demoforge_data.checks import load_thresholds
    from demoforge_data.dataset.catalog import find_dataset, new_path
    from demoforge_data.dataset.owner import locked, refuse_overlap
    from demoforge_formats.exports.convert import choose_takes
    from demoforge_learn.baseline.checkpoint import DESCRIPTION, Checkpoint, Description
    from demoforge_learn.baseline.examples import Examples

    options.check_resume(resume, force, out)
    if not importlib.util.find_spec("torch"):
        raise DemoforgeError("training needs PyTorch: pip install 'demoforge[train]'")
    found = find_dataset(dataset)
    out = out or new_path(found.metadata().task or "policy", _POLICIES)
    refuse_overlap(out, found.path)
    earlier = Checkpoint.load(out) if resume and (out / DESCRIPTION).exists() else None
    if not earlier:
        _check_destination(out, force)
    settings = _recipe(recipe, earlier, steps=steps, seed=seed)
    if not (names := choose_takes(found, options.selection(take)).takes):
        raise DemoforgeError(f"{found.path} has no kept, successful take to learn from.")
    refuse_invalid(found, names, load_thresholds(thresholds), decode=False)

    from demoforge_learn.baseline import training

    with locked(out), progress_bar() as bar:
        reading = bar.add_task("reading", total=len(names))
        examples = Examples.read(found, names, lambda: bar.advance(reading))
        description = Description(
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
        start = _resumed(out, earlier, description) or training.begin(description, examples)
        if earlier and not training.can_resume(start, examples):
            raise DemoforgeError(
                f"{out}: its arrays do not fit its description. Begin again with --force."
            )
        line = bar.add_task("training", total=settings.steps, completed=start.step)

        def show(step: int, loss: float) -> None:
            bar.update(line, completed=step, description=f"loss {loss:.3f}")

        try:
            loss = training.train(start, examples, out, show, threads)
        except KeyboardInterrupt:
            remark(plain(f"Interrupted. Go on with: --out {out} --resume"))
            raise
    if json:
        counts = {"takes": len(names), "rows": len(examples.inputs), "steps": settings.steps}
        print_json({"path": out, "counts": counts, "loss": loss if math.isfinite(loss) else None})
    else:
        print(f"Trained on {len(names)} take(s). Try it: demoforge evaluate {plain(out)}")


def _check_destination(out: Path, force: bool) -> None:
    """An earlier policy stays until the first checkpoint takes its place."""
    from demoforge_learn.baseline.checkpoint import DESCRIPTION

    try:
        taken = out.exists() and not (out.is_dir() and not any(out.iterdir()))
    except OSError as error:
        raise DemoforgeError(f"{out}: cannot be a policy's folder ({error.strerror}).") from None
    if taken:
        if not (out / DESCRIPTION).exists():
            raise DemoforgeError(f"{out} exists and is not a policy. Name a new folder.")
        if not force:
            raise DemoforgeError(f"{out} exists. Go on with --resume, or replace it with --force.")


def _recipe(file: Path | None, earlier: "Checkpoint | None", **given: int | None) -> "Recipe":
    from demoforge_core.config.base import parse
    from demoforge_core.config.yaml_file import read_yaml
    from demoforge_learn.baseline.checkpoint import Recipe

    base = earlier.description.recipe if earlier else Recipe()
    if file:
        base = parse(Recipe, read_yaml(file), str(file))
    return parse(Recipe, dict(base) | {k: v for k, v in given.items() if v is not None}, "train")


def _resumed(out: Path, earlier: "Checkpoint | None", now: "Description") -> "Checkpoint | None":
    """It may be given more steps than it had."""
    from demoforge_learn.baseline.checkpoint import Checkpoint

    if not earlier:
        return None
    then = earlier.description
    if then.data_sha256 != now.data_sha256:
        raise DemoforgeError(f"{out} was begun on other takes, of {then.dataset}.")
    for key, value in now.recipe:
        if value != (was := getattr(then.recipe, key)) and not (key == "steps" and value > was):
            raise DemoforgeError(f"{out} was begun with {key} {was}, not {value}.")
    return Checkpoint(now, earlier.arrays)
