"""Joins datasets of one task and one rig into a new one."""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import take_index
from demoforge_core.text import plain
from demoforge_data.dataset.credits import keep_credits
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.metadata import IN_PROGRESS
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.session import refuse_bare_session
from demoforge_data.dataset.soundness import duplicate_takes
from demoforge_data.dataset.synthetic_images import refuse_images
from demoforge_data.dataset.unknown_units import require_known_takes
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import DiskFullError, staged
from demoforge_data.files.litter import is_litter
from demoforge_data.take.contents import VECTORS
from demoforge_data.take.units.unknown import UnknownUnitsError
from demoforge_data.take.vectors import StoredTake
from demoforge_data.take.vectors.layout import ARM_GROUPS, arm_folder
from demoforge_data.take.vectors.writer import restate
from demoforge_data.video.h264 import probe


@dataclass(frozen=True)
class MergedTakes:
    takes: dict[str, str] = field(default_factory=dict)
    """Where each new take came from."""
    unreadable: dict[str, str] = field(default_factory=dict)
    duplicates: dict[str, str] = field(default_factory=dict)
    """For each take that repeats another, that other."""


def refuse_unmergeable(datasets: Sequence[DatasetReader]) -> None:
    """Refuse what no flag lets through: numbers that may be in other units or frames."""
    for dataset in datasets:
        refuse_images(dataset)
        refuse_bare_session(dataset)
        require_known_takes(dataset, dataset.take_names(), "merged")
    meanings = {dataset.path: _meanings_of_actions(dataset) for dataset in datasets}
    stated = {frozenset(each) for each in meanings.values()}
    if len(stated) > 1 or any("" in each for each in stated):
        shown = "; ".join(
            f"{path}: {' or '.join(sorted(text or 'not stated' for text in each)) or 'ours'}"
            for path, each in meanings.items()
        )
        raise UnknownUnitsError(
            f"these cannot be merged, since their actions may differ in meaning ({plain(shown)}). "
            "If they are alike, give each the same arms.ARM.action.meaning, with "
            "`dataset import DATASET --mapping FILE`."
        )


def _meanings_of_actions(dataset: DatasetReader) -> set[str]:
    """List what is said of the recorded actions that only another tool's controller understands."""
    meanings = set()
    for name in dataset.take_names():
        with suppress(DemoforgeError):
            record = dataset.recorded_meta(name).source_record
            parts = record.action.arms.values() if record and record.action else ()
            meanings |= {part.meaning for part in parts if part.kind == "other"}
    return meanings


def differences(datasets: Sequence[DatasetReader]) -> list[str]:
    """List what would keep a trainer from treating their takes alike, a line for each."""
    found: dict[str, list[set[str]]] = defaultdict(lambda: [set() for _ in datasets])
    for number, dataset in enumerate(datasets):
        for aspect, value in _aspects(dataset):
            found[aspect][number].add(value)
    lines = []
    for aspect, values in found.items():
        stated = [(dataset, each) for dataset, each in zip(datasets, values, strict=True) if each]
        if any(each != stated[0][1] for _, each in stated):
            shown = (f"{' or '.join(sorted(each))} in {dataset.path}" for dataset, each in stated)
            lines.append(f"{aspect}: {'; '.join(shown)}")
    return lines


def merge(
    datasets: Sequence[DatasetReader],
    output: DatasetOutput,
    advance: Callable[[], None] = lambda: None,
) -> MergedTakes:
    """Copy the takes in order, numbering them on, with their annotations, assets and bags."""
    merged, sources = MergedTakes(), ", ".join(dataset.path.resolve().name for dataset in datasets)
    task = next(filter(None, (dataset.metadata().task for dataset in datasets)), "")
    origins = {
        dataset.take_folder(name): f"{dataset.path.resolve().name}/{name}"
        for dataset in datasets
        for name in dataset.take_names()
    }
    repeats = duplicate_takes(datasets)
    with output.owned(task, "merged", provenance={"sources": sources}) as owner:
        for dataset in datasets:
            keep_credits(dataset.path, owner.dataset.path)
            for name in dataset.take_names():
                folder = dataset.take_folder(name)
                if folder in repeats:
                    merged.duplicates[origins[folder]] = origins[repeats[folder]]
                else:
                    _add_take(dataset, name, owner, origins[folder], merged)
                advance()
        output.refuse_partial_replacement(merged.unreadable)
    return merged


