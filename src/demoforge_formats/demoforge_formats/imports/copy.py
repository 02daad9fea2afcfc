"""Copies a source's demonstrations into a new dataset."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain
from demoforge_data.dataset.credits import keep_credits
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.durable import DiskFullError
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import Take
from demoforge_data.take.units.mapping import MappingError
from demoforge_data.take.units.survey import UnitsSurvey
from demoforge_data.take.writer import WriteVideos, save_take

_MAX_REASONS = 5
# The reference rig lets its operator add a tag.
_OUR_NAME = re.compile(r"take_[0-9]{1,9}_[0-9]{8}_[0-9]{6}(_[a-z0-9_]{1,128})?")


@dataclass(frozen=True)
class ImportedTakes:
    takes: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why, by the name that each has in the source."""
    units: UnitsSurvey = field(default_factory=UnitsSurvey)


def import_takes(
    source: TakeSource,
    output: DatasetOutput,
    task: str,
    advance: Callable[[], None] = lambda: None,
    video: bool = True,
) -> ImportedTakes:
    """Copy each demonstration that can be read. If none can, nothing is left behind."""
    result = ImportedTakes(units=UnitsSurvey(source.take_names()))
    provenance = {"format": source.format, "source": source.path.resolve().name}
    with output.owned(task, "imported", provenance={**provenance, **source.provenance()}) as owner:
        keep_credits(source.path, owner.dataset.path)
        for name in source.take_names():
            try:
                take = _named(source.read(name), source.format, name, owner.next_index())
                owner.dataset.assets.add(source.assets(take))
                annotation = source.annotation(name)
                take = take if video else take.without_video()
                write_videos = partial(source.write_videos, name) if video else None
                summary = _save(owner.dataset, take, write_videos)
            except DiskFullError:
                raise
            except MappingError:
                owner.withdraw()
                raise
            except DemoforgeError as error:
                result.unreadable[name] = str(error)
            else:
                if annotation != Annotation():
                    annotation.write(owner.dataset.annotation_file(summary.name))
                    summary = owner.dataset.summary(summary.name)
                owner.note_in_bulk(summary)
                result.takes.append(summary.name)
                result.units.add(name, take)
            advance()
        if not result.takes:
            owner.withdraw()
            raise _nothing_to_import(source, result.unreadable)
        output.refuse_partial_replacement(result.unreadable)
    return result


def first_task(source: TakeSource) -> str:
    """Name the task of the first take that can be read, or refuse a source that has none."""
    unreadable = {}
    for name in source.take_names():
        try:
            return source.read(name).meta.task or source.task()
        except DemoforgeError as error:
            unreadable[name] = str(error)
    raise _nothing_to_import(source, unreadable)


def _save(dataset: DatasetReader, take: Take, write_videos: WriteVideos | None) -> TakeSummary:
    """Save a take and sum it up as it was written, which is faster than reading it back."""
    written = take

    def film(take: Take, folder: Path) -> Take:
        nonlocal written
        written = write_videos(take, folder) if write_videos else take
        return written

    folder = save_take(dataset, take, film)
    return TakeSummary.of(folder.name, written.meta)


def _nothing_to_import(source: TakeSource, unreadable: dict[str, str]) -> DemoforgeError:
    reasons = [f"{name}: {problem}" for name, problem in unreadable.items()][:_MAX_REASONS]
    lines = "".join(f"\n  {plain(line)}" for line in reasons or source.issues() + source.warnings())
    return DemoforgeError(f"{plain(source.path)} has no take that can be imported.{lines}")


def _named(take: Take, format: str, origin: str, index: int) -> Take:
    meta = take.meta
    update: dict[str, object] = {}
    # An imported take that is imported again, for a mapping, still came from its first source.
    if not (meta.source == "imported" and meta.imported_from):
        update["imported_from"] = f"{format}: {origin}"
    if (record := meta.source_record) and not record.format:
        update["source_record"] = record.model_copy(update={"format": format})
    if not _OUR_NAME.fullmatch(meta.take_name):
        name = f"take_{index:02d}_{meta.started_at:%Y%m%d_%H%M%S}"
        update |= {"take_name": name, "take_index": index}
    return replace(take, meta=meta.model_copy(update=update))
