"""The takes that a bag's `take/events` tell of."""

from dataclasses import dataclass

from demoforge_core.documents import TakeEvent
from demoforge_core.samples import NS
from demoforge_data.meta import TakeMeta

_MAX_MISSING_S = 0.25


@dataclass
class Announced:
    start: TakeEvent
    start_received_ns: int
    end: TakeEvent | None = None
    """None if the recorder or the bag stopped first."""
    end_received_ns: int | None = None
    """Without an end, when the next take began, if one did."""
    discarded: bool = False

    def missing_ends(self, meta: TakeMeta) -> list[str]:
        """Problems of a take whose samples do not reach from its start to its stop."""
        missing = {"first": meta.started_at.timestamp() - self.start.stamp_ns / NS}
        if self.end:
            missing["last"] = self.end.stamp_ns / NS - meta.stopped_at.timestamp()
        return [
            f"the bag lacks the take's {end} {seconds:.2f} s"
            for end, seconds in missing.items()
            if seconds > _MAX_MISSING_S
        ]


class Announcements:
    def __init__(self) -> None:
        self.takes: dict[str, Announced] = {}

    def add(self, event: TakeEvent, received_ns: int) -> None:
        """The topic keeps a history, so events may come again, or without their start."""
        take = self.takes.get(event.take)
        if take is None:
            if event.event == "start":
                previous = next(reversed(self.takes.values()), None)
                if previous and previous.end is None:
                    previous.end_received_ns = received_ns
                self.takes[event.take] = Announced(event, received_ns)
        elif take.end is None:
            if event.event in ("stop", "discard"):
                take.end, take.end_received_ns = event, received_ns
                take.discarded = event.event == "discard"
        elif event.event == "restore":
            take.discarded = False
        elif event.event == "reject":
            take.end = take.end.model_copy(update={"verdict": "reject"})
