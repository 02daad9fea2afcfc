"""`demoforge dataset stats`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import plain, print_table, progress_bar, remark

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
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Measure rates, lags, value ranges, videos and takes. With a filter, only --out is written."""
    from demoforge_data.dataset.catalog import find_dataset
    from demoforge_data.stats import destination, measure
    from demoforge_data.stats.measuring import is_whole

    found = find_dataset(dataset)
    selection = options.selection(take, operator, instruction, since, until, verdict)
    whole = is_whole(found, selection)
    if out:
        out = destination.claim_out(found, destination.STATS, out, whole, force)
    elif whole:
        out = destination.claim_own(found, destination.STATS)
    measured = measure(found, selection, progress=measuring)
    if out:
        destination.write_text(out, measured.json_pieces())
    if json:
        sys.stdout.writelines(measured.json_pieces())
    else:
        _print_summary(measured)
    name_unreadable(measured)
    remark(f"Wrote {plain(out)}" if out else "These are only some takes, so no file was written.")
    raise typer.Exit(not measured.takes)


def measuring(names: Iterable[str]) -> Iterator[str]:
    with progress_bar() as bar:
        yield from bar.track(names, description="measuring")


def name_unreadable(measured: "DatasetStats") -> None:
    for name, why in measured.unreadable.items():
        remark(plain(f"Left out {name}, which cannot be read: {why}"))


def _print_summary(measured: "DatasetStats") -> None:
    from demoforge_data.report import tables, wording

    print(plain(f"{measured.dataset}: {wording.scope(measured)}"))
    for fact in tables.headline(measured):
        print(plain(f"  {fact.label}: {fact.value}" + (f" ({fact.note})" if fact.note else "")))
    shown = [tables.rates(measured), tables.lags(measured), tables.cameras(measured)]
    if len(measured.takes) <= _MAX_LISTED:
        shown.append(tables.takes(measured))
    for table in shown:
        if table.rows:
            print()
            print_table(table.header, table.rows)
    print(f"\n{measured.timestamp_lag.note}")
