"""What a robot's YAML file says of a gripper or a hand."""

from collections.abc import Mapping
from typing import Self, TypeAlias

import numpy as np
from pydantic import PositiveFloat, model_validator

from demoforge_core.config.base import Config, Name, Vector
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.model_source import ModelSource

Fingers: TypeAlias = Mapping[str, tuple[float, float]]
"""Each joint of a hand, with its position when the hand is open and when it is closed."""


class GripperDescription(Config):
    """A gripper, whose one `joint` tells how far it is closed, or a hand with `fingers`."""

    name: Name
    model: ModelSource | None = None
    """Without one, it is part of the arm's model."""
    joint: str = ""
    """Its range runs from open to closed."""
    actuator: str = ""
    """So does its control range. By default, the one that drives `joint`, or else a new one."""
    reversed: bool = False
    """Whether both ranges run from closed to open instead."""
    strength: PositiveFloat = 1.0
    """Multiplies the actuator's stiffness."""
    fingers: dict[str, tuple[float, float]] = {}
    mount_yaw: float = 0.0
    """How its model is turned on the flange."""
    mount_rpy: Vector = (0.0, 0.0, 0.0)
    """Before that, turns a model whose fingers do not point along its z."""
    grasp_offset: Vector = (0.0, 0.0, 0.0)
    grasp_yaw: float = 0.0
    """From the tool frame to the one in which grippers are alike: between the fingertips, with z
    out of the hand and the fingers opening along y."""

    @model_validator(mode="after")
    def _can_close(self) -> Self:
        if bool(self.joint) == bool(self.fingers):
            raise ValueError("give either 'joint' or 'fingers'.")
        if self.fingers and all(opened == closed for opened, closed in self.fingers.values()):
            raise ValueError("no finger moves. Give each as [open, closed].")
        return self

    def prefix(self, arm: str) -> str:
        """Give the prefix of the gripper's names in a scene."""
        return f"{arm}/{self.name}/" if self.model else f"{arm}/"


def spread(fingers: Fingers, gripper: float | Array) -> Array:
    """Give the fingers' positions for a hand that is this far closed, or a row for each value."""
    opened, closed = np.array(list(fingers.values())).T
    return np.asarray(opened + np.multiply.outer(np.clip(gripper, 0, 1), closed - opened))


def closure(fingers: Fingers, positions: Array) -> Array:
    """Measure how far the fingers are closed on average, from 0 to 1. It inverts `spread`."""
    opened, closed = np.array(list(fingers.values())).T
    moving = opened != closed
    shares = (positions - opened)[..., moving] / (closed - opened)[moving]
    return np.asarray(shares.clip(0, 1).mean(axis=-1))
