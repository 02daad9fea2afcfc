"""The takes that a bag's `take/events` tell of."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from demoforge_core.streams.documents import TakeEvent
from demoforge_core.streams.limits import MAX_MISSING_END_S
from demoforge_core.streams.samples import NS
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.problems import ProblemCode


@dataclass
class AnnouncedTake:
    """The events of one take: its start, its problems and its end."""

    start: TakeEvent
    start_received_ns: int
    end: TakeEvent | None = None
    """None if the recorder or the bag stopped first."""
    end_received_ns: int | None = None
    """Without an end, when the next take began, if one did."""
    discarded: bool = False
    problems: list[TakeEvent] = field(default_factory=list)

    def noted(self, image_topics: Collection[str]) -> list[str]:
        """List the problems that the recorder noted, as a take stores them.

        A dropped image is only a gap, whose length `validate` judges.
        """
        events = [*self.problems, self.end] if self.end else self.problems
        lost = sum((Counter(event.lost) for event in events), Counter[str]())
        noted: list[str] = []
        for event in self.problems:
            at_s = (event.stamp_ns - self.start.stamp_ns) / NS
            texts = (f"{text}, at {at_s:.1f} s" for text in event.problems)
            noted += map(ProblemCode.DAMAGED.stored, texts) if event.damaged else texts
        for topic, count in lost.items():
            code = ProblemCode.DROPPED if topic in image_topics else ProblemCode.LOST
            noted.append(code.stored(f"{count} message(s) on {topic}"))
        return noted

    def missing_ends(self, meta: TakeMeta) -> list[str]:
        """List the problems of a take whose samples do not reach from its start to its stop."""
        missing = {"first": meta.started_at.timestamp() - self.start.stamp_ns / NS}
        if self.end:
            missing["last"] = self.end.stamp_ns / NS - meta.stopped_at.timestamp()
        texts = [
            f"the arm's streams lack the take's {end} {seconds:.2f} s"
            for end, seconds in missing.items()
            if seconds > MAX_MISSING_END_S
        ]
        # When a launch is stopped, the arm's streams may well end before the recorder does.
        if any(map(ProblemCode.INTERRUPTED.labels, meta.problems)):
            return texts
        return list(map(ProblemCode.LOST.stored, texts))


class AnnouncedTakes:
    def __init__(self) -> None:
        self.takes: dict[str, AnnouncedTake] = {}

    def add(self, event: TakeEvent, received_ns: int) -> None:
        """Add an event to its take.

        The topic keeps a history, so events may come again, or without their start.
        """
        take = self.takes.get(event.take)
        if take is None:
            if event.event == "start":
                previous = next(reversed(self.takes.values()), None)
                if previous and previous.end is None:
                    previous.end_received_ns = received_ns
                self.takes[event.take] = AnnouncedTake(event, received_ns)
        elif event.event == "problem":
            if event not in take.problems:
                take.problems.append(event)
        elif take.end is None:
            if event.event in ("stop", "discard"):
                take.end, take.end_received_ns = event, received_ns
                take.discarded = event.event == "discard"
        elif event.event == "restore":
            take.discarded = False
        elif event.event == "reject":
            take.end = take.end.model_copy(update={"verdict": "reject"})
