"""`demoforge task draft`."""

from pathlib import Path
from typing import Annotated

from demoforge._cli.options import DatasetArgument, Force, Json, TakeFilter, path_option
from demoforge._cli.output import print_json, remark
from demoforge_core.text import plain


def draft(
    dataset: DatasetArgument = "latest",
    out: Annotated[
        Path | None,
        path_option(metavar="TASK.yaml", help="The new task. By default, named after the takes'."),
    ] = None,
    take: TakeFilter = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a task for the scene and robot of some simulated takes."""
    from demoforge._workflows.draft import draft_task

    result = draft_task(dataset, takes=take or (), out=out, force=force)
    for warning in result.warnings:
        remark(plain(f"Warning: {warning}"))
    if json:
        print_json(vars(result))
        return
    print(f"Drafted {plain(result.path)} from {len(result.takes)} take(s).")
    if result.files:
        print(f"Its models are in {plain(result.files)}. Move the two together.")
    if result.rule_proposed:
        print(f"Check its proposed success rule: {plain('; '.join(result.success))}.")
