"""`demoforge dataset annotate`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, print_table, print_warnings
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge._workflows.annotate import AnnotateResult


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
    out: Annotated[
        Path | None,
        options.path_option(metavar="FILE", help="Write the subtasks here, to edit as YAML."),
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Find each take's subtasks. A take that does not fit exits 1."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import annotate as workflow

    with running_workflow():
        result = workflow.annotate(
            dataset,
            takes=take or (),
            at=_times("--at", at),
            start_at=_times("--start-at", start_at),
            algo=algo,
            task=task,
            descriptor=descriptor,
            source_map=source_map,
            out=out,
            force=force,
        )
    print_warnings(result.warnings)
    if json:
        takes = [
            {"name": name, "subtasks": {arm: list(map(dict, each)) for arm, each in spans.items()}}
            for name, spans in result.subtasks.items()
        ]
        subtasks = result.task.model_dump(mode="json", include={"subtasks"}, exclude_defaults=True)
        divided = {"takes": takes, "unfit": result.unfit, "skipped": result.skipped}
        print_json({"path": result.path, "found": result.were_found} | subtasks | divided)
    else:
        _print_annotation(result)
        if out and result.subtasks:
            print(plain(f"The subtasks are in {out}. Edit it, and give it as --descriptor."))
    raise typer.Exit(bool(result.unfit) or not result.subtasks)


def _print_annotation(result: "AnnotateResult") -> None:
    task = result.task
    if result.were_found and task.subtasks:
        print(plain(f"{task.name} gives no subtasks. These were found in the takes:"))
        found = ((place, task.subtask(place)) for place in task.places())
        print_table(
            ("subtask", "what", "relative to", "ends at"),
            [
                (str(place), s.description, s.object_ref or "the world", s.subtask_term_signal)
                for place, s in found
            ],
        )
        print()
    rows = [
        (name, arm, ", ".join(f"{s.signal or 'end'} {s.start_s:.2f}-{s.end_s:.2f}" for s in each))
        for name, spans in result.subtasks.items()
        for arm, each in spans.items()
    ]
    if rows:
        print_table(("take", "arm", "subtasks, in seconds"), rows)
    for name, problem in result.unfit.items():
        print(plain(f"{name} does not fit: {problem}"))
    skipped = f", and skipped {len(result.skipped)} rejected or failed" if result.skipped else ""
    total = len(result.subtasks) + len(result.unfit) + len(result.skipped)
    print(f"Annotated {len(result.subtasks)} of {total} take(s){skipped}.")


def _times(flag: str, texts: Sequence[str] | None) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    for text in texts or ():
        arm, _, listed = text.rpartition("=")
        try:
            seconds = [float(part) for part in listed.split(",")]
        except ValueError:
            seconds = [math.nan]
        if not all(map(math.isfinite, seconds)):
            raise DemoforgeError(f"{flag} {text!r} is not a list of seconds, such as 3.2,7.5.")
        times.setdefault(arm, []).extend(seconds)
    return times
