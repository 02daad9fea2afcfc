"""How far what each pixel shows has moved in the image since an earlier state."""

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import make_poses
from demoforge_core.geometry.poses import Array, invert, make_pose
from demoforge_sim.rendering.lens import TO_OPENCV
from demoforge_sim.rendering.renderer import Labels, Renderer
from demoforge_sim.rendering.warp import rays_of


def motion_vectors(
    renderer: Renderer, camera: str, labels: Labels, before: Array, now: Array
) -> NDArray[np.float32]:
    """Give each pixel's motion, right and down, in pixels. The renderer is left in `now`.

    It is zero where there is nothing, and for a point that was behind the camera.
    """
    renderer.pose(before)
    earlier, earlier_lens = _camera_T_geoms(renderer, camera), renderer.lens(camera)
    renderer.pose(now)
    backward = earlier @ np.linalg.inv(_camera_T_geoms(renderer, camera))
    lens, seen = renderer.lens(camera), labels.geoms >= 0
    rays = rays_of(lens)[seen]
    points = np.column_stack([rays, np.ones(len(rays))]) * labels.depth[seen, None]
    moves = backward[:, :3][labels.geoms[seen]]
    were = np.einsum("pij,pj->pi", moves[..., :3], points) + moves[..., 3]
    motion = np.zeros((*seen.shape, 2), np.float32)
    motion[seen] = np.where(were[:, 2:] > 0, lens.project(points) - earlier_lens.project(were), 0)
    return motion


def _camera_T_geoms(renderer: Renderer, camera: str) -> Array:
    data, view = renderer.data, renderer.data.camera(camera)
    camera_T_world = TO_OPENCV @ invert(make_pose(view.xpos, view.xmat.reshape(3, 3)))
    return camera_T_world @ make_poses(data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3))
