"""One arm whose action is a displacement, a rotation vector and then its gripper."""

from typing import Literal

import numpy as np
from pydantic import Field

from demoforge_core.config.base import Config, Vector
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import flatten_all, make_poses, rotation_matrices
from demoforge_core.geometry.poses import Array, Pose, invert, make_pose, rotation_from_rpy
from demoforge_core.streams.action import pose_delta
from demoforge_generate.embodiments.base import Embodiment, RobotState, Waypoints


class _DeltaLayout(Config):
    gripper_dim: int = Field(default=1, ge=0)
    clip_pose_action_to_unit: bool = True


class DeltaPose(Config, Embodiment):
    type: Literal["delta_pose_ik_single_arm"]
    name: str = ""
    description: str = ""
    eef_name: str
    obs_group: str = "policy"
    pose_obs_keys: dict[Literal["pos", "quat"], str] = {}
    action_layout: _DeltaLayout = _DeltaLayout()
    eef_offset: Vector = (0.0, 0.0, 0.0)
    eef_yaw: float = 0.0

    @property
    def eef_names(self) -> tuple[str, ...]:
        return (self.eef_name,)

    def grasp_pose(self, eef: str) -> Pose:
        return make_pose(self.eef_offset, rotation_from_rpy(yaw=self.eef_yaw))

    def to_actions(self, waypoints: Waypoints, state: RobotState) -> Array:
        eef = self.eef_name
        targets = waypoints.poses[eef] @ invert(self.grasp_pose(eef))
        deltas = pose_delta(flatten_all(self._reported(state, len(targets))), flatten_all(targets))
        if self.action_layout.clip_pose_action_to_unit:
            deltas = np.clip(deltas, -1, 1)
        return np.hstack([deltas, waypoints.passthrough[eef]])

    def to_waypoints(self, actions: Array, state: RobotState) -> Waypoints:
        eef, width = self.eef_name, 6 + self.action_layout.gripper_dim
        if actions.shape[1] != width:
            raise DemoforgeError(f"the actions have {actions.shape[1]} columns, not {width}.")
        now = self._reported(state, len(actions))
        turned = rotation_matrices(actions[:, 3:6]) @ now[:, :3, :3]
        targets = make_poses(now[:, :3, 3] + actions[:, :3], turned)
        return Waypoints({eef: targets @ self.grasp_pose(eef)}, {eef: actions[:, 6:]})

    def _reported(self, state: RobotState, count: int) -> Array:
        poses = state.poses[self.eef_name] @ invert(self.grasp_pose(self.eef_name))
        return np.broadcast_to(poses, (count, 4, 4))
