"""Several datasets that are used together, each for a share of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import ChosenTakes, Selection, choose_takes


@dataclass(frozen=True)
class MixPart:
    """One dataset of a mix. A dataset that is used alone is a mix of one part."""

    dataset: DatasetReader
    chosen: ChosenTakes
    share: float | None = None
    """Of all the rows. A mix's shares add up to 1, or are all None: each row then counts once."""

    @property
    def takes(self) -> list[str]:
        return self.chosen.takes


def choose_mix(
    datasets: Sequence[DatasetReader],
    shares: Sequence[float],
    selection: Selection,
    include_rejected: bool = False,
    include_failed: bool = False,
) -> list[MixPart]:
    """Choose each dataset's takes by the same filters, and scale the shares to add up to 1.

    Args:
        shares: A positive number for each dataset, or none.
    """
    if len(datasets) == 1:
        chosen = choose_takes(datasets[0], selection, include_rejected, include_failed)
        return [MixPart(datasets[0], chosen)]
    _refuse_repeats(datasets)
    parts = []
    for number, dataset in enumerate(datasets):
        try:
            chosen = choose_takes(dataset, selection, include_rejected, include_failed)
        except DemoforgeError as error:
            raise DemoforgeError(f"{dataset.path}: {error}") from None
        parts.append(MixPart(dataset, chosen, shares[number] / sum(shares) if shares else None))
    return parts


def _refuse_repeats(datasets: Sequence[DatasetReader]) -> None:
    seen: set[tuple[Path, str]] = set()
    for dataset in datasets:
        takes = {(dataset.path.resolve(), name) for name in dataset.take_names()}
        if takes & seen:
            raise DemoforgeError(
                f"{dataset.path} is given twice. Give it once, with a larger --share."
            )
        seen |= takes
