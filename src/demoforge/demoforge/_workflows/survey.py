"""Counts what a dataset, or another tool's files, hold."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.unknown_units import unknown_by_take
from demoforge_data.take.contents import Take
from demoforge_data.take.units.mapping import MappingError
from demoforge_data.take.units.proposal import evenly_spaced
from demoforge_data.take.units.survey import UnitsSurvey
from demoforge_data.take.units.unknown import all_unknown


def survey_units(dataset: DatasetReader, takes: Sequence[TakeSummary]) -> UnitsSurvey:
    """Survey a dataset's imported takes. Only those that a proposal needs are read whole."""
    unknown = unknown_by_take(dataset, [take.name for take in takes if take.source == "imported"])
    survey = UnitsSurvey(list(unknown))
    survey.unknown = all_unknown(unknown.values())
    for name in evenly_spaced(list(unknown)):
        with suppress(DemoforgeError):
            survey.add(name, dataset.read(name, lean=True))
    return survey


def summarise_foreign(source: TakeSource) -> tuple[list[TakeSummary], list[str], UnitsSurvey]:
    """Read each demonstration. Return a summary of each, all their streams, and their units."""
    takes, streams, units = [], set(), UnitsSurvey(source.take_names())
    for name in source.take_names():
        try:
            take = source.read(name)
        except MappingError:
            raise
        except DemoforgeError as error:
            takes.append(TakeSummary(name=name, problems=(str(error),)))
        else:
            takes.append(TakeSummary.of(name, take.meta))
            streams.update(_streams(take))
            units.add(name, take)
    return takes, sorted(streams), units


def count_takes(takes: Sequence[TakeSummary]) -> dict[str, int]:
    return {
        "takes": len(takes),
        "kept": sum(take.verdict == "keep" for take in takes),
        "successful": sum(bool(take.success) for take in takes),
    }


def measure_totals(path: Path, takes: Sequence[TakeSummary]) -> dict[str, float]:
    """Sum the seconds, files and bytes. A link counts as itself, wherever it leads."""
    below = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    sizes = [path.stat().st_size] if path.is_file() else []
    for file in below:
        # A recorder may be moving it.
        with suppress(OSError):
            sizes.append(file.lstat().st_size)
    duration_s = sum(take.duration_s for take in takes)
    return {"duration_s": duration_s, "files": len(sizes), "bytes": sum(sizes)}


def _streams(take: Take) -> list[str]:
    arms = [f"{arm}/{k}" for arm, held in take.arms.items() for k, s in vars(held).items() if s]
    others = {"cameras": [*take.cameras], "objects": [*take.objects], "channels": [*take.channels]}
    return arms + [f"{kind}/{name}" for kind, names in others.items() for name in names]
