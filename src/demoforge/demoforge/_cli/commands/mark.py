"""`demoforge dataset mark`."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.commands.survey import print_takes
from demoforge._cli.output import print_json
from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_data.dataset.marks import Trim

_Text = Annotated[str | None, typer.Option(metavar="TEXT", help="Replaces the takes' own.")]


def mark(
    dataset: options.DatasetArgument = "latest",
    take: options.TakeFilter = None,
    operator: options.OperatorFilter = None,
    instruction: options.InstructionFilter = None,
    since: options.Since = None,
    until: options.Until = None,
    verdict: options.VerdictFilter = None,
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
    from demoforge_data.dataset import marks as marking
    from demoforge_data.dataset.catalog import find_dataset

    change = marking.Change(
        verdict=None if keep is None else "keep" if keep else "reject",
        operator=set_operator,
        instruction=set_instruction,
        notes=set_notes,
        trim=None if trim is None else _trim(trim),
        shifts_s=dict(map(_shift, shift or ())),
        clear=clear,
    )
    if undo == (change != marking.Change()):
        raise typer.BadParameter("give either --undo or a change, such as --reject or --trim.")
    found = find_dataset(dataset)
    selection = options.selection(take, operator, instruction, since, until, verdict)
    chosen = every or selection != options.selection() or found.whole() is not found
    if not (chosen or undo):
        raise typer.BadParameter("choose takes with --take or another filter, or give --all.")
    if not (names := selection.names(found)):
        raise DemoforgeError(f"no take of {found.path} passes those filters. Nothing was marked.")
    if undo:
        changed = marking.undo(found, names if chosen else None)
    else:
        changed = marking.mark(found, names, change)

    if json:
        takes = [{"name": n, "marks": found.annotation(n).marks().model_dump()} for n in changed]
        print_json({"path": found.path, "takes": takes})
        return
    print_takes([found.summary(name) for name in changed])
    hint = " Take it back with --undo." if changed and not undo else ""
    print(f"{'Restored' if undo else 'Changed'} {len(changed)} take(s).{hint}")


def _trim(text: str) -> "Trim":
    from demoforge_data.dataset.marks import Trim

    start, colon, end = text.partition(":")
    if not colon:
        raise typer.BadParameter(f"{text!r} is not START:END, such as 1.5:9.", param_hint="--trim")
    return Trim(*(_seconds(part, "--trim") if part.strip() else None for part in (start, end)))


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
