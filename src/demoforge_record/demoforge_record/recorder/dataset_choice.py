"""Decides which of the datasets that are named on `take/dataset` the recorder writes to."""

from pathlib import Path

from demoforge_record.recorder.recent_messages import TICKS_A_SECOND

# DDS may find another rig's metadata_writer this long before it finds that rig's recorder.
_DISCOVERY_TICKS = 3 * TICKS_A_SECOND


class DatasetChoice:
    """Follows the datasets that metadata_writers name.

    A dataset that is named while another rig is there is never chosen, even after it leaves.
    """

    def __init__(self) -> None:
        self.chosen: Path | None = None
        self.candidate: Path | None = None
        """Replaces the chosen one, unless another rig shows itself first."""
        self.ignored: Path | None = None
        self._ticks_left = 0

    def hear(self, dataset: Path, contested: bool) -> None:
        """Consider a dataset that was just named. It is `contested` if another rig is there."""
        self.candidate = None
        if dataset == self.chosen:
            self.ignored = None
        elif contested:
            self.ignored = dataset
        elif self.chosen is None:
            self.chosen, self.ignored = dataset, None
        else:
            self.candidate, self._ticks_left = dataset, _DISCOVERY_TICKS

    def tick(self, contested: bool) -> None:
        """Count down the candidate's wait. Call it TICKS_A_SECOND times a second while it lasts."""
        self._ticks_left -= 1
        if contested:
            self.ignored, self.candidate = self.candidate, None
        elif self._ticks_left <= 0:
            self.chosen, self.candidate, self.ignored = self.candidate, None, None
