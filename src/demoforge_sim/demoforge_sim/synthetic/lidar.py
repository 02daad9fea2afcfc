"""Range scans, by casting rays at every triangle that an image would show."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from demoforge_core.config.base import Config, Vector
from demoforge_core.geometry.poses import Array, Pose, make_pose

# From a camera's axes to a lidar's, which are forward, left and up.
_ON_A_CAMERA = make_pose((0, 0, 0), [[0, -1, 0], [0, 0, 1], [-1, 0, 0]])
_ONLY_GROUP_0 = np.array([1, 0, 0, 0, 0, 0], np.uint8)


class Lidar(Config):
    position: Vector | None = None
    """Fixed and level in the world. Without it, each camera carries one."""
    rings: int = Field(default=16, ge=1, le=256)
    beams: int = Field(default=360, ge=1, le=8192)
    vertical_fov_deg: float = Field(default=30.0, ge=0, le=180)
    horizontal_fov_deg: float = Field(default=360.0, gt=0, le=360)
    max_range: PositiveFloat = 10.0

    def pose(self, camera: Pose) -> Pose:
        return camera @ _ON_A_CAMERA if self.position is None else make_pose(self.position)

    def angles(self) -> dict[str, Array]:
        """Give the rings' and the beams' angles in radians: top to bottom, and left to right."""

        def spread(fov_deg: float, count: int) -> Array:
            return np.asarray(np.radians(fov_deg) * (0.5 - (np.arange(count) + 0.5) / count))

        return {
            "elevations": spread(self.vertical_fov_deg, self.rings),
            "azimuths": spread(self.horizontal_fov_deg, self.beams),
        }

    def scan(self, model: Any, data: Any, pose: Pose) -> NDArray[Any]:
        """Measure the metres to the geoms of group 0, by ring and beam. Zero is no return."""
        up, around = np.meshgrid(*self.angles().values(), indexing="ij")
        own = np.stack(
            [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1
        )
        rays, ranges = (own @ pose[:3, :3].T).ravel(), np.empty(up.size)
        hits, origin = np.empty(up.size, np.int32), pose[:3, 3].copy()
        mujoco.mj_multiRay(
            model,
            data,
            origin,
            rays,
            _ONLY_GROUP_0,
            True,
            -1,
            hits,
            ranges,
            None,
            up.size,
            mujoco.mjMAXVAL,
        )
        within = (ranges > 0) & (ranges <= self.max_range)
        return np.asarray(np.where(within, ranges, 0), np.float32).reshape(up.shape)
