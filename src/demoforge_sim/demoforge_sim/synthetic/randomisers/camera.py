"""Each camera's pose and field of view."""

import math

import mujoco
import numpy as np
from pydantic import Field, NonNegativeFloat

from demoforge_core.errors import lookup
from demoforge_sim.synthetic.randomisers.base import Names, Randomiser, random_turn
from demoforge_sim.synthetic.stage import Stage


class CameraJitter(Randomiser):
    """Moves, turns and zooms the cameras. Each amount is the most, either way."""

    cameras: Names = ()
    """By default, all."""
    position: NonNegativeFloat = 0.01
    """In metres, along each axis."""
    angle_deg: float = Field(default=3.0, ge=0, le=180)
    fovy_deg: float = Field(default=3.0, ge=0, le=90)

    def apply(self, stage: Stage, rng: np.random.Generator) -> None:
        cameras = {name: stage.model.camera(name) for name in stage.cameras}
        for name in self.cameras or cameras:
            camera = lookup("camera", name, cameras)
            camera.pos += rng.uniform(-self.position, self.position, 3)
            mujoco.mju_quatIntegrate(camera.quat, random_turn(rng, self.angle_deg), 1)
            before = camera.fovy[0]
            after = min(max(before + rng.uniform(-self.fovy_deg, self.fovy_deg), 1), 170)
            camera.fovy = after
            # A calibrated camera has focal lengths instead.
            zoom = math.tan(math.radians(before) / 2) / math.tan(math.radians(after) / 2)
            stage.model.cam_intrinsic[camera.id, :2] *= zoom
