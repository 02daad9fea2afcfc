"""`demoforge dataset merge`."""

from typing import Annotated

import typer

from demoforge._cli.options import Force, Json, Out
from demoforge._cli.output import plain, print_json, progress_bar, remark
from demoforge_core.errors import DemoforgeError


def merge(
    datasets: Annotated[list[str], typer.Argument(metavar="DATASET", help="Two or more.")],
    out: Out = None,
    force: Force = False,
    allow_differences: Annotated[
        bool, typer.Option("--allow-differences", help="Join other tasks, robots or cameras too.")
    ] = False,
    json: Json = False,
) -> None:
    """Copy datasets into a new one, or say what differs between them."""
    from demoforge_data.dataset import merge as merging
    from demoforge_data.dataset.catalog import find_dataset, new_path, refuse_inside
    from demoforge_data.dataset.owner import clear_destination, refuse_overlap

    if len(datasets) < 2:
        raise typer.BadParameter("name at least two datasets.")
    found = [find_dataset(query) for query in datasets]
    folders = [each.take_folder(name).resolve() for each in found for name in each.take_names()]
    if len(set(folders)) < len(folders):
        raise DemoforgeError("one dataset is named twice. Name each once.")
    out = out or new_path("merged")
    refuse_overlap(out, *(each.path for each in found))
    refuse_inside(out, *found)
    differences = merging.differences(found)
    if differences and not allow_differences:
        if json:
            print_json({"path": None, "differences": differences})
        lines = "".join(f"\n  {plain(line)}" for line in differences)
        raise DemoforgeError(f"they differ, and --allow-differences was not given:{lines}")

    clear_destination(out, force)
    with progress_bar() as bar:
        line = bar.add_task("merge", total=len(folders))
        merged = merging.merge(found, out, lambda: bar.advance(line))
    for origin, problem in merged.unreadable.items():
        remark(plain(f"Left out {origin}: {problem}"))
    if json:
        takes = [{"name": name, "merged_from": origin} for name, origin in merged.takes.items()]
        problems = {"unreadable": merged.unreadable, "differences": differences}
        print_json({"path": out, "takes": takes} | problems)
    else:
        print(f"{len(merged.takes)} take(s) of {len(found)} datasets are in {plain(out)}")
    raise typer.Exit(bool(merged.unreadable))
