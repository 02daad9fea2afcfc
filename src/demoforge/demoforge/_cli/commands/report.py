"""`demoforge dataset report`."""

from pathlib import Path
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.commands.stats import name_unreadable
from demoforge._cli.output import print_json, print_warnings
from demoforge_core.text import plain


def report(
    dataset: options.DatasetArgument = "latest",
    out: Annotated[
        Path | None,
        options.path_option(
            metavar="PATH",
            help="A folder for all three, or one .html, .md or .json. By default, the dataset.",
        ),
    ] = None,
    take: options.TakeFilter = None,
    operator: options.OperatorFilter = None,
    instruction: options.InstructionFilter = None,
    since: options.Since = None,
    until: options.Until = None,
    verdict: options.VerdictFilter = None,
    where: options.WhereFilter = None,
    thresholds: options.ThresholdsOption = None,
    no_decode: options.NoDecode = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Write report.html, DATA_DICTIONARY.md and dataset_stats.json."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import report as workflow

    with running_workflow() as progress:
        result = workflow.report(
            dataset,
            selection=options.selection(take, operator, instruction, since, until, verdict, where),
            thresholds=thresholds,
            decode=not no_decode,
            out=out,
            force=force,
            progress=progress,
        )
    print_warnings(result.warnings)
    name_unreadable(result.unreadable)
    validation = result.validation
    counts = {
        "takes": result.takes,
        "unreadable": len(result.unreadable),
        "issues": len(validation.issues),
        "warnings": len(validation.warnings),
    }
    if json:
        verdicts = {"valid": validation.valid, "counts": counts}
        print_json({"path": result.dataset, **verdicts, "written": result.files})
    else:
        print(", ".join(f"{name}: {count}" for name, count in counts.items()))
        print("\n".join(f"Wrote {plain(path.absolute())}" for path in result.files))
    raise typer.Exit(not result.takes)
