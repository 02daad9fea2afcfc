"""The datasets of an export, and how often each of their takes is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.mix import MixPart
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.repeats import count_repeats, repeat_factors

_MAX_REPEATS = 1000


@dataclass(frozen=True)
class ExportPart:
    dataset: DatasetReader
    label: str
    """The dataset's name, which no other part of the export has."""
    copies: dict[str, int]
    """By take, how many episodes it becomes. They follow one another."""
    share: float | None = None

    @property
    def takes(self) -> list[str]:
        return list(self.copies)


@dataclass(frozen=True)
class WrittenExport:
    frames: list[int]
    """Of each part."""
    notes: list[str]


def export_parts(mix: Sequence[MixPart]) -> list[ExportPart]:
    """Label the datasets. Each take is written once."""
    parts: list[ExportPart] = []
    for each in mix:
        label = name = each.dataset.metadata().name
        number = 1
        while any(part.label == label for part in parts):
            number += 1
            label = f"{name}_{number}"
        parts.append(ExportPart(each.dataset, label, dict.fromkeys(each.takes, 1), each.share))
    return parts


def with_shares(
    parts: Sequence[ExportPart], count_rows: Callable[[ExportPart, str], float]
) -> list[ExportPart]:
    """Repeat takes until each part has its share of the rows.

    Args:
        count_rows: Gives the length of the episode that a part's take becomes.
    """
    shares = [part.share for part in parts if part.share is not None]
    if not shares:
        return list(parts)
    lengths = [[count_rows(part, name) for name in part.takes] for part in parts]
    factors = repeat_factors([sum(each) for each in lengths], shares)
    for part, factor in zip(parts, factors, strict=True):
        if factor > _MAX_REPEATS:
            raise DemoforgeError(
                f"{part.dataset.path} would be repeated {factor:.0f} times to fill its share, and "
                f"the limit is {_MAX_REPEATS}. Give it a smaller --share, or use fewer others."
            )
    return [
        replace(part, copies=dict(zip(part.takes, counts, strict=True)))
        for part, counts in zip(parts, count_repeats(lengths, shares), strict=True)
    ]


def leading_part(parts: Sequence[ExportPart]) -> ExportPart:
    """Choose the part that names the export's task: a simulated one, in which a policy can run."""
    simulated = (part for part in parts if part.dataset.meta(part.takes[0]).simulated)
    return next(simulated, parts[0])
