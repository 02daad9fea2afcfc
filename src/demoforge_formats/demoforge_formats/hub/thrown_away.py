"""Finds the files of a dataset that hold something which its operator threw away."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import take_index
from demoforge_data.dataset.attempts import FAILED
from demoforge_data.dataset.camera_drift import OVERLAYS
from demoforge_data.dataset.metadata import METADATA
from demoforge_data.dataset.reader import TAKES, DatasetReader
from demoforge_data.stats.destination import REPORT_FILES, ReportFileKind
from demoforge_formats.hub.trimmed_take import write_trimmed
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_record.bags.listing import is_bag
from demoforge_record.take_builder.rig_bag import RigBag, rig_namespaces

_TAKE_NAME = re.compile(rb"take_[0-9]+_[0-9]{8}_[0-9]{6}")


@dataclass(frozen=True)
class Included:
    """What is to be sent although the operator threw it away."""

    rejected: bool = False
    """Rejected takes, with their bags."""
    discarded: bool = False
    """Trimmed-off parts, and the bags and reports of anything that is no longer a take."""


@dataclass
class KeptFiles:
    """The files to send, by their relative paths. Some are edited copies."""

    files: dict[str, Path]
    withheld: dict[str, str] = field(default_factory=dict)
    """What each of the others is, such as "a rejected take"."""
    trimmed: list[str] = field(default_factory=list)
    """The takes that go without their trimmed-off parts."""


def kept_files(
    dataset: DatasetReader, files: Mapping[str, Path], scratch: Path, included: Included
) -> KeptFiles:
    """Choose among a dataset's files. Edited copies are written in `scratch`."""
    judge, kept = _FileJudge(dataset, included), KeptFiles({})
    failures = {}
    for name, path in files.items():
        if name.startswith(f"{FAILED}/") and f"{FAILED}/{METADATA}" in files:
            failures[name.removeprefix(f"{FAILED}/")] = path
        elif reason := judge.reason_to_withhold(name, path):
            kept.withheld[name] = reason
        else:
            kept.files[name] = path

    copy = DatasetReader(scratch)
    scratch.mkdir()
    for take in judge.trimmed:
        write_trimmed(dataset, take, copy)
        for name in [name for name in kept.files if name.startswith(f"{TAKES}/{take}/")]:
            kept.withheld[name] = "other files in a trimmed take"
            del kept.files[name]
        kept.trimmed.append(take)
    if judge.unsent:
        metadata = dataset.metadata()
        listed = tuple(take for take in metadata.takes if take.name not in judge.unsent)
        metadata.model_copy(update={"takes": listed}).write(scratch)
    for path in filter(Path.is_file, scratch.rglob("*")):
        name = path.relative_to(scratch).as_posix()
        kept.files[name] = path
        kept.withheld.pop(name, None)

    if failures:
        inner = kept_files(
            DatasetReader(dataset.path / FAILED), failures, scratch / FAILED, included
        )
        kept.files |= {f"{FAILED}/{name}": path for name, path in inner.files.items()}
        kept.withheld |= {f"{FAILED}/{name}": why for name, why in inner.withheld.items()}
        kept.trimmed += [f"{FAILED}/{take}" for take in inner.trimmed]
    return kept


