"""Each camera's pose and field of view."""

import numpy as np
from pydantic import Field, NonNegativeFloat
from transforms3d.quaternions import mat2quat, qmult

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
            camera.quat = qmult(camera.quat, mat2quat(random_turn(rng, self.angle_deg)))
            camera.fovy = np.clip(camera.fovy + rng.uniform(-self.fovy_deg, self.fovy_deg), 1, 170)
