"""Checks of a dataset's own files: its metadata and its assets."""

from collections.abc import Iterator

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import Asset
from demoforge_data.checks.findings import CheckedTake, Issue
from demoforge_data.dataset.metadata import IN_PROGRESS, METADATA
from demoforge_data.dataset.reader import DatasetReader


def metadata(dataset: DatasetReader, ours: bool) -> Iterator[Issue]:
    """Compare the metadata with the takes. Only takes of `ours` need there to be any."""
    for name in dataset.strays():
        yield Issue("this file is not a take", f"takes/{name}", check="stray_files")
    names = set(dataset.take_names())
    if not dataset.has_metadata() and names:
        if ours:
            yield Issue("the file is missing.", METADATA, check="metadata")
        return
    try:
        stated = dataset.metadata()
    except DemoforgeError as error:
        yield Issue(str(error), check="metadata")
        return
    listed = {take.name: take for take in stated.takes}
    for name in sorted(set(listed) - names):
        message = f"{METADATA} lists it, but it is not in takes/"
        yield Issue(message, take=name, check="metadata", warning=listed[name].verdict != "keep")
    # An owner lists a take a moment after it appears.
    for name in () if stated.status in IN_PROGRESS else sorted(names - set(listed)):
        yield Issue(
            f"it is in takes/, but {METADATA} does not list it", take=name, check="metadata"
        )
    if stated.status != "complete":
        yield Issue(f"its status is {stated.status}", METADATA, check="metadata", warning=True)
    if not names:
        yield Issue("the dataset has no takes", check="metadata")


class AssetAudit:
    """Finds the bad assets of each take, and reads an asset only once."""

    def __init__(self, dataset: DatasetReader) -> None:
        self._store = dataset.assets
        self._faults: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._faults)

    def check(self, checked: CheckedTake) -> Iterator[Issue]:
        scene = checked.recorded.scene
        # Another recorder keeps none beside its takes.
        if not scene or checked.recorded.foreign:
            return
        for name, asset in scene.assets.items():
            if fault := self._fault(name, asset):
                # Importing takes without their meshes is allowed.
                absent = not (self._store.folder / asset.sha256).exists()
                allowed = absent and bool(checked.take.meta.imported_from)
                yield Issue(fault, "assets", check="assets", warning=allowed)

    def _fault(self, name: str, asset: Asset) -> str:
        if asset.sha256 not in self._faults:
            try:
                self._store.read(name, asset)
                self._faults[asset.sha256] = ""
            except DemoforgeError as error:
                self._faults[asset.sha256] = str(error)
        return self._faults[asset.sha256]