class _FileJudge:
    def __init__(self, dataset: DatasetReader, included: Included) -> None:
        self._dataset, self._included = dataset, included
        takes = dataset.take_names()
        # The recorder leaves a note of a rejection, for the dataset's owner to apply.
        noted = {note.stem for note in BagFolders(dataset.path).rejections()}
        self._rejected = {
            take
            for take in ([] if included.rejected else takes)
            if take in noted or dataset.meta(take).verdict == "reject"
        }
        self._sent = set(takes) - self._rejected
        self.trimmed: list[str] = []
        self.unsent = set(self._rejected)
        """The rejected takes, and those whose folders someone has removed."""
        if not included.discarded:
            self.trimmed = [take for take in takes if take in self._sent and self._is_cut(take)]
            self.unsent |= {take.name for take in dataset.metadata().takes} - set(takes)
        self._bag_reasons: dict[Path, str] = {}

    def reason_to_withhold(self, name: str, path: Path) -> str:
        """Say what a file is if it must stay, and otherwise nothing."""
        match name.split("/"):
            case ["takes", take, _, *_]:
                return "a rejected take" if take in self._rejected else ""
            case ["annotations", file]:
                return self._of_take(Path(file).stem, "the marks")
            case ["bags", file] if file.endswith(".rejected"):
                return self._of_take(Path(file).stem, "the marks")
            case ["bags", "discarded", *_]:
                return "" if self._included.discarded else "a discarded take"
            case ["bags", "open" | "damaged", *_]:
                return "" if self._included.discarded else "an unfinished or damaged bag"
            case ["bags", bag, _, *_] if take_index(bag):
                return self._of_own_bag(bag)
            case [folder, *_] if folder == OVERLAYS:
                return (
                    "an overlay that may show what was thrown away"
                    if self._lacks_something()
                    else ""
                )
        if is_bag(path):
            return self._of_shared_bag(path)
        if path.name == "metadata.yaml":
            files = (file for file in sorted(path.parent.iterdir()) if file.is_file())
            return next(filter(None, map(self._of_shared_bag, filter(is_bag, files))), "")
        if any(ReportFileKind(report).recognises(path) for report in REPORT_FILES):
            return self._of_report(path)
        return ""

    def _is_cut(self, take: str) -> bool:
        marks = self._dataset.annotation(take)
        return bool(marks.start_s) or marks.end_s is not None

    def _lacks_something(self) -> bool:
        return bool(self.unsent or self.trimmed)

    def _of_take(self, take: str, what: str) -> str:
        if take in self._rejected:
            return "a rejected take"
        return "" if take in self._sent or self._included.discarded else f"{what} of no take"

    def _of_own_bag(self, bag: str) -> str:
        # A take's folder may have been given a tag since.
        same = (take for take in self._sent | self._rejected if take_index(take) == take_index(bag))
        take = bag if bag in self._sent | self._rejected else min(same, default=bag)
        return "the bag of a trimmed take" if take in self.trimmed else self._of_take(take, "a bag")

    def _of_shared_bag(self, file: Path) -> str:
        """Judge a file of a bag that may hold many takes, such as a whole session's."""
        bag = file.parent if (file.parent / "metadata.yaml").exists() else file
        if file.parent.parent == self._dataset.path / "bags":
            bag = file.parent
        if bag not in self._bag_reasons:
            self._bag_reasons[bag] = self._read_shared_bag(bag)
        return self._bag_reasons[bag]

    def _read_shared_bag(self, path: Path) -> str:
        reason = "a bag that also holds what was thrown away"
        if self._lacks_something():
            return reason
        if self._included.discarded and self._included.rejected:
            return ""
        try:
            bag = Bag(path)
            rigs = [RigBag(bag, namespace).announced for namespace in rig_namespaces(bag)]
        except DemoforgeError:
            return "" if self._included.discarded else "a bag that cannot be read"
        for name, take in (each for rig in rigs for each in rig.items()):
            if name in self._sent:
                continue
            if take.end and take.end.verdict == "reject" and not take.discarded:
                if not self._included.rejected:
                    return reason
            # Where no take has been built yet, the bag is all that there is of the kept ones.
            elif (take.discarded or self._sent) and not self._included.discarded:
                return reason
        return ""

    def _of_report(self, path: Path) -> str:
        """Judge a report or statistics, which may be older than a trim or a removal."""
        named = {name.decode() for name in _TAKE_NAME.findall(path.read_bytes())}
        sent = {match[0].decode() for t in self._sent if (match := _TAKE_NAME.match(t.encode()))}
        # A generated dataset's report names its source takes, which are elsewhere.
        is_stale = bool(named - sent) and self._dataset.metadata().kind != "generated"
        if self._lacks_something() or (is_stale and not self._included.discarded):
            return "a report that shows what was thrown away"
        return ""
