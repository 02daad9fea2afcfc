"""`demoforge dataset list` and `inspect`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import filesize

from demoforge_cli.options import DatasetArgument, Json
from demoforge_cli.output import plain, print_json, print_table
from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_data.dataset import Dataset
    from demoforge_data.metadata import TakeSummary

_LISTED = ("name", "created", "kind", "status", "task", "takes")


def list_(
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, metavar="N", help="Only the newest N.")
    ] = None,
    json: Json = False,
) -> None:
    """List the datasets under ./datasets, newest first."""
    from demoforge_data.catalog import BASE, list_datasets

    entries = [_entry(dataset) for dataset in list_datasets()[:limit]]
    if json:
        print_json(entries)
    elif entries:
        print_table(_LISTED, ([entry.get(key, "") for key in _LISTED] for entry in entries))
    else:
        print(f"No datasets in {BASE}/. Make one with: demoforge demo")


def inspect(dataset: DatasetArgument = "latest", json: Json = False) -> None:
    """Show a dataset's metadata, its takes and what it has on disk."""
    from demoforge_data.catalog import find_dataset
    from demoforge_record.bags.folders import BagFolders

    found = find_dataset(dataset)
    metadata, bags = found.metadata(), BagFolders(found.path)
    takes = [found.summary(name) for name in found.take_names()]
    sizes = [path.stat().st_size for path in found.path.rglob("*") if path.is_file()]
    counts = {
        "takes": len(takes),
        "kept": sum(take.verdict == "keep" for take in takes),
        "successful": sum(bool(take.success) for take in takes),
        "bags": len(bags.finished()),
        "open_bags": len(bags.open()),
        "discarded_bags": len(bags.discarded()),
    }
    document = metadata.model_copy(update={"takes": tuple(takes)}).model_dump(mode="json")
    duration_s = sum(take.duration_s for take in takes)
    if json:
        totals = {
            "counts": counts,
            "duration_s": duration_s,
            "files": len(sizes),
            "bytes": sum(sizes),
        }
        print_json({"path": found.path} | document | totals)
        return
    print(f"Dataset {plain(found.path.absolute())}")
    lines = {key: document[key] for key in _LISTED[:-1]} | metadata.provenance
    lines["holds"] = ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in counts.items() if n)
    lines["duration"] = f"{duration_s:.1f} s"
    lines["size"] = f"{filesize.decimal(sum(sizes))} in {len(sizes)} files"
    print("\n".join(f"  {plain(key)}: {plain(value or 0)}" for key, value in lines.items()))
    print_takes(takes)


def print_takes(takes: Sequence["TakeSummary"]) -> None:
    header = ("take", "seconds", "source", "verdict", "success", "operator", "problems")
    if takes:
        print_table(header, map(_row, takes))


def _row(take: "TakeSummary") -> tuple[str, ...]:
    success = {True: "yes", False: "no", None: ""}[take.success]
    seconds, problems = f"{take.duration_s:.1f}", "; ".join(take.problems)
    return take.name, seconds, take.source, take.verdict, success, take.operator, problems


def _entry(dataset: "Dataset") -> dict[str, Any]:
    """Its name is its folder's, which is the one that DATASET matches."""
    entry = {"name": dataset.path.name, "path": dataset.path}
    try:
        metadata = dataset.metadata()
    except DemoforgeError as error:
        return entry | {"status": "unreadable", "error": str(error)}
    described = metadata.model_dump(mode="json", include=set(_LISTED) - {"name", "takes"})
    return entry | described | {"takes": len(dataset.take_names())}
