"""`demoforge dataset annotate`."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import plain, print_json, print_table
from demoforge_core.errors import DemoforgeError, lookup

if TYPE_CHECKING:
    from demoforge_core.task import TaskDescription


def annotate(
    dataset: options.DatasetArgument = "latest",
    take: options.TakeFilter = None,
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[ARM=]S,...",
            help="By hand, for one take: when each subtask but the last ends.",
        ),
    ] = None,
    start_at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[ARM=]S,...", help="The same: when each of SkillGen's skills starts."
        ),
    ] = None,
    algo: options.Algo = None,
    task: options.TaskOption = None,
    descriptor: options.DescriptorOption = None,
    source_map: options.SourceMapOption = None,
    json: options.Json = False,
) -> None:
    """Find each take's subtasks. A take that does not fit exits 1."""
    from demoforge_data.dataset.catalog import find_dataset
    from demoforge_generate.annotate.sources import Sources, Times, store
    from demoforge_generate.demos.source_map import load_source_map
    from demoforge_generate.run.recipe import choose_recipe

    found = find_dataset(dataset)
    names = options.selection(take).names(found)
    if (at or start_at) and len(names) != 1:
        raise typer.BadParameter("times belong to one take. Name it with --take.")
    recipe = choose_recipe(found, task, descriptor=descriptor, algo=algo)
    sources = Sources(found, recipe, load_source_map(source_map))
    times = Times(_times("--at", at, recipe.task), _times("--start-at", start_at, recipe.task))
    result = sources.load(names, times)
    store(found, result)

    if json:
        takes = [
            {"name": name, "subtasks": {arm: list(map(dict, each)) for arm, each in spans.items()}}
            for name, spans in result.spans.items()
        ]
        print_json(
            {"path": found.path, "takes": takes, "unfit": result.unfit, "skipped": result.skipped}
        )
    else:
        rows = [
            (
                name,
                arm,
                ", ".join(f"{s.signal or 'end'} {s.start_s:.2f}-{s.end_s:.2f}" for s in each),
            )
            for name, spans in result.spans.items()
            for arm, each in spans.items()
        ]
        if rows:
            print_table(("take", "arm", "subtasks, in seconds"), rows)
        for name, problem in result.unfit.items():
            print(plain(f"{name} does not fit: {problem}"))
        skipped = f", and skipped {len(result.skipped)} rejected or failed" * bool(result.skipped)
        print(f"Annotated {len(result.spans)} of {len(names)} take(s){skipped}.")
    raise typer.Exit(bool(result.unfit) or not result.spans)


def _times(
    flag: str, texts: Sequence[str] | None, task: "TaskDescription"
) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    for text in texts or ():
        arm, _, listed = text.rpartition("=")
        arm = arm or task.robot.choose_arm()
        lookup("arm", arm, task.subtasks)
        try:
            seconds = [float(part) for part in listed.split(",")]
        except ValueError:
            seconds = [math.nan]
        if not all(map(math.isfinite, seconds)):
            raise DemoforgeError(f"{flag} {text!r} is not a list of seconds, such as 3.2,7.5.")
        times.setdefault(arm, []).extend(seconds)
    return times
