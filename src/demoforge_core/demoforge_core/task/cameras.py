"""Where a task's cameras are."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from demoforge_core.config.base import Config, Vector
from demoforge_core.geometry.poses import Pose, make_pose


class Camera(Config):
    """A simulated camera, fixed in the world or on an arm's flange."""

    arm: str | None = None
    """The arm whose flange carries the camera. Without one, it is fixed in the world."""
    position: Vector
    look_at: Vector
    up: Vector = (0.0, 0.0, 1.0)
    fovy_deg: float = Field(default=42.0, gt=0, lt=180)

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if np.linalg.norm(np.cross(self.up, np.subtract(self.position, self.look_at))) < 1e-9:
            raise ValueError("'look_at' must differ from 'position', and not lie along 'up'.")
        return self

    def pose(self) -> Pose:
        """Give the pose in the frame that carries the camera. It looks along -z, with +y up."""
        back = np.subtract(self.position, self.look_at)
        right = np.cross(self.up, back)
        axes = np.column_stack([right, np.cross(back, right), back])
        return make_pose(self.position, axes / np.linalg.norm(axes, axis=0))
