"""Moves a drawn arm a little off its demonstrated path.

In demonstrations the tool is always where it should be, so a network could take its place for that
of the object and never look. A nudged arm has to look, and learns the way back.
"""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import flatten_all, unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.series import true_runs
from demoforge_robot.kinematics.chain import chain_in_scene
from demoforge_robot.kinematics.forward import Kinematics

_LEAST_LEVER_M = 0.15
"""A joint that hardly moves the tool is nudged as if it were this far from it."""
_ROOM_M, _LEAST_ROOM = 0.12, 0.12
"""Within that path length of a grasp or a release, nudges shrink, down to that share."""
_LEAST_CARRY_M, _MOST_SLIP = 0.005, 0.25
_TO_XYZW, _TO_WXYZ = np.array([0, 1, 2, 4, 5, 6, 3]), np.array([0, 1, 2, 6, 3, 4, 5])


def room_to_nudge(world_T_tool: Array, is_closed: NDArray[np.bool_]) -> Array:
    """Give for each row of one arm the share of a full nudge that it can take."""
    moves = np.linalg.norm(np.diff(world_T_tool[:, :3, 3], axis=0), axis=1)
    travelled = np.concatenate([[0], np.cumsum(moves)])
    changes = travelled[1:][is_closed[1:] != is_closed[:-1]]
    nearest = abs(travelled[:, None] - changes).min(axis=1, initial=np.inf)
    return np.asarray((nearest / _ROOM_M).clip(_LEAST_ROOM, 1))


def held_objects(
    world_T_tool: Array, is_closed: NDArray[np.bool_], positions: Array
) -> NDArray[np.bool_]:
    """Mark in each row the objects that one arm holds: they follow it while its gripper is shut.

    Args:
        positions: In the world, by row and object.
    """
    held = np.zeros(positions.shape[:2], bool)
    in_tool = (positions - world_T_tool[:, None, :3, 3]) @ world_T_tool[:, :3, :3]
    for start, end in true_runs(is_closed):
        carried, slipped = (
            np.linalg.norm(each[start:end].std(axis=0), axis=1) for each in (positions, in_tool)
        )
        held[start:end] = (carried > _LEAST_CARRY_M) & (slipped < _MOST_SLIP * carried)
    return held


def free_joints(model: Any, bodies: list[int]) -> dict[int, int]:
    """Give where each free body's pose is in a state, by the body's place in the list."""
    return {
        number: int(model.jnt_qposadr[joint])
        for number, joint in enumerate(model.body_jntadr[bodies])
        if joint >= 0 and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE
    }


class ArmNudger:
    """Nudges one arm in states of one scene. One instance serves one thread."""

    def __init__(self, model: Any, robot: RobotDescription, name: str, bodies: list[int]) -> None:
        arm = robot.arms[name]
        self._kinematics = Kinematics(chain_in_scene(model, name, arm))
        self._columns = [model.joint(f"{name}/{joint}").qposadr[0] for joint in arm.joints]
        levers = np.linalg.norm(self._kinematics.jacobian(np.array(arm.home))[1][:3], axis=0)
        self._per_metre = 1 / np.maximum(levers, _LEAST_LEVER_M) / np.sqrt(len(levers) / 3)
        self._free_joints = free_joints(model, bodies)

    @staticmethod
    def suits(robot: RobotDescription | None) -> bool:
        """Whether each arm has joints and stands by itself, so that a nudge moves no other."""
        return robot is not None and not any(a.carrier or a.floating for a in robot.arms.values())

    def nudge(
        self,
        states: Array,
        world_T_tool: Array,
        held: NDArray[np.bool_],
        metres: Array,
        rng: np.random.Generator,
    ) -> tuple[Array, Array]:
        """Change `states` and `world_T_tool` in place. What the arm holds goes with it.

        Returns:
            The arm's new joints, and its tool's poses in the base frame.
        """
        joints = states[:, self._columns]
        before = self._kinematics.forward_all(joints)
        joints += rng.normal(size=joints.shape) * metres[:, None] * self._per_metre
        after = self._kinematics.forward_all(joints)
        states[:, self._columns] = joints
        moved = world_T_tool @ np.linalg.solve(before, after)
        motion = moved @ np.linalg.inv(world_T_tool)
        world_T_tool[:] = moved
        for number, start in self._free_joints.items():
            if len(rows := np.flatnonzero(held[:, number])):
                poses = motion[rows] @ unflatten_all(states[rows[:, None], start + _TO_XYZW])
                states[rows, start : start + 7] = flatten_all(poses)[:, _TO_WXYZ]
        return joints, after
