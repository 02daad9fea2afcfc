"""Finds gaps and a wrong rate in one stream's stamps."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams import limits
from demoforge_core.streams.samples import NS
from demoforge_record.bags.writers import RawMessage
from demoforge_record.recorder.watch.stream import StreamKind, WatchedStream
from demoforge_ros.messages.decode import raw_stamp_ns

# Over a shorter time, one hiccup of the scheduler would pass for a wrong rate.
_WINDOW_S = 10
_NEVER_NS = 2**63 - 1
# Timers of a process pace these, so their stamps have no period of their own to go by.
_PACED = (StreamKind.LEADER, StreamKind.COMMAND, StreamKind.CONTROL_STATE)


@dataclass(frozen=True)
class Gap:
    begin_ns: int
    seconds: float
    missing: int | None = None
    """How many samples it lacks, which is known only on an exact grid."""


class TimingWatch:
    """Follows one stream's stamps. Only what lies between `start_ns` and `stop_ns` counts."""

    def __init__(self, stream: WatchedStream, start_ns: int) -> None:
        self.rate_hz = stream.rate_hz
        """What it is meant to be. An arm's is the inverse of its usual step."""
        self.stop_ns = _NEVER_NS
        self._stream, self._start_ns = stream, start_ns
        self._stamps = array("q")
        """The latest ones, without a gap."""
        self._last_ns = self._advanced_ns = 0
        self._first_ns = self._count = 0
        self._limit_ns = round(stream.silence_s * NS)
        self._is_stamped: bool | None = None

    def add(self, messages: Sequence[RawMessage]) -> Gap | None:
        """Take the next messages, and return the first gap that they reveal."""
        before_ns, found = self._last_ns, None
        for stamp_ns in self._times_ns(messages):
            if stamp_ns <= self._last_ns:
                continue
            if stamp_ns - self._last_ns > self._limit_ns and self._last_ns:
                found = found or self._gap_until(stamp_ns)
                del self._stamps[:]
            self._last_ns = stamp_ns
            if stamp_ns <= self.stop_ns:
                self._stamps.append(stamp_ns)
                if stamp_ns >= self._start_ns:
                    self._first_ns, self._count = self._first_ns or stamp_ns, self._count + 1
        arrived_ns = messages[-1][1]
        if self._last_ns != before_ns:
            self._advanced_ns = arrived_ns
        elif self._last_ns and arrived_ns - self._advanced_ns > self._stream.silence_s * NS:
            # Its messages keep coming, under an old stamp.
            found = self._gap_until(self._last_ns + arrived_ns - self._advanced_ns)
        return found

    def review(self) -> None:
        """Learn the stream's period from its latest stamps. Call it about once a second."""
        del self._stamps[: bisect_left(self._stamps, self._last_ns - _WINDOW_S * NS)]
        if self._stream.kind in _PACED or len(self._stamps) < limits.MIN_SAMPLES_FOR_A_RATE:
            return
        steps_s = self._steps_s()
        self._limit_ns = round(limits.gap_limit_s(steps_s) * NS)
        if self._stream.kind == StreamKind.JOINTS:
            self.rate_hz = 1 / limits.usual_step_s(steps_s)

    def wrong_rate_lately(self) -> float | None:
        """Return the recent rate, if it has already spent the tolerance of a whole window."""
        first = bisect_left(self._stamps, self._start_ns)
        steps = len(self._stamps) - first - 1
        if not self.rate_hz or steps < 1:
            return None
        span_s = (self._stamps[-1] - self._stamps[first]) / NS
        lacking_s = span_s - steps / self.rate_hz
        # By the clock of a slow simulator, a controller ticks too often, and loses nothing.
        error_s = lacking_s if self._stream.kind in _PACED else abs(lacking_s)
        return steps / span_s if error_s > limits.RATE_TOLERANCE * _WINDOW_S else None

    def wrong_rate_overall(self) -> float | None:
        """Return the whole take's rate, if `validate` would object to it."""
        if not self.rate_hz or self._stream.kind in _PACED:
            return None
        if self._count < limits.MIN_SAMPLES_FOR_A_RATE:
            return None
        rate_hz = (self._count - 1) * NS / (self._last_ns - self._first_ns)
        return rate_hz if abs(rate_hz / self.rate_hz - 1) > limits.RATE_TOLERANCE else None

    def missing_end(self) -> Gap | None:
        """Return the gap before the stop, once no more messages are awaited."""
        return self._gap_until(_NEVER_NS) if self._last_ns else None

    def _times_ns(self, messages: Sequence[RawMessage]) -> list[int]:
        """Read the messages' times.

        A camera that stamps by another clock is timed by arrival, as it is in the take.
        """
        if self._is_stamped is None:
            _, arrived_ns, data = messages[0]
            offset_s = abs(raw_stamp_ns(data) - arrived_ns) / NS
            self._is_stamped = offset_s <= limits.MAX_CLOCK_OFFSET_S
        if self._is_stamped:
            return [raw_stamp_ns(data) for _, _, data in messages]
        return [arrived_ns for _, arrived_ns, _ in messages] if self._stream.is_camera else []

    def _gap_until(self, end_ns: int) -> Gap | None:
        begin_ns = max(self._last_ns, self._start_ns)
        length_ns = min(end_ns, self.stop_ns) - begin_ns
        if length_ns < end_ns - self._last_ns:
            # It reaches over an end of the take, which is only the shorter for it.
            allowed_ns = max(self._limit_ns, limits.MAX_MISSING_END_S * NS)
            return Gap(begin_ns, length_ns / NS) if length_ns > allowed_ns else None
        missing = None
        if len(self._stamps) >= limits.MIN_SAMPLES_FOR_A_RATE:
            steps_s = self._steps_s()
            if limits.is_on_a_grid(steps_s):
                missing = round(length_ns / NS / limits.usual_step_s(steps_s)) - 1
        return Gap(begin_ns, length_ns / NS, missing)

    def _steps_s(self) -> Array:
        return np.diff(np.array(self._stamps)) / NS
