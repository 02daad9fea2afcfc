"""Our own robots: absolute joint targets and a gripper, arm after arm."""

from collections.abc import Mapping

import numpy as np

from demoforge_core.poses import Array, Pose, invert
from demoforge_core.robot import RobotDescription
from demoforge_generate.embodiments.base import Embodiment, RobotState, Waypoints
from demoforge_robot.chain import Chain, measure_chain
from demoforge_robot.path_ik import PathIk


class JointPosition(Embodiment):
    def __init__(self, robot: RobotDescription, chains: Mapping[str, Chain] | None = None) -> None:
        """Without `chains`, the robot's model files are needed."""
        self.robot = robot
        chains = chains or {name: measure_chain(arm) for name, arm in robot.arms.items()}
        self._ik = {name: PathIk(chain) for name, chain in chains.items()}
        self.kinematics = {name: ik.kinematics for name, ik in self._ik.items()}
        self._ends = np.cumsum([len(arm.joints) + 1 for arm in robot.arms.values()])
        self._frames = {n: (arm.base_pose(), arm.grasp_pose()) for n, arm in robot.arms.items()}

    @property
    def eef_names(self) -> tuple[str, ...]:
        return tuple(self.robot.arms)

    def grasp_pose(self, eef: str) -> Pose:
        return self._frames[eef][1]

    def to_actions(self, waypoints: Waypoints, state: RobotState) -> Array:
        """Raises `UnreachableError`."""
        parts = []
        for name, (base, grasp) in self._frames.items():
            tools = invert(base) @ waypoints.poses[name] @ invert(grasp)
            parts += [self._ik[name].follow(tools, state.joints[name]), waypoints.passthrough[name]]
        return np.hstack(parts)

    def to_waypoints(self, actions: Array, state: RobotState) -> Waypoints:
        arms = self.split(actions)
        poses = {name: self.eef_poses(name, rows[:, :-1]) for name, rows in arms.items()}
        return Waypoints(poses, {name: rows[:, -1:] for name, rows in arms.items()})

    def eef_poses(self, eef: str, joints: Array) -> Array:
        base, grasp = self._frames[eef]
        return np.asarray(base @ self.kinematics[eef].forward_all(joints) @ grasp)

    def split(self, actions: Array) -> Mapping[str, Array]:
        return dict(zip(self.robot.arms, np.split(actions, self._ends[:-1], axis=-1), strict=True))

    def max_speeds(self) -> Array:
        """For each column of an action. A gripper has none."""
        arms = self.robot.arms.values()
        return np.concatenate([[*[arm.max_speed] * len(arm.joints), np.inf] for arm in arms])
