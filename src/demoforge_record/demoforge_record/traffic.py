"""The recent past of the recorded topics: the pre-roll, latched messages, and who is talking."""

import struct
from collections import deque
from collections.abc import Callable

from demoforge_core.samples import NS
from demoforge_record.bags.writers import BagTopic, RawMessage

TICKS_A_SECOND = 20
"""The recorder counts time in ticks, so a stall of its own process uses up no pre- or post-roll."""

_PRE_ROLL_TICKS = TICKS_A_SECOND
_SILENT_TICKS = TICKS_A_SECOND
_STAMPED = ("JointState", "JointTrajectory", "Stamped")
# After CDR's four bytes, a header begins with its seconds and nanoseconds.
_STAMP = struct.Struct("<4xiI")
_SAME_CLOCK_NS = 30 * NS


class Traffic:
    """Everything here runs on the thread that serves the subscriptions."""

    def __init__(self, clock_ns: Callable[[], int]) -> None:
        self._clock_ns = clock_ns
        self._arrived: list[RawMessage] = []
        self._recent: deque[list[RawMessage]] = deque([[]])
        self._latched: dict[str, RawMessage] = {}
        """What was in force when the oldest message of `_recent` arrived."""
        self._tick = 0
        self._heard: dict[str, int] = {}

    def receiver(self, topic: BagTopic) -> Callable[[bytes], None]:
        """The callback for a raw subscription."""
        append, clock_ns = self._arrived.append, self._clock_ns
        return lambda data: append((topic, clock_ns(), data))

    def collect(self) -> list[RawMessage]:
        """What has arrived since the last call."""
        messages = self._arrived.copy()
        self._arrived.clear()
        self._recent[-1] += messages
        self._heard.update({topic.name: self._tick for topic, _, _ in messages})
        return messages

    def tick(self) -> None:
        self._tick += 1
        self._recent.append([])
        if len(self._recent) > _PRE_ROLL_TICKS + 1:
            self._latched.update({m[0].name: m for m in self._recent.popleft() if m[0].latched})

    def pre_roll(self) -> list[RawMessage]:
        """The latched messages that were in force a second ago, and all collected since."""
        recent = [message for messages in self._recent for message in messages]
        # With its true time of arrival, a latched message would make a player wait for hours.
        begin_ns = recent[0][1] if recent else self._clock_ns()
        return [(topic, begin_ns, data) for topic, _, data in self._latched.values()] + recent

    def trails(self, stamp_ns: int) -> bool:
        """Whether a stream that is still flowing has yet to reach that time."""
        last = {topic: data for messages in self._recent for topic, _, data in messages}
        stamps = (
            _STAMP.unpack_from(data)
            for topic, data in last.items()
            if topic.type.endswith(_STAMPED) and len(data) >= _STAMP.size
        )
        return any(0 < stamp_ns - (s * NS + ns) < _SAME_CLOCK_NS for s, ns in stamps)

    def unlatch(self, topic: BagTopic) -> None:
        self._latched.pop(topic.name, None)

    def has_delivered(self, topic: BagTopic) -> bool:
        return topic.name in self._heard

    def is_flowing(self, topic: BagTopic) -> bool:
        return self.has_delivered(topic) and self._tick - self._heard[topic.name] <= _SILENT_TICKS
