"""Proposes a mapping for a bag. It imports as it is, and a person should still check it."""

import copy
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from demoforge_core.config.base import unused_name
from demoforge_formats.rosbag2.mapped.channels import other_channels
from demoforge_formats.rosbag2.mapped.description import DescribedJoints, described_joints
from demoforge_formats.rosbag2.mapped.guessing import find_arms
from demoforge_formats.rosbag2.mapped.mapping import (
    TOLERANCE_S,
    BagMapping,
    MappedTopic,
    PoseFeed,
)
from demoforge_formats.rosbag2.mapped.names import is_base_frame, is_world_frame
from demoforge_formats.rosbag2.mapped.proposed_arm import ProposedArm, propose_arm
from demoforge_formats.rosbag2.mapped.sampling import TopicSample, sample_topics
from demoforge_formats.rosbag2.mapped.trajectory import TRAJECTORY
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.images import IMAGE_TYPES

_SAME_CLOCK_S = 1.0
_TOLERATED_PERIODS = 3
_SAYS_NOTHING = re.compile(r"image\w*|compressed|color|rgb|cameras|preview")


@dataclass(frozen=True)
class MappingProposal:
    mapping: dict[str, Any]
    """As it would stand in the file. Empty if the bag has nothing to map."""
    remarks: list[str]
    plain: BagMapping | None
    """The mapping without a guess in it, if the arms' joints and commands leave no doubt."""


def propose(bag: Bag) -> MappingProposal:
    samples, described = sample_topics(bag), described_joints(bag)
    usable = [sample for sample in samples if not sample.fault]
    steady = _steady(usable, described)
    proposed: dict[str, ProposedArm] = {}
    found = find_arms(steady, usable, described)
    for arm in found:
        name = "_".join(sorted(arm.marks)) if len(found) > 1 else ""
        name = f"arm_{name}" if name[:1].isdigit() else name
        proposed[unused_name(name or "arm", proposed)] = propose_arm(arm, steady, usable, described)
    arms = {name: arm.mapping for name, arm in proposed.items()}
    mapping = BagMapping.model_construct(arms=arms, cameras=_cameras(steady))
    by_topic = {sample.name: sample for sample in samples}
    remarks = [text for name, arm in proposed.items() for text in _remarks(name, arm, by_topic)]
    if samples and not arms:
        remarks.append("no arm is proposed: no JointState topic holds joints that may be one's.")
    mapping = mapping.model_copy(update={"channels": other_channels(samples, mapping, remarks)})
    document = _document(mapping, by_topic)
    return MappingProposal(document, remarks, _plain(document, proposed))


def _remarks(name: str, arm: ProposedArm, samples: dict[str, TopicSample]) -> Iterator[str]:
    yield from (f"check arms.{name}: {doubt}." for doubt in arm.doubts)
    if not (arm.mapping.command or arm.mapping.target):
        yield f"arms.{name} has no command: no topic holds targets that its joints follow."
    for stream in arm.guessed_ends:
        yield f"check arms.{name}.{stream}: open and closed are a guess, as the bag names no end."
    for stream, feed in arm.mapping.feeds().items():
        frame = samples[feed.topic].frame
        if isinstance(feed, PoseFeed) and not (is_base_frame(frame) or is_world_frame(frame)):
            yield f"give arms.{name}.{stream} a `frame`, base or world: its own is {frame!r}."


def _plain(document: dict[str, Any], arms: dict[str, ProposedArm]) -> BagMapping | None:
    if not arms or any(arm.doubts for arm in arms.values()):
        return None
    document = copy.deepcopy(document)
    for name, arm in arms.items():
        for stream in arm.guessed_ends:
            del document["arms"][name][stream]["open"], document["arms"][name][stream]["closed"]
    return BagMapping.model_validate(document)


def _steady(samples: Sequence[TopicSample], described: DescribedJoints) -> list[TopicSample]:
    """Keep the topics that run for more than half of the main one's time, and so all meet."""
    states = [arm.sample for arm in find_arms(samples, samples, described)]
    images = [sample for sample in samples if sample.type in IMAGE_TYPES]
    if not (main := max(states or images, key=lambda sample: sample.length_s, default=None)):
        return []
    length_ns = main.last_ns - main.first_ns
    return [
        sample
        for sample in samples
        if min(sample.last_ns, main.last_ns) - max(sample.first_ns, main.first_ns) > 0.6 * length_ns
    ]


def _cameras(samples: Sequence[TopicSample]) -> dict[str, MappedTopic]:
    topics = [sample.name for sample in samples if sample.type in IMAGE_TYPES]
    cameras: dict[str, MappedTopic] = {}
    for topic in topics:
        if f"{topic}/compressed" not in topics:
            parts = (
                part for part in topic.split("/") if part and not _SAYS_NOTHING.fullmatch(part)
            )
            name = "_".join(dict.fromkeys(parts)) or "camera"
            cameras[unused_name(name, cameras)] = MappedTopic(topic=topic)
    return cameras


def _document(mapping: BagMapping, samples: dict[str, TopicSample]) -> dict[str, Any]:
    """Write a mapping as its YAML would have it, and choose each topic's clock.

    Headers are used if they are all on one clock, or else where they are on the recorder's.
    """
    delays = [samples[feed.topic].delay_s for _, feed in mapping.feeds()]
    stamped = [delay for delay in delays if delay is not None]
    if not delays:
        return {}
    one_clock = len(stamped) == len(delays) and max(stamped) - min(stamped) < _SAME_CLOCK_S

    def entry(feed: MappedTopic, steady: bool) -> object:
        sample, keys = samples[feed.topic], feed.model_dump(mode="json", exclude_defaults=True)
        if not one_clock and abs(sample.delay_s or 0) >= _SAME_CLOCK_S:
            keys["time"] = "receive"
        tolerance_s = _TOLERATED_PERIODS * sample.period_s
        if steady and sample.type != TRAJECTORY and tolerance_s > 1.1 * TOLERANCE_S:
            keys["tolerance_s"] = math.ceil(tolerance_s * 10) / 10
        return keys if len(keys) > 1 else feed.topic

    arms = {
        name: {"joint_names": list(arm.joint_names)}
        | {stream: entry(feed, stream != "gripper_command") for stream, feed in arm.feeds().items()}
        for name, arm in mapping.arms.items()
    }
    cameras = {name: entry(feed, True) for name, feed in mapping.cameras.items()}
    channels = {name: entry(feed, False) for name, feed in (mapping.channels or {}).items()}
    parts = {"arms": arms, "cameras": cameras}
    head = {"time": mapping.time, "tolerance_s": mapping.tolerance_s}
    return head | {key: part for key, part in parts.items() if part} | {"channels": channels}
