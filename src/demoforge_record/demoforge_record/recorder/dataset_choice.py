"""Decides which of the datasets that are named on `take/dataset` the recorder writes to."""

from pathlib import Path

from demoforge_record.recorder.traffic import TICKS_A_SECOND

# DDS may find another rig's metadata_writer this long before it finds that rig's recorder.
_DISCOVERY_TICKS = 3 * TICKS_A_SECOND


class DatasetChoice:
    """A dataset that is named while another rig is there is never chosen, even after it leaves."""

    def __init__(self) -> None:
        self.chosen: Path | None = None
        self.candidate: Path | None = None
        """Replaces the chosen one, unless another rig shows itself first."""
        self.ignored: Path | None = None
        self._ticks_left = 0

    def hear(self, dataset: Path, contested: bool) -> None:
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
        """Call it TICKS_A_SECOND times a second while there is a candidate."""
        self._ticks_left -= 1
        if contested:
            self.ignored, self.candidate = self.candidate, None
        elif self._ticks_left <= 0:
            self.chosen, self.candidate, self.ignored = self.candidate, None, None
