"""Converts samples to messages.

rclpy sends an int or a float32 in a float64 field as garbage, so every number is cast here.
"""

from array import array
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TransformStamped, WrenchStamped
from sensor_msgs.msg import CameraInfo, CompressedImage, JointState, Joy
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from demoforge_core.geometry.distortion import COEFFICIENT_COUNTS
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.documents import Document
from demoforge_core.streams.samples import (
    NS,
    ControlSample,
    GoalSample,
    JointSample,
    SimState,
    VectorSample,
)
from demoforge_core.streams.tracked_input import AXES, BUTTONS, InputSample, TrackedPose
from demoforge_core.task.camera_calibration import CameraCalibration
from demoforge_ros.messages.decode import CONTROL_FIELDS, GOAL_FIELDS, SIM_ARRAYS, SIM_BLOCKS
from demoforge_ros.topics import WORLD_FRAME

Columns: TypeAlias = Sequence[Sequence[float]]
Named: TypeAlias = tuple[Sequence[str], Columns]


def time(stamp_ns: int) -> Time:
    return Time(sec=stamp_ns // NS, nanosec=stamp_ns % NS)


def named(
    stamp_ns: int, names: Iterable[str], columns: Columns, frame: str = WORLD_FRAME
) -> JointState:
    """Make a JointState from columns: its positions, then any velocities and efforts."""
    message = _stamped(JointState(name=list(names)), stamp_ns, frame)
    for field, values in zip(("position", "velocity", "effort"), columns, strict=False):
        setattr(message, field, array("d", values))
    return message


def joints(sample: JointSample, names: Sequence[str], frame: str) -> JointState:
    return named(sample.stamp_ns, *joint_columns(sample, names), frame)


def joint_columns(sample: JointSample, names: Sequence[str], fingers: Iterable[str] = ()) -> Named:
    """Lay a joint sample out as names and columns.

    The gripper and any fingers come last. Their velocity and effort read zero.
    """
    grip = [sample.gripper, *(() if sample.fingers is None else sample.fingers.tolist())]
    rates = (sample.velocity, sample.effort)
    columns: list[list[float]] = [
        [] if each is None else each.tolist() + [0.0] * len(grip) for each in rates
    ]
    names = [*names, GRIPPER, *(() if sample.fingers is None else fingers)]
    return names, [sample.position.tolist() + grip, *columns]


def goal_columns(sample: GoalSample, fingers: Iterable[str]) -> Named:
    names, flags = list(GOAL_FIELDS), (sample.tracked, sample.relative, sample.losses)
    values = [*sample.pose.tolist(), *sample.velocity.tolist(), *flags]
    values += (sample.pull, sample.tunings, sample.unrest)
    if sample.gripper is not None:
        names, values = [*names, GRIPPER], [*values, sample.gripper]
    if sample.fingers is not None:
        names += (f"fingers/{name}" for name in fingers)
        values += sample.fingers.tolist()
    return names, [values]


def tracked(sample: InputSample, frame_prefix: str = "") -> PoseStamped | Joy:
    if isinstance(sample, TrackedPose):
        return pose(VectorSample(sample.stamp_ns, sample.flat), frame_prefix + sample.frame)
    axes, buttons = ([getattr(sample, name) for name in names] for names in (AXES, BUTTONS))
    return joy(sample.stamp_ns, axes, buttons, f"{frame_prefix}input")


def joy(stamp_ns: int, axes: Iterable[float], buttons: Iterable[int], frame: str) -> Joy:
    return _stamped(Joy(axes=array("f", axes), buttons=array("i", buttons)), stamp_ns, frame)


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


def control_columns(sample: ControlSample, names: Sequence[str]) -> Named:
    """Lay a tick's report out as names and columns. With no leader, no filtered joints follow."""
    filtered = [f"filtered/{name}" for name in names] if sample.filtered.size else []
    values: Sequence[float] = (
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
        sample.second_publisher,
        sample.follower_contested,
        sample.other_arm_fault,
        sample.too_near,
        *sample.filtered.tolist(),
    )
    return [*CONTROL_FIELDS, *filtered], [values]


def sim_state(state: SimState, frame: str = WORLD_FRAME) -> JointTrajectory:
    message = _stamped(JointTrajectory(), state.stamp_ns, frame)
    blocks = [array("d", (state.tick, state.time, state.resets, state.success))]
    blocks += [_doubles(getattr(state, name)) for name in SIM_ARRAYS]
    message.joint_names = list(SIM_BLOCKS)
    message.points = [JointTrajectoryPoint(positions=block) for block in blocks]
    return message


def jpeg(data: bytes, stamp_ns: int, frame: str) -> CompressedImage:
    message = CompressedImage(format="rgb8; jpeg compressed bgr8", data=array("B", data))
    return _stamped(message, stamp_ns, frame)


def camera_info(size: tuple[int, int], lens: CameraCalibration | None) -> CameraInfo:
    """Describe a camera, with no header. As in ROS, an uncalibrated one has matrices of zeros."""
    message = CameraInfo(width=size[0], height=size[1])
    if lens:
        message.k = [lens.fx, 0.0, lens.cx, 0.0, lens.fy, lens.cy, 0.0, 0.0, 1.0]
        message.r = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
        message.p = [lens.fx, 0.0, lens.cx, 0.0, 0.0, lens.fy, lens.cy, 0.0, 0.0, 0.0, 1.0, 0.0]
        message.distortion_model = lens.distortion_model
        message.d = list(lens.eight_coefficients()[: COEFFICIENT_COUNTS[lens.distortion_model]])
    return message


def document(content: Document) -> String:
    return String(data=content.model_dump_json())


def _stamped(message: Any, stamp_ns: int, frame: str) -> Any:
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = divmod(stamp_ns, NS)
    message.header.frame_id = frame
    return message


def _doubles(values: Array) -> "array[float]":
    return array("d", values.tolist())


def _fill_pose(p: Any, q: Any, flat: Array) -> None:
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = _doubles(flat)
