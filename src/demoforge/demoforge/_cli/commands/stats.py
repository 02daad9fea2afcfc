"""`demoforge dataset stats`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_table, print_warnings, remark
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge_data.stats import DatasetStats

_MAX_LISTED = 30


def stats(
    dataset: options.DatasetArgument = "latest",
    out: Annotated[
        Path | None,
        options.path_option(metavar="FILE", help="By default, dataset_stats.json in the dataset."),
    ] = None,
    take: options.TakeFilter = None,
    operator: options.OperatorFilter = None,
    instruction: options.InstructionFilter = None,
    since: options.Since = None,
    until: options.Until = None,
    verdict: options.VerdictFilter = None,
    where: options.WhereFilter = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Measure rates, lags, value ranges, videos and takes. With a filter, only --out is written."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows.stats import write_stats

    selection = options.selection(take, operator, instruction, since, until, verdict, where)
    with running_workflow() as progress:
        measured, written = write_stats(dataset, selection, out, force, progress)
    if json:
        sys.stdout.writelines(measured.json_pieces())
    else:
        _print_summary(measured)
    print_warnings(measured.scope.warnings)
    name_unreadable(measured.unreadable)
    if written:
        remark(f"Wrote {plain(written)}")
    else:
        remark("These are only some takes, so no file was written.")
    raise typer.Exit(not measured.takes)


def name_unreadable(reasons: dict[str, str]) -> None:
    for name, why in reasons.items():
        remark(plain(f"Left out {name}, which cannot be read: {why}"))


def _print_summary(measured: "DatasetStats") -> None:
    from demoforge_data.report import tables, wording

    print(plain(f"{measured.dataset}: {wording.scope(measured)}"))
    for fact in tables.headline(measured):
        print(plain(f"  {fact.label}: {fact.value}" + (f" ({fact.note})" if fact.note else "")))
    if (made := measured.generation) and made.sources:
        print(
            f"  Generation: {made.successes} of {made.attempts} attempts succeeded "
            f"({made.success_rate:.1%}), and {made.first_try_rate:.1%} at the first try"
        )
    shown = [tables.rates(measured), tables.lags(measured), tables.cameras(measured)]
    shown.append(tables.measures(measured))
    if len(measured.takes) <= _MAX_LISTED:
        shown += [tables.takes(measured), tables.take_measures(measured)]
    for table in shown:
        if table.rows:
            print()
            print_table(table.header, table.rows)
    print(f"\n{measured.timestamp_lag.note}")
