"""Counts a controller's lost reports by their tick numbers, where DDS numbers no messages."""

from demoforge_record.recorder.watch.raw import raw_positions


class TickCounter:
    def __init__(self) -> None:
        self._tick: float | None = None

    def count_missing(self, received: int, last: bytes) -> int:
        """Count what is missing up to `last`, the newest of the `control_state`s just received."""
        before, self._tick = self._tick, raw_positions(last).get("tick")
        if before is None or self._tick is None:
            return 0
        # Negative when the controller has restarted.
        missing = self._tick - before - received
        return int(missing) if missing > 0 and missing.is_integer() else 0
