"""Numbers that are no arm's stream."""

from collections.abc import Iterable, Iterator

import numpy as np

from demoforge_core.config.base import unused_name, unused_names
from demoforge_core.streams.series import Channel
from demoforge_data.take.vectors.layout import TIME
from demoforge_formats.rosbag2.mapped.mapping import BagMapping, GripperFeed, JointFeed
from demoforge_formats.rosbag2.mapped.sampling import TopicSample
from demoforge_formats.rosbag2.mapped.span import MAX_DURATION_S, TakeInterval
from demoforge_formats.rosbag2.mapped.tracks import TopicSamples
from demoforge_formats.rosbag2.mapped.trajectory import TRAJECTORY
from demoforge_record.bags import fields
from demoforge_record.bags.fields import FieldError
from demoforge_record.bags.images import IMAGE_TYPES


def other_channels(
    samples: Iterable[TopicSample], mapping: BagMapping, remarks: list[str]
) -> dict[str, JointFeed]:
    """Propose a channel for each topic of numbers, and each joint, that is not mapped."""
    used_topics = {feed.topic for _, feed in mapping.feeds()}
    channels: dict[str, JointFeed] = {}
    for sample in samples:
        used = sample.name in used_topics
        if sample.fault or sample.type in IMAGE_TYPES:
            if not used:
                remarks.append(f"{sample.name} is left out: {sample.fault or 'it is no camera'}.")
            continue
        if used and sample.type == TRAJECTORY:
            continue
        try:
            row = fields.numbers(sample.messages[0], "")
        except FieldError as error:
            if not used:
                remarks.append(f"{sample.name} is left out: {error}.")
            continue
        groups: list[tuple[str, ...] | None] = [None] if row and not used else []
        if len(row) == len(fields.joint_names(sample.messages[0])) > 0:
            taken = set(_used_joints(mapping, sample.name))
            rest = (
                dict.fromkeys(n for n in group if n not in taken) for group in sample.joint_groups
            )
            groups = list(dict.fromkeys(tuple(names) for names in rest if names))
        for names in groups:
            name = unused_name(sample.name, channels)
            channels[name] = JointFeed(topic=sample.name, joint_names=names)
            if sample.delay_s == np.inf:
                channels[name] = channels[name].model_copy(update={"time": "receive"})
    return channels


def cut_channel(track: TopicSamples, span: TakeInterval) -> Channel | None:
    """Cut a channel to the take.

    One that last spoke before the take keeps that value, in a row at the start.
    """
    rows = span.within(track)
    if not rows and (before := span.around(track)).t[0] < 0:
        if before.t[before.latest(0.0)] < -MAX_DURATION_S:
            return None
        rows = before.held_at(np.zeros(1))
    # Drivers fill what they do not measure with NaN.
    measured = np.isfinite(rows.values).any(axis=0)
    names = unused_names((track.columns[column] for column in np.flatnonzero(measured)), [TIME])
    return Channel(rows.t, rows.values[:, measured], names) if measured.any() else None


def _used_joints(mapping: BagMapping, topic: str) -> Iterator[str]:
    for arm in mapping.arms.values():
        for feed in arm.feeds().values():
            if feed.topic == topic and isinstance(feed, JointFeed):
                yield from feed.joint_names or arm.joint_names
            elif feed.topic == topic and isinstance(feed, GripperFeed) and feed.joint:
                yield feed.joint