def _add_take(
    source: DatasetReader, name: str, owner: DatasetOwner, origin: str, merged: MergedTakes
) -> None:
    index = max(owner.next_index(), take_index(name))
    new_name = f"take_{index:02d}_{re.sub(r'^take_[0-9]+_', '', name)}"
    try:
        _copy_take(source, name, owner.dataset, new_name, origin)
    except DiskFullError:
        raise
    except DemoforgeError as error:
        merged.unreadable[origin] = str(error)
    else:
        owner.note_in_bulk(owner.dataset.summary(new_name))
        merged.takes[new_name] = origin


def _aspects(dataset: DatasetReader) -> Iterator[tuple[str, str]]:
    metadata = dataset.metadata()
    if metadata.status in IN_PROGRESS:
        raise DemoforgeError(f"{dataset.path} is still {metadata.status}. Let that end first.")
    if metadata.task:
        yield "task", metadata.task
    for name in dataset.take_names():
        try:
            yield from _take_aspects(dataset, name)
        except DemoforgeError:
            continue  # `merge` names it.


def _take_aspects(dataset: DatasetReader, name: str) -> Iterator[tuple[str, str]]:
    stored = dataset.stored(name).even()
    meta, cameras = stored.meta, sorted(stored.cameras())
    yield from ((key, text) for key in ("robot", "gripper_mode") if (text := getattr(meta, key)))
    yield "joints", ", ".join(f"{arm} ({' '.join(a.joint_names)})" for arm, a in meta.arms.items())
    frames = sorted({arm.tool_frame for name, arm in meta.arms.items() if _has_tcp(stored, name)})
    yield from (("frame of the tool's poses", frame) for frame in frames)
    yield "cameras", ", ".join(cameras) or "none"
    for camera in cameras:
        yield f"size of {camera}", str(probe(dataset.video(name, camera)).size)


def _has_tcp(stored: StoredTake, arm: str) -> bool:
    return arm_folder(arm, len(stored.meta.arms)) + ARM_GROUPS["tcp"].name in stored.tables


def _copy_take(
    source: DatasetReader, name: str, target: DatasetReader, new_name: str, origin: str
) -> None:
    stored, annotation = source.stored(name), source.annotation(name)
    if stored.scene and not stored.foreign:
        for file, asset in stored.scene.assets.items():
            if not (target.assets.folder / asset.sha256).exists():
                target.assets.add([source.assets.read(file, asset)])
    with staged(target.take_folder(new_name)) as partial:
        _copy_folder(source.path, source.take_folder(name), partial)
        if not stored.foreign:
            number = take_index(new_name)
            restate(partial / VECTORS, take_name=new_name, take_index=number, merged_from=origin)
        if (bag := confined(source.path, "bags", name)).is_dir():
            with staged(target.path / "bags" / new_name) as partial_bag:
                _copy_folder(source.path, bag, partial_bag)
        if source.annotation_file(name).exists():
            # Each dataset numbers its own changes, so a bare undo cannot reach back past a merge.
            fresh = annotation.model_copy(update={"change": 0})
            fresh.write(target.annotation_file(new_name))


def _copy_folder(root: Path, folder: Path, destination: Path) -> None:
    destination.mkdir()
    for path in sorted(folder.rglob("*")):
        if is_litter(path.relative_to(folder)):
            continue
        copy = destination / path.relative_to(folder)
        if confined(root, path.relative_to(root)).is_dir():
            copy.mkdir()
        else:
            shutil.copyfile(path, copy)
