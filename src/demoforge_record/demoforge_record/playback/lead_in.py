"""The way from where the tools are to where a recording starts.

A tool only repeats what its hand does after engaging. So a player engages with the hands at the
tools, and moves them to the recording's start as an operator would.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from demoforge_control.modes.anchor import Anchor
from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.space import conversion
from demoforge_core.geometry.poses import Pose, blend, difference, flatten, invert, unflatten
from demoforge_core.streams.samples import NS
from demoforge_core.streams.tracked_input import MOTION, WORLD, Controls, InputSample, TrackedPose
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import decode as decode_record
from demoforge_record.playback.schedule import Heard, InputRecording
from demoforge_ros import topics
from demoforge_ros.messages import decode

_SPEED, _TURN_SPEED = 0.2, 1.0
_RATE_HZ = 50
_MIN_STEPS = 5
_UNTURNED = np.eye(3)


@dataclass(frozen=True)
class RigPose:
    binding: ProfileBinding
    origin: Pose
    """The tracking space's, in the world."""
    tools: Mapping[str, Pose]
    """Each in its arm's base frame."""

    def frame_in_base(self, arm: str, frame: str) -> Pose:
        """Give a hand's frame, `tracking` or `world`, in an arm's base frame."""
        arms = self.binding.names.robot.arms
        base = arms[arm].carrier_T_base()
        if carrier := arms[arm].carrier:
            base = arms[carrier].carrier_T_base() @ self.tools[carrier] @ base
        if frame == WORLD:
            return invert(base)
        return invert(base) @ self.origin @ conversion(self.binding.profile.session)


def lead_in(
    rig: RigPose,
    start: Iterable[Heard],
    triggers: Mapping[str, Controls],
    anchors: Mapping[str, Anchor],
) -> InputRecording:
    """Make the input to engage on and to play before a recording. Its sticks are at rest.

    Args:
        start: The recording's first sample of each kind.
        triggers: Each side's controls as last played. They start from there, as the grips do.
        anchors: For each arm whose tool was not at its hand in the recording, where both were.
    """
    ways: list[tuple[str, InputSample, InputSample]] = []
    seconds = 0.0
    for part, last in start:
        if isinstance(last, Controls):
            ways.append((part, triggers.get(part, Controls()), last))
            continue
        first = _engaging_pose(rig, part, last, anchors)
        shift, turn = difference(first, unflatten(last.flat))
        seconds = max(seconds, math.hypot(*shift) / _SPEED, math.hypot(*turn) / _TURN_SPEED)
        ways.append((part, TrackedPose(0, flatten(first), last.frame), last))
    steps = max(math.ceil(seconds * _RATE_HZ), _MIN_STEPS)
    return InputRecording.of(
        (part, _between(first, last, step / steps, step * NS // _RATE_HZ))
        for step in range(steps + 1)
        for part, first, last in ways
    )


def recorded_anchors(path: Path, arms: Iterable[str], from_ns: int) -> dict[str, Anchor]:
    """Find each arm's goal and target when it was first engaged, in a bag of ours."""
    bag = Bag(path)
    found = {arm: next(_anchors(bag, arm, from_ns), None) for arm in arms}
    return {arm: anchor for arm, anchor in found.items() if anchor}


def _anchors(bag: Bag, arm: str, from_ns: int) -> Iterator[Anchor]:
    """Pair each goal with the last target before the next goal, which has just reached it."""
    kinds = {
        name: topic
        for topic in (topics.GOAL, topics.TARGET_POSE, topics.CONTROL_STATE)
        for name in bag.types
        if name.endswith(f"/{topic.of(arm).name}")
    }
    engaged, goal, target = False, None, None
    for record in bag.records(kinds):
        if decode.raw_stamp_ns(record.data) < from_ns:
            continue
        topic, message = kinds[record.topic.name], decode_record(record)
        if topic == topics.CONTROL_STATE:
            engaged = decode.control(message).mode.engaged
        elif topic == topics.TARGET_POSE:
            target = decode.pose(message)
        else:
            if goal and target and goal.tracked and target.stamp_ns > goal.stamp_ns:
                yield Anchor(unflatten(goal.pose), unflatten(target.values))
            goal = decode.goal(message) if engaged else None


def _engaging_pose(
    rig: RigPose, side: str, start: TrackedPose, anchors: Mapping[str, Anchor]
) -> Pose:
    """Give the hand's pose from which the way to `start` brings its tool to where it was."""
    hand, roles = unflatten(start.flat), rig.binding.roles
    arm = next((arm for arm, role in roles.items() if role.side == side), None)
    if arm is None or start.frame == MOTION:
        return hand
    to_base, offset = rig.frame_in_base(arm, start.frame), roles[arm].offset
    goal = rig.tools[arm]
    if arm in anchors and rig.binding.profile.session.clutch:
        last_goal = to_base @ hand @ offset
        last_tool = anchors[arm].target(last_goal, 1.0, _UNTURNED)
        goal = Anchor(last_tool, last_goal).target(rig.tools[arm], 1.0, _UNTURNED)
    return invert(to_base) @ goal @ invert(offset)


def _between(first: InputSample, last: InputSample, share: float, stamp_ns: int) -> InputSample:
    if isinstance(first, TrackedPose) and isinstance(last, TrackedPose):
        pose = blend(unflatten(first.flat), unflatten(last.flat), share)
        return TrackedPose(stamp_ns, flatten(pose), last.frame)
    assert isinstance(first, Controls)
    assert isinstance(last, Controls)
    trigger = first.trigger + share * (last.trigger - first.trigger)
    return Controls(stamp_ns, trigger, first.squeeze + share * (last.squeeze - first.squeeze))
