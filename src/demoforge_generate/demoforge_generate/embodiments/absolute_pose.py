"""Two arms whose action is a pose for each, the joints of both hands, and any other channels."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from demoforge_core.config.base import Config
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import flatten_all, unflatten_all
from demoforge_core.geometry.poses import Array, Pose
from demoforge_generate.embodiments.base import Embodiment, RobotState, Waypoints

_Column = Annotated[int, Field(ge=0, le=1000)]
_Slice = tuple[_Column, _Column]
"""Half-open."""


class _Eef(Config):
    pose_obs_keys: dict[Literal["pos", "quat"], str] = {}
    gripper_action_indices: tuple[NonNegativeInt, ...]
    """Within the hands' joints."""


class _BimanualLayout(Config):
    left_pose_slice: _Slice
    right_pose_slice: _Slice
    hand_joints_slice: _Slice
    canonicalize_quat: bool = True
    passthrough_channels: dict[str, _Slice] = {}


class AbsolutePose(Config, Embodiment):
    type: Literal["absolute_pose_whole_body_bimanual"]
    name: str = ""
    description: str = ""
    obs_group: str = "policy"
    eefs: dict[Literal["left", "right"], _Eef] = Field(min_length=2)
    action_layout: _BimanualLayout

    @model_validator(mode="after")
    def _uses_each_column_once(self) -> Self:
        if any(len(columns) != 7 for columns in self._pose_columns().values()):
            raise ValueError("a pose's slice must be 7 wide.")
        used, layout = self._used(), self.action_layout
        if clash := layout.passthrough_channels.keys() & self.eefs.keys():
            raise ValueError(f"{min(clash)} is an arm, and cannot name a channel too.")
        hands = sorted(i for eef in self.eefs.values() for i in eef.gripper_action_indices)
        if sorted(used) != list(range(len(used))) or hands != list(
            range(len(range(*layout.hand_joints_slice)))
        ):
            raise ValueError("the slices and gripper_action_indices must use each column once.")
        return self

    @property
    def eef_names(self) -> tuple[str, ...]:
        return tuple(self.eefs)

    def grasp_pose(self, eef: str) -> Pose:
        return np.eye(4)

    def to_actions(self, waypoints: Waypoints, state: RobotState) -> Array:
        actions = np.empty((len(waypoints.poses["left"]), len(self._used())))
        for eef, columns in self._pose_columns().items():
            flat = flatten_all(waypoints.poses[eef])
            if self.action_layout.canonicalize_quat:
                flat[flat[:, 6] < 0, 3:] *= -1
            actions[:, columns] = flat
        for channel, columns in self._passthrough_columns().items():
            actions[:, columns] = waypoints.passthrough[channel]
        return actions

    def to_waypoints(self, actions: Array, state: RobotState) -> Waypoints:
        if actions.shape[1] != (width := len(self._used())):
            raise DemoforgeError(f"the actions have {actions.shape[1]} columns, not {width}.")
        return Waypoints(
            {eef: unflatten_all(actions[:, c]) for eef, c in self._pose_columns().items()},
            {channel: actions[:, c] for channel, c in self._passthrough_columns().items()},
        )

    def _pose_columns(self) -> dict[str, list[int]]:
        slices = {"left": self.action_layout.left_pose_slice}
        slices["right"] = self.action_layout.right_pose_slice
        return {eef: list(range(*ends)) for eef, ends in slices.items()}

    def _passthrough_columns(self) -> dict[str, list[int]]:
        layout, first = self.action_layout, self.action_layout.hand_joints_slice[0]
        columns = {name: list(range(*ends)) for name, ends in layout.passthrough_channels.items()}
        for name, eef in self.eefs.items():
            columns[name] = [first + index for index in eef.gripper_action_indices]
        return columns

    def _used(self) -> list[int]:
        groups = (*self._pose_columns().values(), *self._passthrough_columns().values())
        return [column for columns in groups for column in columns]
