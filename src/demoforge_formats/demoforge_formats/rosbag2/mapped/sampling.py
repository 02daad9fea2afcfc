"""A look at each topic of a bag, to guess what it is."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from demoforge_core.streams.samples import NS
from demoforge_record.bags import fields
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import UndecodableError, decode
from demoforge_record.bags.fields import FieldError
from demoforge_record.bags.images import IMAGE_TYPES, ImageError, image_size

_SAMPLES = 400
_MAX_KEPT_BYTES = 16 * 1024
# What ROS says about itself, and transforms, whose rows are not one signal.
_NOT_SIGNALS = (
    *("rcl_interfaces/", "rosgraph_msgs/", "diagnostic_msgs/", "rosbag2_interfaces/"),
    *("lifecycle_msgs/", "action_msgs/", "statistics_msgs/", "visualization_msgs/", "tf2_msgs/"),
)


@dataclass
class TopicSample:
    name: str
    type: str
    messages: list[Any] = field(default_factory=list)
    """Spread over the bag. None of an image topic are kept."""
    received_ns: list[int] = field(default_factory=list)
    arrivals_ns: "array[int]" = field(default_factory=lambda: array("q"))
    """Of every message that came after the clock had started."""
    frame: str = ""
    delay_s: float | None = None
    """From its header's stamp to its arrival. None without headers, infinite without stamps."""
    fault: str = ""
    """Why it can be no stream."""
    joint_groups: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """Several nodes may share a topic, each with its own joints."""

    @cached_property
    def first_ns(self) -> int:
        return min(self.arrivals_ns, default=0)

    @cached_property
    def last_ns(self) -> int:
        return max(self.arrivals_ns, default=0)

    @property
    def length_s(self) -> float:
        return (self.last_ns - self.first_ns) / NS

    @property
    def period_s(self) -> float:
        """The mean time between messages, apart from rare long silences."""
        if len(gaps := np.diff(np.sort(self.arrivals_ns))) == 0:
            return 0.0
        usual = gaps[gaps <= 3 * np.quantile(gaps, 0.9, method="lower")]
        return float(usual.mean()) / NS


def sample_topics(bag: Bag) -> list[TopicSample]:
    """Sample the topics that have messages and may be signals, in the order of names."""
    samples = {
        name: TopicSample(name, kind)
        for name, kind in sorted(bag.types.items())
        if bag.counts[name]
        if not (kind.startswith(_NOT_SIGNALS) or "/srv/" in kind or kind.endswith("/CameraInfo"))
        if not name.endswith("robot_description")
    }
    for record in bag.records(samples):
        name = record.topic.name
        sample = samples[name]
        # Under simulated time, a message from before /clock is received at zero.
        if not record.received_ns and bag.first_ns:
            continue
        number = len(sample.arrivals_ns)
        sample.arrivals_ns.append(min(record.received_ns, 2**63 - 1))
        is_image = sample.type in IMAGE_TYPES
        if is_image and number and not sample.fault:
            continue
        # Not every nth, which could fall in step with one of two nodes that take turns.
        if number > 10 and (number * 0.6180339887) % 1 > _SAMPLES / bag.counts[name]:
            continue
        try:
            message = decode(record)
            if is_image:
                image_size(message)
            elif len(record.data) > _MAX_KEPT_BYTES and not hasattr(message, "joint_names"):
                raise FieldError("its messages are too large for a table")
        except (UndecodableError, FieldError, ImageError) as error:
            sample.fault = "" if sample.messages else str(error)
        else:
            _note(sample, message, record.received_ns, keep=not is_image)
    return [sample for sample in samples.values() if sample.arrivals_ns]


def _note(sample: TopicSample, message: Any, received_ns: int, keep: bool) -> None:
    sample.fault, sample.frame = "", fields.header_frame(message)
    # The least, since a latched or queued message is older than its clock is off.
    if (stamp_ns := fields.header_stamp_ns(message)) is not None:
        delay_s = (received_ns - stamp_ns) / NS if stamp_ns else float("inf")
        sample.delay_s = delay_s if sample.delay_s is None else min(delay_s, sample.delay_s)
    if keep:
        sample.messages.append(message)
        sample.received_ns.append(received_ns)
        if names := tuple(fields.joint_names(message)):
            known = (group for group in sample.joint_groups if set(group) == set(names))
            sample.joint_groups[next(known, names)] += 1
