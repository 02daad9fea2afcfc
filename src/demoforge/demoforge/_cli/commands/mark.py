"""`demoforge dataset mark`."""

import math
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.commands.inspect import print_takes
from demoforge._cli.output import print_json, print_warnings

_Text = Annotated[str | None, typer.Option(metavar="TEXT", help="Replaces the takes' own.")]


def mark(
    dataset: options.DatasetArgument = "latest",
    take: options.TakeFilter = None,
    operator: options.OperatorFilter = None,
    instruction: options.InstructionFilter = None,
    since: options.Since = None,
    until: options.Until = None,
    verdict: options.VerdictFilter = None,
    where: options.WhereFilter = None,
    every: Annotated[bool, typer.Option("--all", help="Every take.")] = False,
    keep: Annotated[bool | None, typer.Option("--keep/--reject", help="The new verdict.")] = None,
    set_operator: _Text = None,
    set_instruction: _Text = None,
    set_notes: _Text = None,
    trim: Annotated[
        str | None,
        typer.Option(metavar="START:END", help="The seconds to keep: 1.5:9, or 2:, or :-0.5."),
    ] = None,
    shift: Annotated[
        list[str] | None,
        typer.Option(metavar="GROUP=SECONDS", help="Add seconds to a stream's times. Repeatable."),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Drop their earlier marks.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Undo the last mark, or the chosen takes' last.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Keep, reject, relabel, trim or shift takes. The recorded data is never touched."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import mark as workflow
    from demoforge_data.dataset.reader import DatasetReader

    selection = options.selection(take, operator, instruction, since, until, verdict, where)
    with running_workflow():
        result = workflow.mark(
            dataset,
            selection if every or selection != options.selection() else None,
            verdict=None if keep is None else "keep" if keep else "reject",
            operator=set_operator,
            instruction=set_instruction,
            notes=set_notes,
            trim=None if trim is None else _trim(trim),
            shifts_s=dict(map(_shift, shift or ())),
            clear=clear,
            undo=undo,
        )
    found, changed = DatasetReader(result.path), result.takes
    print_warnings(result.warnings)
    if json:
        takes = [{"name": n, "marks": found.annotation(n).marks().model_dump()} for n in changed]
        print_json({"path": found.path, "takes": takes, "warnings": result.warnings})
        return
    print_takes([found.summary(name) for name in changed])
    hint = " Take it back with --undo." if changed and not undo else ""
    print(f"{'Restored' if undo else 'Changed'} {len(changed)} take(s).{hint}")


def _trim(text: str) -> tuple[float | None, float | None]:
    start, colon, end = text.partition(":")
    if not colon:
        raise typer.BadParameter(f"{text!r} is not START:END, such as 1.5:9.", param_hint="--trim")
    first, last = (_seconds(part, "--trim") if part.strip() else None for part in (start, end))
    return first, last


def _shift(text: str) -> tuple[str, float]:
    group, equals, seconds = text.rpartition("=")
    if not equals:
        problem = f"{text!r} is not GROUP=SECONDS, such as tcp_pose=-0.41."
        raise typer.BadParameter(problem, param_hint="--shift")
    return group.strip(), _seconds(seconds, "--shift")


def _seconds(text: str, option: str) -> float:
    try:
        seconds = float(text.replace("\u2212", "-"))
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise typer.BadParameter(f"{text!r} is not a number of seconds.", param_hint=option)
    return seconds
