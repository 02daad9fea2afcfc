"""Gathers one stream's numbers from its topic's messages."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_formats.rosbag2.mapped.mapping import Clock, JointFeed, MappedTopic, NumberFeed
from demoforge_record.bags import fields
from demoforge_record.bags.fields import FieldError
from demoforge_record.bags.images import ImageError, image_size

Row = dict[str, float]
Pick = Callable[[Any], Row | None]
"""A message's numbers by column, or None if it is meant for another stream."""

_MAX_CAUSES = 5


class TopicSamples:
    def __init__(self, key: str, feed: MappedTopic, clock: Clock, pick: Pick) -> None:
        self.key, self.feed = key, feed
        self.columns: tuple[str, ...] = ()
        self.refused: Counter[str] = Counter()
        """Messages, by cause."""
        self.has_receive_times = False
        self.frame = ""
        """That of the latest message's header."""
        self._before_clock = 0
        self._other_joints: dict[str, None] = {}
        self._clock, self._pick = feed.time or clock, pick
        self._stamps, self._numbers, self._values = array("q"), array("q"), array("d")

    def __len__(self) -> int:
        return len(self._stamps)

    def add(self, message: Any, received_ns: int, number: int) -> None:
        """Add a message's row. `number` counts the topic's messages."""
        try:
            if (row := self._pick(message)) is None:
                self._other_joints |= dict.fromkeys(fields.joint_names(message))
                return
            stamp_ns = fields.header_stamp_ns(message) if self._clock == "header" else None
            if self._stamps and tuple(row) != self.columns:
                raise FieldError("it differs in size from the first message")
            if not self._stamps and (received_ns if stamp_ns is None else stamp_ns) == 0:
                self._before_clock += 1
                return
            if stamp_ns == 0:
                raise FieldError("its header has no stamp (set `time: receive`)")
        except (FieldError, ImageError) as error:
            self.refuse(str(error))
            return
        self.columns, self.frame = tuple(row), fields.header_frame(message)
        self.has_receive_times |= stamp_ns is None
        self._stamps.append(min(received_ns, 2**63 - 1) if stamp_ns is None else stamp_ns)
        self._numbers.append(number)
        self._values.extend(row.values())

    def refuse(self, cause: str) -> None:
        listed = cause in self.refused or len(self.refused) < _MAX_CAUSES
        self.refused[cause if listed else "of other faults"] += 1

    def why_empty(self) -> str:
        topic = self.feed.topic
        if self.refused:
            return f"no message on {topic} will do, as {self.refused.most_common(1)[0][0]}."
        if self._before_clock:
            return f"no message on {topic} has a stamp (set `time: receive`)."
        if self._other_joints:
            return f"{topic} has none of those joints. It has {', '.join(self._other_joints)}."
        return f"{topic} has no messages."

    def problems(self) -> list[str]:
        causes = dict(self.refused)
        if repeats := len(self) - len(np.unique(self._stamps)):
            causes["it repeats an earlier stamp"] = repeats
        return [f"ignored {n} message(s) on {self.feed.topic}, as {c}" for c, n in causes.items()]

    def arrays(self) -> tuple[NDArray[np.int64], Array, NDArray[np.int64]]:
        """Give the stamps in order and without repeats, their rows, and their messages' numbers."""
        stamps, order = np.unique(np.array(self._stamps, dtype=np.int64), return_index=True)
        values = np.array(self._values).reshape(len(self), len(self.columns))
        return stamps, values[order], np.array(self._numbers, dtype=np.int64)[order]


def pick_joints(field: str, names: Sequence[str], with_rates: bool = False) -> Pick:
    """Make a function that picks the named joints from a message.

    With rates, the velocities and then the efforts follow, as NaN where there are none.
    """

    def pick(message: Any) -> Row | None:
        if (values := fields.by_joint(message, field, names)) is None:
            return None
        check_finite(values)
        for rate in ("velocity", "effort") if with_rates else ():
            found = None
            if field in ("", "position"):
                with suppress(FieldError):
                    found = fields.by_joint(message, rate, names)
            values += found or [math.nan] * len(names)
        return {str(column): value for column, value in enumerate(values)}

    return pick


def pick_vector(feed: NumberFeed, width: int, meaning: str) -> Pick:
    def pick(message: Any) -> Row:
        row = fields.numbers(message, feed.field)
        if len(row) != width:
            fix = "`joint`" if width == 1 and fields.joint_names(message) else "`field`"
            raise FieldError(f"it has {len(row)} numbers, and {meaning} is {width} (set {fix})")
        check_finite(list(row.values()))
        return row

    return pick


def pick_channel(feed: JointFeed) -> Pick:
    """Make a function that picks a channel's numbers from a message.

    A message that names its joints is matched by the names of the first.
    """
    names = list(feed.joint_names or ())

    def pick(message: Any) -> Row | None:
        given = fields.joint_names(message)
        if not names and given and len(given) == len(fields.numbers(message, feed.field)):
            names.extend(given)
        if names:
            values = fields.by_joint(message, feed.field, names)
            return None if values is None else dict(zip(names, values, strict=True))
        if not (row := fields.numbers(message, feed.field)):
            raise FieldError("it has no numbers")
        return row

    return pick


def pick_frame(message: Any) -> Row:
    """Note an image's size as a column's name, so that a frame of another size is refused."""
    return {str(image_size(message)): 0.0}


def check_finite(values: Sequence[float]) -> None:
    if not all(map(math.isfinite, values)):
        raise FieldError("it has a value that is not finite")
