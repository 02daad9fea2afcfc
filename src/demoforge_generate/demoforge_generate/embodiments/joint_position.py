"""Our own robots: absolute joint targets, a gripper and any fingers, arm after arm."""

from collections.abc import Mapping

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, invert
from demoforge_core.robot.description import RobotDescription
from demoforge_generate.embodiments.base import Embodiment, RobotState, Waypoints
from demoforge_robot.ik.path import PathIk
from demoforge_robot.kinematics.chain import Chain, measure_chain


class JointPosition(Embodiment):
    def __init__(self, robot: RobotDescription, chains: Mapping[str, Chain] | None = None) -> None:
        """Measure the arms' chains from the robot's model files, unless `chains` gives them."""
        self.robot = robot
        chains = chains or {name: measure_chain(arm) for name, arm in robot.arms.items()}
        self._ik = {name: PathIk(chain) for name, chain in chains.items()}
        self.kinematics = {name: ik.kinematics for name, ik in self._ik.items()}
        self._counts = {name: len(arm.joints) for name, arm in robot.arms.items()}
        self._ends = np.cumsum([len(a.joints) + 1 + len(a.fingers) for a in robot.arms.values()])
        self._frames = {
            name: (robot.world_T_base(name, self._tool_at_home), arm.grasp_pose())
            for name, arm in robot.arms.items()
        }

    @property
    def eef_names(self) -> tuple[str, ...]:
        return tuple(self.robot.arms)

    def world_T_base(self, eef: str) -> Pose:
        """Give an arm's base pose. Generation drives no carrier, so one stands at its home."""
        return self._frames[eef][0].copy()

    def grasp_pose(self, eef: str) -> Pose:
        return self._frames[eef][1]

    def to_actions(self, waypoints: Waypoints, state: RobotState) -> Array:
        """Solve for the actions of the arms that have waypoints. Raises `UnreachableError`."""
        parts = []
        for name in (name for name in self.eef_names if name in waypoints.poses):
            tools = self._tools(name, waypoints.poses[name])
            parts += [self._ik[name].follow(tools, state.joints[name]), waypoints.passthrough[name]]
        return np.hstack(parts)

    def to_waypoints(self, actions: Array, state: RobotState) -> Waypoints:
        arms = {n: np.hsplit(rows, [self._counts[n]]) for n, rows in self.split(actions).items()}
        poses = {name: self.eef_poses(name, joints) for name, (joints, _) in arms.items()}
        return Waypoints(poses, {name: hand for name, (_, hand) in arms.items()})

    def eef_poses(self, eef: str, joints: Array) -> Array:
        base, grasp = self._frames[eef]
        return np.asarray(base @ self.kinematics[eef].forward_all(joints) @ grasp)

    def joints_at(self, eef: str, pose: Pose, near: Array) -> Array:
        """Solve for the joints that put the hand at a pose. Raises `UnreachableError`."""
        return self._ik[eef].reach(self._tools(eef, pose), near)

    def closest(self, eef: str, pose: Pose, near: Array) -> tuple[Array, Array]:
        """Give the joints that come closest to a hand's pose, and the shift to where they get."""
        tool = self._tools(eef, pose)
        joints = self._ik[eef].toward(tool, near)
        shift = (self.kinematics[eef].forward(joints) - tool)[:3, 3]
        return joints, self._frames[eef][0][:3, :3] @ shift

    def joint_limits(self, eef: str) -> Array:
        return self._ik[eef].limits.copy()

    def split(self, actions: Array) -> Mapping[str, Array]:
        return dict(zip(self.robot.arms, np.split(actions, self._ends[:-1], axis=-1), strict=True))

    def max_speeds(self) -> Array:
        """Give the speed limit of each column of an action. A gripper has none."""
        return np.concatenate(
            [
                np.repeat([arm.max_speed, np.inf], [len(arm.joints), 1 + len(arm.fingers)])
                for arm in self.robot.arms.values()
            ]
        )

    def _tool_at_home(self, arm: str) -> Pose:
        return self.kinematics[arm].forward(np.array(self.robot.arms[arm].home))

    def _tools(self, eef: str, poses: Array) -> Array:
        base, grasp = self._frames[eef]
        return invert(base) @ poses @ invert(grasp)
