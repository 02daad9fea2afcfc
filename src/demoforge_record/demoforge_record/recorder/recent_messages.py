"""The recent past of the recorded topics: the pre-roll, latched messages, and who is talking."""

import math
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from demoforge_core.streams.limits import MAX_SILENCE_S
from demoforge_core.streams.samples import NS, SAME_CLOCK_NS
from demoforge_record.bags.writers import BagTopic, RawMessage
from demoforge_ros.messages.decode import raw_stamp_ns

TICKS_A_SECOND = 20
"""The recorder counts time in ticks, so a stall of its own process uses up no pre- or post-roll."""

_PRE_ROLL_TICKS = TICKS_A_SECOND
_STAMPED = ("JointState", "JointTrajectory", "Stamped", "Image")
_STALL_NS = NS // 4
_RESTART_TICKS = MAX_SILENCE_S * TICKS_A_SECOND
# What a stalled reader has missed comes again after the writer's next heartbeat, which Fast DDS
# sends every 3 s. Until then, the topic seems silent.
_RESEND_TICKS = 4 * TICKS_A_SECOND


class Arrivals(NamedTuple):
    messages: list[RawMessage]
    lost: Counter[str]
    """By topic: those that were published before them, and never came."""


class RecentMessages:
    """Keeps the last second of every recorded topic, and each latched message.

    Use it only on the thread that serves the subscriptions.
    """

    def __init__(self, arrivals: Callable[[], Arrivals], clock_ns: Callable[[], int]) -> None:
        self._arrivals = arrivals
        self._clock_ns = clock_ns
        self._recent: deque[list[RawMessage]] = deque([[]])
        self._latched: dict[str, RawMessage] = {}
        """What was in force when the oldest message of `_recent` arrived."""
        self._tick = 0
        self._ticked_ns = clock_ns()
        self._heard: dict[str, int] = {}
        self._flowing_since: dict[str, int] = {}
        self._last: dict[BagTopic, bytes] = {}
        self._excused: dict[str, int] = {}
        """Until which tick each topic may be silent, after a stall of this process."""

    def collect(self) -> Arrivals:
        """Return what has arrived since the last call."""
        messages, lost = self._arrivals()
        self._recent[-1] += messages
        for name in {topic.name for topic, _, _ in messages}:
            if self._tick - self._heard.get(name, -math.inf) > _RESTART_TICKS:
                self._flowing_since[name] = self._tick
            self._heard[name] = self._tick
        self._last.update({topic: data for topic, _, data in messages})
        return Arrivals(messages, lost)

    def tick(self) -> None:
        before_ns, self._ticked_ns = self._ticked_ns, self._clock_ns()
        if self._ticked_ns - before_ns > _STALL_NS:
            recent = (name for name, tick in self._heard.items() if self._is_recent(tick))
            self._excused |= dict.fromkeys(recent, self._tick + _RESEND_TICKS)
        self._tick += 1
        self._recent.append([])
        if len(self._recent) > _PRE_ROLL_TICKS + 1:
            self._latched.update({m[0].name: m for m in self._recent.popleft() if m[0].latched})

    def pre_roll(self) -> list[RawMessage]:
        """List the latched messages that were in force a second ago, and all collected since."""
        recent = [message for messages in self._recent for message in messages]
        # With its true time of arrival, a latched message would make a player wait for hours.
        begin_ns = recent[0][1] if recent else self._clock_ns()
        return [(topic, begin_ns, data) for topic, _, data in self._latched.values()] + recent

    def trails(self, stamp_ns: int) -> bool:
        """Whether a stream that is still flowing has yet to reach that time."""
        return any(
            0 < stamp_ns - raw_stamp_ns(data) < SAME_CLOCK_NS
            for topic, data in self._last.items()
            if topic.type.endswith(_STAMPED)
            and (self._is_recent(self._heard[topic.name]) or self._is_excused(topic))
        )

    def rates_hz(self) -> dict[str, int]:
        """Measure each stream's rate over the last second."""
        ticks = list(self._recent)[:-1]
        counts = Counter(topic.name for messages in ticks for topic, _, _ in messages)
        streams = sorted(topic.name for topic in self._last if topic.type.endswith(_STAMPED))
        return {name: round(counts[name] * TICKS_A_SECOND / (len(ticks) or 1)) for name in streams}

    def unlatch(self, topic: BagTopic) -> None:
        self._latched.pop(topic.name, None)

    def has_delivered(self, topic: BagTopic) -> bool:
        return topic.name in self._heard

    def flowing_s(self, topic: BagTopic) -> float:
        """Measure how long a topic has been flowing.

        A silence, as when its node restarts, starts the count again.
        """
        return (self._tick - self._flowing_since.get(topic.name, self._tick)) / TICKS_A_SECOND

    def silence_s(self, topic: BagTopic) -> float:
        if self._is_excused(topic):
            return 0.0
        return (self._tick - self._heard.get(topic.name, -math.inf)) / TICKS_A_SECOND

    def _is_recent(self, tick: int) -> bool:
        return self._tick - tick <= _PRE_ROLL_TICKS

    def _is_excused(self, topic: BagTopic) -> bool:
        return self._tick < self._excused.get(topic.name, 0)
