"""One arm whose action is a displacement, a rotation vector and then its gripper."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from demoforge_core.config.base import Config
from demoforge_core.geometry.pose_arrays import flatten_all, make_poses, rotation_matrices
from demoforge_core.geometry.poses import Array, invert
from demoforge_core.streams.action import pose_delta
from demoforge_generate.embodiments.base import RobotState, Waypoints
from demoforge_generate.embodiments.foreign import EndEffector, ForeignEmbodiment


class _DeltaLayout(Config):
    gripper_dim: int = Field(default=1, ge=0, le=1000)
    clip_pose_action_to_unit: bool = True


class DeltaPose(ForeignEmbodiment, EndEffector):
    acts_in_world: ClassVar[bool] = False

    type: Literal["delta_pose_ik_single_arm"]
    eef_name: str
    action_layout: _DeltaLayout = _DeltaLayout()

    @property
    def eef_names(self) -> tuple[str, ...]:
        return (self.eef_name,)

    @property
    def action_width(self) -> int:
        return 6 + self.action_layout.gripper_dim

    def end_effector(self, eef: str) -> EndEffector:
        return self

    def passthrough_columns(self) -> dict[str, list[int]]:
        return {self.eef_name: list(range(6, self.action_width))}

    def to_actions(self, waypoints: Waypoints, state: RobotState) -> Array:
        eef = self.eef_name
        targets = waypoints.poses[eef] @ invert(self.grasp_pose(eef))
        deltas = pose_delta(flatten_all(self._reported(state, len(targets))), flatten_all(targets))
        return np.hstack([self._clipped(deltas), waypoints.passthrough[eef]])

    def to_waypoints(self, actions: Array, state: RobotState) -> Waypoints:
        eef, passthrough = self.eef_name, self.passthrough(actions)
        now, deltas = self._reported(state, len(actions)), self._clipped(actions[:, :6])
        turned = rotation_matrices(deltas[:, 3:]) @ now[:, :3, :3]
        targets = make_poses(now[:, :3, 3] + deltas[:, :3], turned)
        return Waypoints({eef: targets @ self.grasp_pose(eef)}, passthrough)

    def _clipped(self, deltas: Array) -> Array:
        return np.clip(deltas, -1, 1) if self.action_layout.clip_pose_action_to_unit else deltas

    def _reported(self, state: RobotState, count: int) -> Array:
        poses = state.poses[self.eef_name] @ invert(self.grasp_pose(self.eef_name))
        return np.broadcast_to(poses, (count, 4, 4))
