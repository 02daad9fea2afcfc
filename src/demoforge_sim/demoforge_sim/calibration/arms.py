"""What a take's joint readings say about its arms: when they pause, and how they stand."""

from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array, Pose, make_pose
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.series import JointStream, frame_times, interpolate
from demoforge_data.take.contents import Take
from demoforge_robot.kinematics.chain import chain_in_scene
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_sim.scene.kinematic_model import KinematicModel

STILL_S = 0.25
"""A pause reaches this far to each side of a view, which is more than a camera's delay."""

_STILL_RAD = np.radians(1.0)
_MOVED_RAD = np.radians(15)
_HALF_BACKLASH_RAD = np.radians(0.5)
_RATE_HZ = 40


@dataclass(frozen=True)
class ArmState:
    """An arm at the time of a view."""

    joints: Array
    gripper: float
    world_T_base: Pose
    approach: Array
    """For each joint, from -1 to 1: the way that it last turned, and so took up its backlash."""
    load: Array
    """Gravity's torque on each joint, in N m."""


class RobotGeometry:
    """Turns a robot's joint readings into the poses of its flanges."""

    def __init__(self, robot: RobotDescription) -> None:
        self.robot, self.posed = robot, KinematicModel(robot)
        self._data = mujoco.MjData(self.posed.model)
        self.kinematics = {
            name: Kinematics(chain_in_scene(self.posed.model, name, arm))
            for name, arm in robot.arms.items()
        }

    def base_T_flange(self, arm: str, joints: Array) -> Array:
        """Give the flange's pose for each row of joints."""
        tool_T_flange = make_pose(np.negative(self.robot.arms[arm].tool))
        return self.kinematics[arm].forward_all(joints) @ tool_T_flange

    def world_T_flange(self, arm: str, state: ArmState) -> Pose:
        return np.asarray(state.world_T_base @ self.base_T_flange(arm, state.joints[None])[0])

    def load(self, arm: str, joints: Array) -> Array:
        model, described = self.posed.model, self.robot.arms[arm]
        if described.floating:
            return np.zeros(len(joints))
        self.posed.arms[arm].put(joints)
        self._data.qpos = self.posed.qpos
        mujoco.mj_fwdPosition(model, self._data)
        mujoco.mj_fwdVelocity(model, self._data)
        dofs = [model.joint(f"{arm}/{joint}").dofadr[0] for joint in described.joints]
        return np.array(self._data.qfrc_bias[dofs])


class ArmMotion:
    """The motion of all the arms in one take.

    Raises:
        DemoforgeError: If the take's joints cannot be read as the robot's.
    """

    def __init__(self, take: Take, geometry: RobotGeometry) -> None:
        self._take, self._geometry = take, geometry
        self._streams = {arm: _joints_of(take, arm, geometry.robot) for arm in geometry.robot.arms}
        self._t = frame_times(max(each.t[-1] for each in self._streams.values()), _RATE_HZ)
        self._paths = {n: interpolate(self._t, s.t, s.position) for n, s in self._streams.items()}
        self._approaches = {arm: _approaches(path) for arm, path in self._paths.items()}

    def is_still(self, times: Array) -> NDArray[np.bool_]:
        reach = round(STILL_S * _RATE_HZ)
        padded = np.pad(np.hstack([*self._paths.values()]), ((reach, reach), (0, 0)), "edge")
        swing = np.ptp(sliding_window_view(padded, 2 * reach + 1, axis=0), axis=2).max(axis=1)
        still = np.interp(times, self._t, swing) < _STILL_RAD
        # Across a gap in the readings, an arm only seems to be still.
        for stream in self._streams.values():
            still &= np.abs(stream.t[stream.nearest(times)] - times) < STILL_S / 2
        return np.asarray(still)

    def moves(self, start_s: float, end_s: float) -> bool:
        """Whether any joint clearly moves between two times."""
        rows = slice(round(start_s * _RATE_HZ), round(end_s * _RATE_HZ) + 1)
        paths = np.hstack([path[rows] for path in self._paths.values()])
        return bool(len(paths) and np.ptp(paths, axis=0).max() > _MOVED_RAD)

    def states(self, time_s: float) -> dict[str, ArmState]:
        row = min(round(time_s * _RATE_HZ), len(self._t) - 1)
        return {
            arm: ArmState(
                path[row],
                self._gripper(arm, time_s),
                self._take.world_T_base(arm, [time_s])[0],
                self._approaches[arm][row],
                self._geometry.load(arm, path[row]),
            )
            for arm, path in self._paths.items()
        }

    def _gripper(self, arm: str, time_s: float) -> float:
        stream = self._take.arms[arm].gripper
        if not stream or stream.position is None or "gripper" in self._take.meta.arms[arm].unknown:
            return 0.0
        return float(np.interp(time_s, stream.t, stream.position))


def _joints_of(take: Take, arm: str, robot: RobotDescription) -> JointStream:
    name, joints = take.meta.take_name, take.arms[arm].joints if arm in take.arms else None
    if joints:
        joints = joints.rows(np.isfinite(joints.position).all(axis=1))
    if not joints:
        raise DemoforgeError(
            f"{name} has no joint positions for {robot.name}'s arm {arm!r}, and they are what "
            "places a camera. Record the take with teleop_real, or check --robot."
        )
    if "joints" in take.meta.arms[arm].unknown:
        raise DemoforgeError(
            f"{name}: the units of the joints of {arm!r} are unknown. Import the dataset again "
            "with --robot or --mapping."
        )
    if (count := joints.position.shape[1]) != len(robot.arms[arm].joints):
        raise DemoforgeError(
            f"{name} has {count} joints for {arm!r}, and {robot.name} has "
            f"{len(robot.arms[arm].joints)}. Name the robot that was recorded with --robot."
        )
    recorded, ours = take.meta.arms[arm].joint_names, robot.arms[arm].joints
    if sorted(recorded) == sorted(ours):
        return JointStream(joints.t, joints.position[:, [recorded.index(name) for name in ours]])
    return joints


def _approaches(path: Array) -> Array:
    approaches = np.zeros_like(path)
    for row, step in enumerate(np.diff(path, axis=0) / _HALF_BACKLASH_RAD):
        approaches[row + 1] = np.clip(approaches[row] + step, -1, 1)
    return approaches
