"""Two arms whose action is a pose for each, the joints of both hands, and any other channels."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from demoforge_core.config.base import Config, Name
from demoforge_core.geometry.pose_arrays import flatten_all, unflatten_all
from demoforge_core.geometry.poses import Array, invert
from demoforge_generate.embodiments.base import RobotState, Waypoints
from demoforge_generate.embodiments.foreign import EndEffector, ForeignEmbodiment

_Column = Annotated[int, Field(ge=0, le=1000)]
_Slice = tuple[_Column, _Column]
"""Half-open."""
_LABELS = ("subtask", "transit")
"""The channels that every generated take has."""


class _Eef(EndEffector):
    gripper_action_indices: tuple[NonNegativeInt, ...]
    """Within the hands' joints."""


class _BimanualLayout(Config):
    left_pose_slice: _Slice
    right_pose_slice: _Slice
    hand_joints_slice: _Slice
    canonicalize_quat: bool = True
    passthrough_channels: dict[Name, _Slice] = {}


class AbsolutePose(ForeignEmbodiment):
    acts_in_world: ClassVar[bool] = True

    type: Literal["absolute_pose_whole_body_bimanual"]
    eefs: dict[Literal["left", "right"], _Eef] = Field(min_length=2)
    action_layout: _BimanualLayout

    @model_validator(mode="after")
    def _uses_each_column_once(self) -> Self:
        if any(len(columns) != 7 for columns in self.pose_columns().values()):
            raise ValueError("a pose's slice must be 7 wide.")
        used, layout = self._used(), self.action_layout
        if clash := layout.passthrough_channels.keys() & self.eefs.keys():
            raise ValueError(f"{min(clash)} is an arm, and cannot name a channel too.")
        for name, (start, end) in layout.passthrough_channels.items():
            if name in _LABELS or start >= end:
                raise ValueError(
                    f"the channel {name} needs a slice that is not empty, and a name other than "
                    f"{' or '.join(_LABELS)}."
                )
        hands = sorted(i for eef in self.eefs.values() for i in eef.gripper_action_indices)
        if sorted(used) != list(range(len(used))) or hands != list(
            range(len(range(*layout.hand_joints_slice)))
        ):
            raise ValueError("the slices and gripper_action_indices must use each column once.")
        return self

    @property
    def eef_names(self) -> tuple[str, ...]:
        return tuple(self.eefs)

    @property
    def action_width(self) -> int:
        return len(self._used())

    def end_effector(self, eef: str) -> EndEffector:
        return self.eefs["left"] if eef == "left" else self.eefs["right"]

    def to_actions(self, waypoints: Waypoints, state: RobotState) -> Array:
        actions = np.empty((len(waypoints.poses["left"]), self.action_width))
        for eef, columns in self.pose_columns().items():
            flat = flatten_all(waypoints.poses[eef] @ invert(self.grasp_pose(eef)))
            if self.action_layout.canonicalize_quat:
                flat[flat[:, 6] < 0, 3:] *= -1
            actions[:, columns] = flat
        for channel, columns in self.passthrough_columns().items():
            actions[:, columns] = waypoints.passthrough[channel]
        return actions

    def to_waypoints(self, actions: Array, state: RobotState) -> Waypoints:
        passthrough = self.passthrough(actions)
        poses = {
            eef: unflatten_all(actions[:, columns]) @ self.grasp_pose(eef)
            for eef, columns in self.pose_columns().items()
        }
        return Waypoints(poses, passthrough)

    def pose_columns(self) -> dict[str, list[int]]:
        slices = {"left": self.action_layout.left_pose_slice}
        slices["right"] = self.action_layout.right_pose_slice
        return {eef: list(range(*ends)) for eef, ends in slices.items()}

    def passthrough_columns(self) -> dict[str, list[int]]:
        layout, first = self.action_layout, self.action_layout.hand_joints_slice[0]
        columns = {name: list(range(*ends)) for name, ends in layout.passthrough_channels.items()}
        for name, eef in self.eefs.items():
            columns[name] = [first + index for index in eef.gripper_action_indices]
        return columns

    def _used(self) -> list[int]:
        groups = (*self.pose_columns().values(), *self.passthrough_columns().values())
        return [column for columns in groups for column in columns]
