"""Arguments and options that several commands share."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from demoforge._workflows import usage
from demoforge_core.config.installed_files import expand_home

if TYPE_CHECKING:
    from demoforge_data.dataset.selection import Selection

MAX_SEED = usage.MAX_SEED


def path_option(*names: str, metavar: str, help: str) -> Any:
    """Make an option for a path. It expands the `~` of `--out=~/data`, which a shell leaves."""
    return typer.Option(*names, metavar=metavar, help=help, parser=expand_home)


DatasetArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATASET", help="A path, 'latest', or a unique name or prefix under ./datasets."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Takes = Annotated[int, typer.Option(min=1, metavar="N", help="How many successful takes to keep.")]
Out = Annotated[
    Path | None,
    path_option(metavar="DIR", help="The new dataset. By default, a new folder under ./datasets."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace what is at --out, once the new one is whole.")
]


class RenderQuality(StrEnum):
    fast = "fast"
    high = "high"


NoVideo = Annotated[bool, typer.Option("--no-video", help="Store the signals only.")]
Robot = Annotated[
    str, typer.Option(metavar="R", help="A built-in robot or a path, in place of the usual one.")
]
Layout = Annotated[
    str, typer.Option(metavar="L", help="A layout of the task. By default, its first.")
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, max=1024, metavar="W", help="Processes. By default, up to one a core."),
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with what was begun at --out.")]
TaskOption = Annotated[
    str | None,
    typer.Option(
        "--task", metavar="T", help="A built-in task or a path. By default, the takes' own."
    ),
]
Algo = Annotated[
    str | None,
    typer.Option(
        metavar="A", help="mimicgen, dexmimicgen, skillgen or FILE.py:NAME. By default, the task's."
    ),
]
TaskArgument = Annotated[
    str, typer.Argument(metavar="TASK", help="A built-in task, such as stack, or a path.")
]
DescriptorOption = Annotated[
    Path | None,
    path_option("--descriptor", metavar="YAML", help="Subtasks to use in place of the task's."),
]
SourceMapOption = Annotated[
    Path | None,
    path_option("--source-map", metavar="YAML", help="The task's names for the takes' objects."),
]
ThresholdsOption = Annotated[
    Path | None, path_option("--thresholds", metavar="YAML", help="Limits for the checks.")
]

MappingOption = Annotated[
    Path | None,
    path_option(
        "--mapping", metavar="YAML", help="What the source's topics, columns and numbers mean."
    ),
]
Namespace = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which rig, by the namespace:= of its launch.")
]
Assets = Annotated[
    list[Path] | None,
    path_option(metavar="DIR", help="Also look here for meshes and textures. Repeatable."),
]
NoDecode = Annotated[
    bool, typer.Option("--no-decode", help="Do not look for black or frozen video.")
]
Limit = Annotated[
    int | None, typer.Option("--limit", "-n", min=1, metavar="N", help="Only the newest N.")
]


class _Verdict(StrEnum):
    keep = "keep"
    reject = "reject"


_DATE = ["%Y-%m-%d"]

TakeFilter = Annotated[
    list[str] | None,
    typer.Option(
        "--take", metavar="TAKE", help="Only this name, number or range (3-7). Repeatable."
    ),
]
OperatorFilter = Annotated[
    list[str] | None,
    typer.Option("--operator", metavar="NAME", help="Only this operator's takes. Repeatable."),
]
InstructionFilter = Annotated[
    list[str] | None,
    typer.Option("--instruction", metavar="TEXT", help="Only this instruction. Repeatable."),
]
Since = Annotated[
    datetime | None,
    typer.Option("--since", formats=_DATE, metavar="YYYY-MM-DD", help="Only from this day on."),
]
Until = Annotated[
    datetime | None,
    typer.Option("--until", formats=_DATE, metavar="YYYY-MM-DD", help="Only up to this day's end."),
]
VerdictFilter = Annotated[
    _Verdict | None, typer.Option("--verdict", help="Only takes with this verdict.")
]
WhereFilter = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="CONDITION",
        help="Only takes whose measure passes, such as 'regrasps == 0'. The measures are "
        "duration, idle_share, jerk, peak_force, regrasps and peer_distance. Repeatable.",
    ),
]


def selection(
    takes: TakeFilter = None,
    operators: OperatorFilter = None,
    instructions: InstructionFilter = None,
    since: Since = None,
    until: Until = None,
    verdict: VerdictFilter = None,
    where: WhereFilter = None,
) -> "Selection":
    from demoforge_data.dataset.selection import Selection

    return Selection(
        tuple(takes or ()),
        tuple(operators or ()),
        tuple(instructions or ()),
        since.date() if since else None,
        until.date() if until else None,
        verdict.value if verdict else None,
        tuple(where or ()),
    )
