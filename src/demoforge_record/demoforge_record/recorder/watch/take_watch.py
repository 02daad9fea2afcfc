"""Watches one take for whatever ruins it: stalls, wrong rates, frozen streams and lost messages."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import ControllerDocument
from demoforge_core.streams.limits import MAX_SILENCE_S
from demoforge_core.streams.samples import NS, Mode
from demoforge_record.bags.writers import RawMessage
from demoforge_record.recorder.recent_messages import RecentMessages
from demoforge_record.recorder.watch.freeze import ArmFreeze, CameraFreeze, Joints
from demoforge_record.recorder.watch.raw import raw_positions, raw_text
from demoforge_record.recorder.watch.stream import StreamKind, WatchedStream
from demoforge_record.recorder.watch.timing import Gap, TimingWatch

_DRIVEN = {Mode.POLICY, *(mode for mode in Mode if mode.engaged)}


class TakeWatch:
    """Collects one take's troubles, each cause once.

    Of each batch of messages, only the last is decoded.
    """

    def __init__(
        self, streams: Iterable[WatchedStream], recent: RecentMessages, start_ns: int
    ) -> None:
        self.start_ns = start_ns
        self.driven: bool | None = None
        """Whether an operator or a policy has driven any arm. None if no controller says."""
        self._recent_messages = recent
        self._streams = {stream.topic.name: stream for stream in streams}
        self._timings = {
            stream: TimingWatch(stream, start_ns)
            for stream in self._streams.values()
            if stream.kind != StreamKind.SNAPSHOT
        }
        self._troubles: dict[Hashable, str] = {}
        self._news: list[str] = []
        self._heard_ns = self._reviewed_ns = start_ns
        self._own_stall_end_ns = 0
        self._losing: set[str] = set()
        self._stopped = False
        self._readings: dict[str, Joints] = {
            s.arm: () for s in self._timings if s.kind == StreamKind.JOINTS
        }
        self._commands: dict[str, Joints] = {}
        self._arm_freezes: dict[str, ArmFreeze] = defaultdict(ArmFreeze)
        self._camera_freezes: dict[str, CameraFreeze] = defaultdict(CameraFreeze)
        for stream, batch in self._batches(recent.pre_roll()):
            if timing := self._timings.get(stream):
                timing.add(batch)
                timing.review()
            # Or a camera's first frame could come before any reading to compare later ones with.
            if stream.kind == StreamKind.JOINTS:
                self._readings[stream.arm] = _joints(stream, batch[-1][2])

    @property
    def troubles(self) -> list[str]:
        """Everything that has damaged the take, in the order in which it was found."""
        return list(self._troubles.values())

    def new_troubles(self) -> list[str]:
        """Return the troubles that have not been returned before. Lost messages are left out."""
        news, self._news = self._news, []
        return news

    def note(self, cause: Hashable, trouble: str) -> None:
        if cause not in self._troubles:
            self._troubles[cause] = trouble
            self._news.append(trouble)

    def count_losses(self, lost: Counter[str]) -> bool:
        """Note lost messages, and return whether they are the take's first.

        A dropped frame does not count: the gap that it leaves is judged.
        """
        names = [name for name in lost if not self.is_camera(name)]
        first = bool(names) and not self._losing
        self._losing.update(names)
        if first:
            self._troubles["losses"] = f"messages were lost on {', '.join(names)}"
        return first

    def is_camera(self, topic: str) -> bool:
        return topic in self._streams and self._streams[topic].is_camera

    def hear(self, messages: Sequence[RawMessage], now_ns: int) -> None:
        """Judge what has arrived since the last call."""
        stalled_s, self._heard_ns = (now_ns - self._heard_ns) / NS, now_ns
        if stalled_s > MAX_SILENCE_S and not self._stopped:
            self._own_stall_end_ns = now_ns
            self.note(
                "recorder", f"the recorder, or the whole machine, stalled for {stalled_s:.2f} s"
            )
        for stream, batch in self._batches(messages):
            if (timing := self._timings.get(stream)) and (gap := timing.add(batch)):
                self._note_gap(stream, gap)
            if not self._stopped:
                self._read(stream, batch[-1][2], now_ns)
        if self._stopped:
            return
        for stream in self._timings:
            heard = self._recent_messages.has_delivered(stream.topic)
            if heard and self._recent_messages.silence_s(stream.topic) > stream.silence_s:
                self._blame(stream, "went silent")
        if now_ns - self._reviewed_ns >= NS:
            self._reviewed_ns = now_ns
            for stream, timing in self._timings.items():
                timing.review()
                self._note_rate(stream, timing.wrong_rate_lately())

    def stop(self, stop_ns: int) -> None:
        """End the take. What was stamped before now, and is still to come, goes on counting."""
        self._stopped = True
        for stream, timing in self._timings.items():
            timing.stop_ns = stop_ns
            timing.review()
            self._note_rate(stream, timing.wrong_rate_lately())
            # A gap lowers the rate too, and has been told.
            if not self._troubles:
                self._note_rate(stream, timing.wrong_rate_overall())

    def finish(self) -> None:
        """Name the streams that never reached the stop."""
        for stream, timing in self._timings.items():
            if gap := timing.missing_end():
                self._blame(stream, f"went silent {gap.seconds:.2f} s before the stop")

    def _batches(
        self, messages: Iterable[RawMessage]
    ) -> list[tuple[WatchedStream, list[RawMessage]]]:
        """Group messages by stream, in the streams' order: a cause precedes its consequences."""
        by_topic = defaultdict(list)
        for message in messages:
            by_topic[message[0].name].append(message)
        return [(s, by_topic[name]) for name, s in self._streams.items() if name in by_topic]

    def _read(self, stream: WatchedStream, data: bytes, now_ns: int) -> None:
        arm = stream.arm
        if stream.kind == StreamKind.JOINTS:
            self._readings[arm] = reading = _joints(stream, data)
            command = self._commands.get(arm)
            if command and self._arm_freezes[arm].is_frozen(now_ns, reading, command):
                trouble = f"the readings of {arm} are frozen while its command moves"
                self.note(("frozen", stream.name), f"{trouble} ({stream.name})")
        elif stream.kind == StreamKind.COMMAND:
            self._commands[arm] = _joints(stream, data)
        elif stream.kind == StreamKind.COLOUR:
            if self._camera_freezes[stream.name].is_frozen(now_ns, data, self._readings):
                trouble = f"{stream.peer} is frozen on one frame while the arm moves"
                self.note(("frozen", stream.name), f"{trouble} ({stream.name})")
        elif stream.kind == StreamKind.CONTROL_STATE and not self.driven:
            if (mode := raw_positions(data).get("mode")) is not None:
                self.driven = mode in _DRIVEN
        elif stream.kind == StreamKind.SNAPSHOT:
            self._expect_ticks(arm, data)

    def _expect_ticks(self, arm: str, snapshot: bytes) -> None:
        with suppress(DemoforgeError):
            config = ControllerDocument.from_json(raw_text(snapshot), "a snapshot").config
            rate_hz = config.get("rate_hz")
            for stream, timing in self._timings.items():
                if (stream.arm, stream.kind) == (arm, StreamKind.CONTROL_STATE):
                    timing.rate_hz = rate_hz if isinstance(rate_hz, int | float) else None

    def _note_gap(self, stream: WatchedStream, gap: Gap) -> None:
        explained = gap.begin_ns < self._own_stall_end_ns or stream.topic.name in self._losing
        if not explained:
            count = f", and {gap.missing} sample(s) are missing" if gap.missing else ""
            self._blame(stream, f"stalled for {gap.seconds:.2f} s{count}")

    def _note_rate(self, stream: WatchedStream, rate_hz: float | None) -> None:
        if rate_hz is not None and stream.topic.name not in self._losing:
            expected_hz = self._timings[stream].rate_hz
            self._blame(stream, f"ran at {rate_hz:.1f} Hz, not {expected_hz:.4g} Hz")

    def _blame(self, stream: WatchedStream, what: str) -> None:
        # A controller sends no command while its arm is silent.
        arm_is_blamed = any(
            other.kind == StreamKind.JOINTS and other.peer in self._troubles
            for other in self._timings
        )
        if not (stream.kind == StreamKind.COMMAND and arm_is_blamed):
            self.note(stream.peer, f"{stream.peer} {what} ({stream.name})")


def _joints(stream: WatchedStream, data: bytes) -> Joints:
    positions = raw_positions(data)
    return tuple(positions[name] for name in stream.joints if name in positions)
