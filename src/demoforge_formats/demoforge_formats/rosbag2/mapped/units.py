"""What a mapped arm's numbers are in: as the mapping says, or else as the messages do."""

import numpy as np

from demoforge_core.robot.description import GRIPPER
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.units.conversion import quantities
from demoforge_data.take.units.stated import (
    CLOSURE,
    MAX_RAD,
    ArmUnits,
    GripperEnds,
    JointUnits,
    PoseUnits,
)
from demoforge_formats.rosbag2.mapped.mapping import ArmJointFeed, GripperFeed, PoseFeed
from demoforge_formats.rosbag2.mapped.names import is_base_frame, is_world_frame
from demoforge_formats.rosbag2.mapped.tracks import TopicSamples
from demoforge_ros import topics

_MAX_METRES = 50.0
_FRANKA_HAND = GripperEnds(open=0.04, closed=0)
_ENDS_BY_JOINT = {
    "robotiq_85_left_knuckle_joint": GripperEnds(open=0, closed=0.7929),
    "panda_finger_joint1": _FRANKA_HAND,
    "fer_finger_joint1": _FRANKA_HAND,
    "fr3_finger_joint1": _FRANKA_HAND,
}


def usual_ends(topic: str, joint: str | None, frame: str) -> GripperEnds | None:
    """Give the ends of a gripper whose driver is known: by its joint's name, or as our own."""
    arm = topic.rpartition("/")[0].rpartition("/")[2]
    if joint == GRIPPER and arm and frame.endswith(topics.BASE_FRAME.format(arm)):
        return CLOSURE
    known = (ends for name, ends in _ENDS_BY_JOINT.items() if (joint or "").endswith(name))
    return next(known, None)


def arm_units(
    tracks: dict[str, TopicSamples], raw: ArmStreams, base_pose: tuple[float, ...] | None
) -> ArmUnits:
    """Work out the units of an arm's streams, whose tracks are given by the mapping's keys."""
    units: dict[str, JointUnits | GripperEnds | PoseUnits | None] = {}
    for stream, values in quantities(raw).items():
        track = tracks[stream]
        if isinstance(feed := track.feed, ArmJointFeed):
            units[stream] = _joint_units(feed, float(np.abs(values).max()))
        elif isinstance(feed, GripperFeed):
            units[stream] = feed.ends() or usual_ends(feed.topic, feed.joint, track.frame)
        elif isinstance(feed, PoseFeed):
            units[stream] = _pose_units(feed, track.frame, float(np.abs(values[:, :3]).max()))
    return ArmUnits.model_validate(units | {"base_pose": base_pose})


def _joint_units(feed: ArmJointFeed, largest: float) -> JointUnits | None:
    """ROS asks for radians, so they are assumed unless the numbers rule them out."""
    if feed.unit is None and feed.scale == 1 and largest > MAX_RAD:
        return None
    return JointUnits(unit=feed.unit or "rad", scale=feed.scale, offset=feed.offset)


def _pose_units(feed: PoseFeed, frame_id: str, largest: float) -> PoseUnits | None:
    frame = feed.frame
    if frame is None and is_base_frame(frame_id):
        frame = "base"
    elif frame is None and is_world_frame(frame_id):
        frame = "world"
    if frame is None or (feed.unit is None and largest > _MAX_METRES):
        return None
    return PoseUnits(unit=feed.unit or "m", frame=frame, quaternions=feed.quaternions)
