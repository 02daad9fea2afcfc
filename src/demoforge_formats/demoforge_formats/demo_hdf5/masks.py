"""Which demos each of an export's masks lists."""

from collections.abc import Sequence

import numpy as np

from demoforge_data.features.settings import ExportSettings


def masks_of(
    imported: Sequence[tuple[str, ...] | None], settings: ExportSettings
) -> dict[str, list[int]]:
    """Keep the masks that the demos came with, and divide the others between train and valid.

    Args:
        imported: For each demo, the masks that listed it, or None if its source had none.
    """
    masks: dict[str, list[int]] = {"train": [], "valid": []}
    for number, names in enumerate(imported):
        for name in names or ():
            masks.setdefault(name, []).append(number)
    undivided = [number for number, names in enumerate(imported) if names is None]
    if "valid_share" in settings.model_fields_set or not masks["train"]:
        masks["train"], masks["valid"], undivided = [], [], list(range(len(imported)))
    total, share = len(undivided), settings.valid_share
    count = min(max(round(share * total), 1), total - 1) if share and total else 0
    # Spread evenly, so that every day and operator is in both.
    valid = set((np.arange(count) + 0.5) * total // (count or 1))
    for place, number in enumerate(undivided):
        masks["valid" if place in valid else "train"].append(number)
    return {name: sorted(numbers) for name, numbers in masks.items()}
