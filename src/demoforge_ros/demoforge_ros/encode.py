"""Samples to messages.

rclpy sends an int or a float32 in a float64 field as garbage, so every number is cast here.
"""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TransformStamped, WrenchStamped
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from demoforge_core.documents import Document
from demoforge_core.poses import Array
from demoforge_core.robot import GRIPPER
from demoforge_core.samples import NS, ControlSample, JointSample, SimState, VectorSample
from demoforge_ros.decode import CONTROL_FIELDS, SIM_ARRAYS, SIM_BLOCKS
from demoforge_ros.topics import WORLD_FRAME


def time(stamp_ns: int) -> Time:
    return Time(sec=stamp_ns // NS, nanosec=stamp_ns % NS)


def joints(sample: JointSample, names: Sequence[str], frame: str) -> JointState:
    """The gripper comes last. Its velocity and effort are not measured, and read zero."""
    message = _stamped(JointState(), sample.stamp_ns, frame)
    message.name = [*names, GRIPPER]
    message.position = _doubles(sample.position, sample.gripper)
    if sample.velocity is not None:
        message.velocity = _doubles(sample.velocity, 0)
    if sample.effort is not None:
        message.effort = _doubles(sample.effort, 0)
    return message


def pose(sample: VectorSample, frame: str) -> PoseStamped:
    message = _stamped(PoseStamped(), sample.stamp_ns, frame)
    _fill_pose(message.pose.position, message.pose.orientation, sample.values)
    return message


def transform(sample: VectorSample, frame: str, child_frame: str) -> TransformStamped:
    message = _stamped(TransformStamped(child_frame_id=child_frame), sample.stamp_ns, frame)
    _fill_pose(message.transform.translation, message.transform.rotation, sample.values)
    return message


def wrench(sample: VectorSample, frame: str) -> WrenchStamped:
    message = _stamped(WrenchStamped(), sample.stamp_ns, frame)
    f, t = message.wrench.force, message.wrench.torque
    f.x, f.y, f.z, t.x, t.y, t.z = _doubles(sample.values)
    return message


def control(sample: ControlSample, names: Sequence[str], frame: str) -> JointState:
    message = _stamped(JointState(), sample.stamp_ns, frame)
    message.name = [*CONTROL_FIELDS, *(f"filtered/{name}" for name in names)]
    values: Iterable[float] = (
        sample.tick,
        sample.mode,
        sample.pos_scale,
        sample.sigma_min,
        sample.gamma,
        sample.ls_scale,
        *divmod(sample.leader_stamp_ns, NS),
        *divmod(sample.follower_stamp_ns, NS),
        sample.leader_age_s,
        sample.follower_age_s,
        sample.request,
        sample.deadman_held,
        sample.next_pos_scale,
        *divmod(sample.action_stamp_ns, NS),
        sample.follower_ready,
        sample.policy_ready,
        *sample.filtered.tolist(),
    )
    message.position = array("d", values)
    return message


def sim_state(state: SimState) -> JointTrajectory:
    message = _stamped(JointTrajectory(), state.stamp_ns, WORLD_FRAME)
    blocks = [array("d", (state.tick, state.time, state.resets, state.success))]
    blocks += [_doubles(getattr(state, name)) for name in SIM_ARRAYS]
    message.joint_names = list(SIM_BLOCKS)
    message.points = [JointTrajectoryPoint(positions=block) for block in blocks]
    return message


def jpeg(data: bytes, stamp_ns: int, frame: str) -> CompressedImage:
    message = CompressedImage(format="rgb8; jpeg compressed bgr8", data=array("B", data))
    return _stamped(message, stamp_ns, frame)


def document(content: Document) -> String:
    return String(data=content.model_dump_json())


def _stamped(message: Any, stamp_ns: int, frame: str) -> Any:
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = divmod(stamp_ns, NS)
    message.header.frame_id = frame
    return message


def _doubles(values: Array, *more: float) -> "array[float]":
    return array("d", [*values.tolist(), *more])


def _fill_pose(p: Any, q: Any, flat: Array) -> None:
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = _doubles(flat)
