"""`demoforge dataset list`."""

from typing import TYPE_CHECKING, Any

from demoforge._cli.options import Json, Limit
from demoforge._cli.output import print_json, print_table
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge_data.dataset.reader import DatasetReader

_LISTED = ("name", "created", "kind", "status", "task", "takes")


def list_(limit: Limit = None, json: Json = False) -> None:
    """List the datasets under ./datasets, newest first."""
    from demoforge_data.dataset.catalog import datasets_folder, list_datasets

    entries = [_entry(dataset) for dataset in list_datasets()[:limit]]
    if json:
        print_json(entries)
    elif entries:
        header = (*_LISTED, "source") if any("source" in entry for entry in entries) else _LISTED
        rows = (entry | entry.get("counts", {}) for entry in entries)
        print_table(header, ([row.get(key, "") for key in header] for row in rows))
    else:
        print(f"No datasets in {plain(datasets_folder())}/. Make one with: demoforge demo")


def _entry(dataset: "DatasetReader") -> dict[str, Any]:
    """Describe a dataset for the list, under its folder's name, which is what DATASET matches."""
    entry = {"name": dataset.path.name, "path": dataset.path}
    try:
        metadata = dataset.metadata()
    except DemoforgeError as error:
        return entry | {"status": "unreadable", "error": str(error)}
    described = metadata.model_dump(mode="json", include={*_LISTED, "source"} - {"name", "takes"})
    return entry | described | {"counts": {"takes": len(dataset.take_names())}}
