"""Starts and ends takes, and gives each take's bag its messages."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import TakeEvent, Verdict
from demoforge_core.streams.refusal import RefusalCode
from demoforge_data.take.problems import ProblemCode
from demoforge_record.bags.writers import BagTopic, BagWriter
from demoforge_record.recorder.destination import Destination, SpaceLimits, describe_fault
from demoforge_record.recorder.disk import MAX_BACKLOG_BYTES, DiskQueue, QueuedBag
from demoforge_record.recorder.recent_messages import TICKS_A_SECOND, RecentMessages
from demoforge_record.recorder.refused import RequestRefusedError
from demoforge_record.recorder.take_history import TakeHistory
from demoforge_record.recorder.watch.stream import WatchedStream
from demoforge_record.recorder.watch.take_watch import TakeWatch

# Time for the messages that were stamped before the stop, and are still on their way.
_POST_ROLL_TICKS = TICKS_A_SECOND // 4
# A simulation that is catching up may be seconds behind the clock.
_MAX_POST_ROLL_TICKS = 10 * TICKS_A_SECOND
# Twice within the second that a kill may cost.
_FLUSH_TICKS = TICKS_A_SECOND // 2
_USUAL_SPACE = SpaceLimits()


@dataclass
class _Take:
    bag: QueuedBag
    history: TakeHistory
    watch: TakeWatch
    ticks: int = 0
    ends_at: int | None = None
    """The tick at which the post-roll ends at the earliest, once the take has."""
    stop_ns: int = 0
    lost: Counter[str] = field(default_factory=Counter)
    """By topic, what the bag has not yet been told of."""
    interrupted: bool = False
    """Whether the whole rig is stopping, so that its streams may end before the take does."""
    saved: Callable[[str], None] | None = None

    def conclude(self, fault: str = "") -> None:
        saved, self.saved = self.saved, None
        if saved:
            saved(fault)


class Recording:
    """Runs a recorder's takes, from the start to a complete bag.

    Call everything from one thread, and `tick` TICKS_A_SECOND times a second.

    `announce` publishes an event and returns it serialised. A bag holds only its own take's:
    the start, any problems, and the stop or discard. `on_fault` is called when the disk has
    failed a take.
    """

    def __init__(
        self,
        recent: RecentMessages,
        writer: type[BagWriter],
        events: BagTopic,
        announce: Callable[[TakeEvent], bytes],
        on_fault: Callable[[], None],
        clock_ns: Callable[[], int],
        space: SpaceLimits = _USUAL_SPACE,
    ) -> None:
        self.disk = DiskQueue()
        self.destination: Destination | None = None
        self._recent_messages = recent
        self._writer = writer
        self._events = events
        self._announce = announce
        self._on_fault = on_fault
        self._clock_ns = clock_ns
        self._space = space
        self._destinations: dict[Path, Destination] = {}
        self._open: list[_Take] = []
        self._damaged: set[str] = set()
        self._cut_off = ""
        """Why the take that the operator may still be performing has ended."""

    @property
    def take(self) -> str:
        """The name of the take in progress, or nothing."""
        return self._open[-1].bag.take if self._open and self._open[-1].ends_at is None else ""

    @property
    def troubles(self) -> list[str]:
        """What has damaged the take in progress."""
        return self._open[-1].watch.troubles if self.take else []

    @property
    def busy(self) -> bool:
        """Whether a take or a post-roll is running."""
        return bool(self._open)

    def use_dataset(self, dataset: Path) -> None:
        """Send the next takes to this dataset. One in progress stays where it began."""
        if dataset not in self._destinations:
            self._destinations[dataset] = Destination(dataset, self.disk, self._space)
        self.destination = self._destinations[dataset]

    def tick(self) -> None:
        self._distribute()
        self._recent_messages.tick()
        for take in self._open.copy():
            if self._is_complete(take):
                self._close(take)
            elif take.ticks % _FLUSH_TICKS == 0:
                take.bag.flush()
            take.ticks += 1
        if self.destination:
            self.destination.tick()
        self.disk.poll()
        if (name := self.take) and self.destination and self.destination.is_full:
            self.stop("reject", (ProblemCode.DISK_FULL.stored("the take was stopped early"),))
            self._cut_off = f"{name} was stopped and rejected, as {self.destination.fault}"
            self._on_fault()

    def note(self, cause: str, trouble: str) -> None:
        """Mark the take in progress as damaged, once for each cause."""
        self._open[-1].watch.note(cause, trouble)
        self._record_news(self._open[-1])

    def watch(self) -> TakeWatch:
        """Bring what is known of the take in progress up to date, and return it."""
        self.disk.poll()
        if not self.take:
            raise RequestRefusedError(
                RefusalCode.NOT_RECORDING, self._cut_off or "no take is being recorded."
            )
        self._distribute()
        return self._open[-1].watch

    def start(
        self,
        operator: str = "",
        instruction: str = "",
        notes: str = "",
        streams: Sequence[WatchedStream] = (),
    ) -> str:
        """Start a take, which is judged by `streams`, and return its name."""
        if self.take:
            raise RequestRefusedError(
                RefusalCode.ALREADY_RECORDING, f"{self.take} is open. Stop or discard it first."
            )
        if self.destination and self.destination.fault:
            raise DemoforgeError(self.destination.fault)
        history, now_ns = self._history(), self._clock_ns()
        name = history.name_next(now_ns)
        self._distribute()

        def failed(error: OSError) -> None:
            self._bag_failed(take, error)

        bag = QueuedBag(name, history.folders, self._writer, self.disk, failed)
        bag.write(self._recent_messages.pre_roll())
        take = _Take(bag, history, TakeWatch(streams, self._recent_messages, now_ns))
        self._open.append(take)
        self._cut_off = ""
        self._record(bag, "start", now_ns, operator=operator, instruction=instruction, notes=notes)
        return name

    def stop(
        self,
        verdict: Verdict,
        problems: tuple[str, ...] = (),
        saved: Callable[[str], None] | None = None,
    ) -> str:
        """End the take, and return its name.

        `saved` is called once the whole bag is on the disk, or with the reason why it is not.
        """
        take = self._end("stop", verdict=verdict, problems=problems)
        take.saved = saved
        take.history.stop(take.bag.take, verdict)
        return take.bag.take

    def interrupt(self, problems: tuple[str, ...]) -> str:
        """Stop the take with the verdict keep, because the rig is being shut down."""
        name = self.stop("keep", problems)
        self._open[-1].interrupted = True
        return name

    def discard(
        self, problems: tuple[str, ...] = (), saved: Callable[[str], None] | None = None
    ) -> str:
        take = self._end("discard", problems=problems)
        take.saved = saved
        take.history.discard(take.bag.take)
        return take.bag.take

    def undo_discard(self) -> str:
        history = self._history()
        name = history.restore()

        def failed(error: OSError) -> None:
            history.discard(name)
            self._fail(describe_fault(f"{name} was not restored", history.folders, error))

        # A bag in its post-roll is still to be moved, and then goes where the ledger says.
        if all(take.bag.take != name for take in self._open):
            self.disk.submit(lambda: history.folders.restore(name), failed)
        self._publish(
            "restore", name, self._clock_ns(), verdict="keep", damaged=name in self._damaged
        )
        return name

    def reject_previous(self) -> str:
        history = self._history()
        name = history.reject()

        def failed(error: OSError) -> None:
            self._fail(describe_fault(f"{name} was not rejected", history.folders, error))

        self.disk.submit(lambda: history.folders.reject(name), failed)
        self._publish("reject", name, self._clock_ns(), verdict="reject")
        return name

    def finish(self) -> None:
        """Cut every post-roll short, and wait for the disk. End the take first."""
        self._distribute()
        for take in self._open.copy():
            self._close(take)
        self.disk.poll(wait=True)
        for destination in self._destinations.values():
            destination.close()

    def _history(self) -> TakeHistory:
        if not (self.destination and self.destination.history):
            raise DemoforgeError("the recorder has no dataset yet.")
        return self.destination.history

    def _distribute(self) -> None:
        messages, lost = self._recent_messages.collect()
        if self.disk.backlog_bytes > MAX_BACKLOG_BYTES:
            lost.update(topic.name for topic, _, _ in messages if not topic.latched)
            messages = [message for message in messages if message[0].latched]
        for take in self._open:
            take.bag.write(messages)
            take.lost += lost
            if take.watch.count_losses(lost):
                self._record_losses(take)
            if not take.interrupted:
                take.watch.hear(messages, self._clock_ns())
                self._record_news(take)

    def _end(self, event: str, **details: Any) -> _Take:
        watch, take = self.watch(), self._open[-1]
        take.ends_at, take.stop_ns = take.ticks + _POST_ROLL_TICKS, self._clock_ns()
        watch.stop(take.stop_ns)
        self._record_news(take)
        details |= {"lost": dict(take.lost), "damaged": bool(watch.troubles)}
        take.lost.clear()
        self._record(take.bag, event, take.stop_ns, **details)
        take.bag.flush()
        return take

    def _is_complete(self, take: _Take) -> bool:
        if take.ends_at is None or take.ticks < take.ends_at:
            return False
        overdue = take.ticks >= take.ends_at + _MAX_POST_ROLL_TICKS
        return overdue or not self._recent_messages.trails(take.stop_ns)

    def _close(self, take: _Take) -> None:
        self._open.remove(take)
        if not take.interrupted:
            take.watch.finish()
            self._record_news(take)
        if not all(map(take.watch.is_camera, take.lost)):
            self._record_losses(take)
        take.bag.close(take.bag.take in take.history.discarded, take.conclude)

    def _record_losses(self, take: _Take) -> None:
        self._record_problem(take, lost=dict(take.lost))
        take.lost.clear()

    def _record_news(self, take: _Take) -> None:
        if news := take.watch.new_troubles():
            self._record_problem(take, problems=tuple(news))

    def _record_problem(self, take: _Take, **details: Any) -> None:
        self._damaged.add(take.bag.take)
        self._record(take.bag, "problem", self._clock_ns(), damaged=True, **details)

    def _record(self, bag: QueuedBag, event: str, now_ns: int, **details: Any) -> None:
        bag.write([(self._events, now_ns, self._publish(event, bag.take, now_ns, **details))])

    def _publish(self, event: Any, take: str, now_ns: int, **details: Any) -> bytes:
        return self._announce(TakeEvent(event=event, take=take, stamp_ns=now_ns, **details))

    def _bag_failed(self, failed: _Take, error: OSError) -> None:
        name, history = failed.bag.take, failed.history
        fault = describe_fault(f"{name} was not finished", history.folders, error)
        fault += " Whatever was written stays in bags/open, for `demoforge dataset recover`."
        if name == self.take:
            self._cut_off = fault
            # Not the error's own text: it may name a path, and others record this topic.
            problems = (ProblemCode.DISK_ERROR.stored("the bag could not be written"),)
            self._publish("stop", name, self._clock_ns(), verdict="reject", problems=problems)
        self._open = [take for take in self._open if take.bag.take != name]
        history.forget(name)
        failed.conclude(fault)
        self._fail(fault)

    def _fail(self, fault: str) -> None:
        if self.destination:
            self.destination.fail(fault)
        self._on_fault()
