"""Where datasets go by default, and how a command's DATASET argument finds one."""

import math
import os
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.user_settings import load_settings
from demoforge_core.errors import DemoforgeError, NotADatasetError
from demoforge_data.dataset.metadata import METADATA
from demoforge_data.dataset.reader import TAKES, DatasetReader
from demoforge_data.files.durable import writing_to
from demoforge_data.files.litter import is_litter
from demoforge_data.take.contents import VECTORS

_LATEST = ("latest", "last", "newest")
STILLS_FOLDERS = ("rgb", "depth", "segmentation", "bounding_boxes")
"""Any one of these makes a folder a tree of synthetic images."""


def datasets_folder() -> Path:
    return load_settings().paths.datasets


def new_path(name: str, base: Path | None = None) -> Path:
    """Name a dataset folder that does not exist yet, after `name` and the time."""
    path = first = (base or datasets_folder()) / f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    number = 1
    while os.path.lexists(path):
        number += 1
        path = first.with_name(f"{first.name}-{number}")
    return path


def create_new_folder(name: str, base: Path | None = None) -> Path:
    """Create the folder that `new_path` names. Two processes never get the same one."""
    while True:
        path = new_path(name, base)
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                path.mkdir()
                return path


def list_datasets(base: Path | None = None) -> list[DatasetReader]:
    """List the datasets, newest first. Those whose metadata cannot be read come last."""
    files = (base or datasets_folder()).glob(f"[!.]*/{METADATA}")
    datasets = [DatasetReader(file.parent) for file in files if not is_litter(file.parent.name)]
    return sorted(datasets, key=lambda d: (_created_s(d), d.path.name), reverse=True)


def find_dataset(query: str, base: Path | None = None, *, images: bool = False) -> DatasetReader:
    """Find a dataset by its path, `latest`, or a unique name or prefix under `base`.

    `latest` passes over the stills that `dataset render` made, unless the caller can use `images`.
    """
    if path := _existing(query):
        if path.name == VECTORS:
            return DatasetReader(path.parent)
        if not path.is_dir() or _is_foreign(DatasetReader(path)):
            raise NotADatasetError(path)
        return DatasetReader(path)
    base = base or datasets_folder()
    datasets = list_datasets(base)
    if query in _LATEST:
        matches = datasets[:1] if images else _latest_of_takes(datasets)
    else:
        exact = [d for d in datasets if d.path.name == query]
        matches = exact or [d for d in datasets if query and d.path.name.startswith(query)]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(dataset.path.name for dataset in (matches or datasets)[:10])
    hint = (
        f"{'It could be' if matches else 'There are'}: {names}." if names else f"{base}/ has none."
    )
    raise DemoforgeError(f"No dataset matching '{query}'. {hint}")


def _is_foreign(dataset: DatasetReader) -> bool:
    """Whether a folder holds something, but no takes, bags or stills, nor was made for them."""
    if dataset.take_names() or (dataset.has_metadata() and _kind(dataset) != "download"):
        return False
    names = {e.name for e in dataset.path.glob("[!.]*") if not is_litter(e.name)} - {METADATA}
    return bool(names) and names.isdisjoint((TAKES, "bags", *STILLS_FOLDERS))


def _kind(dataset: DatasetReader) -> str:
    try:
        return dataset.metadata().kind
    except DemoforgeError:
        return ""


def _latest_of_takes(datasets: list[DatasetReader]) -> list[DatasetReader]:
    """Find the newest that is not stills, even if empty: an older one must not stand for it."""
    of_takes = (dataset for dataset in datasets if _kind(dataset) != "synthetic")
    return list(islice(of_takes, 1)) or datasets[:1]


def _existing(query: str) -> Path | None:
    path = expand_home(query)
    # pathlib raises for a name that is too long.
    return path if query and os.path.exists(path) else None  # noqa: PTH110


def _created_s(dataset: DatasetReader) -> float:
    try:
        return dataset.metadata().created.timestamp()
    except DemoforgeError:
        return -math.inf


def find_take(query: str, base: Path | None = None) -> Path:
    """Find a take by its folder, `latest`, or a unique name or prefix in the latest dataset."""
    if path := _existing(query):
        return path if path.is_dir() else path.parent
    latest = _latest_of_takes(list_datasets(base))
    takes = [dataset.take_folder(name) for dataset in latest for name in dataset.take_names()]
    matches = takes[-1:] if query in _LATEST else [t for t in takes if t.name.startswith(query)]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(take.name for take in (matches or takes)[:10])
    hint = f"The latest dataset has: {names}." if names else "Give the path of a take's folder."
    raise DemoforgeError(f"No take matching '{query}'. {hint}")
