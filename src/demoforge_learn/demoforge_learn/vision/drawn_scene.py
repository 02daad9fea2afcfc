"""A simulated take's scene, and where its tools, objects and cameras are in a state."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from demoforge_core.geometry.pose_arrays import make_poses, unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_data.take.contents import Take
from demoforge_learn.vision.knowledge import CameraMount
from demoforge_sim.rendering.lens import TO_OPENCV, Lens
from demoforge_sim.scene.objects import object_body
from demoforge_sim.synthetic.labelled_scene import LabelledScene
from demoforge_sim.synthetic.plan import RenderPlan
from demoforge_sim.synthetic.scene_randomiser import SceneRandomiser

_RAY_GRID = 17
_STEEP = 0.7


@dataclass(frozen=True)
class DrawnScene:
    labelled: LabelledScene
    objects: tuple[str, ...]
    """Their parts too."""
    joints: dict[str, int]
    """Where each of their joints is in a state."""
    yaw_axes: tuple[int, ...]
    """Which of each one's axes gives its yaw: x, unless y stays nearer to level."""

    @classmethod
    def of(cls, labelled: LabelledScene, take: Take) -> Self:
        assert take.sim
        names, axes = tuple(sorted(take.objects)), []
        for name in names:
            x_rise, y_rise = abs(unflatten_all(take.objects[name].values)[:, 2, :2]).max(axis=0)
            axes.append(1 if x_rise > max(y_rise, _STEEP) else 0)
        return cls(labelled, names, take.sim.scene.joints, tuple(axes))

    def bodies(self, model: Any) -> list[int]:
        return [object_body(model, name) for name in self.objects]

    def joint_shares(self, model: Any, states: Array) -> Array:
        """Give each joint from 0 to 1 between its ends, or in radians if it has none."""
        addresses = list(self.joints.values())
        numbers = np.searchsorted(model.jnt_qposadr, addresses)
        is_limited = model.jnt_limited[numbers, None].astype(bool)
        low, high = np.where(is_limited, model.jnt_range[numbers], (0, 1)).T
        return np.asarray((states[:, addresses] - low) / (high - low))

    def mounts(
        self, plan: RenderPlan, cameras: Sequence[str], states: Array, world_T_tools: Array
    ) -> tuple[CameraMount, ...]:
        """Find what each camera is fixed to, as the frame that it moves least in during a take."""
        with closing(SceneRandomiser(self.labelled, plan.unvaried())) as randomiser:
            renderer, poses = randomiser.stage.renderer, []
            numbers = [renderer.model.camera(name).id for name in cameras]
            for state in states:
                renderer.pose(state)
                poses.append(camera_poses(renderer.data, numbers))
            lenses = [renderer.lens(name) for name in cameras]
        world = np.broadcast_to(np.eye(4), (len(states), 1, 4, 4))
        frames_T_world = np.linalg.inv(np.concatenate([world, world_T_tools], axis=1))
        mounts = []
        for world_T_camera, lens in zip(np.swapaxes(poses, 0, 1), lenses, strict=True):
            seen = frames_T_world @ world_T_camera[:, None]
            frame = int(seen.std(axis=0).sum(axis=(1, 2)).argmin())
            pose = np.median(seen[:, frame], axis=0).round(6).tolist()
            mounts.append(CameraMount(frame=frame, frame_T_camera=pose, rays=_fit_rays(lens)))
        return tuple(mounts)


def camera_poses(data: Any, numbers: Sequence[int]) -> Array:
    """Give cameras' poses in the world, with OpenCV's axes."""
    rotations = data.cam_xmat[numbers].reshape(-1, 3, 3)
    return make_poses(data.cam_xpos[numbers], rotations) @ TO_OPENCV


def image_places(lens: Lens, points: Array) -> Array:
    """Project points of a camera's frame into its image, which spans -1 to 1 both ways."""
    return np.asarray((2 * lens.project(points) + 1) / lens.pinhole.size - 1)


def ray_terms(x: Any, y: Any) -> list[Any]:
    """List the powers of a place in an image, up to the third. That models a lens well enough."""
    return [x**0, x, y, x * x, x * y, y * y, x * x * x, x * x * y, x * y * y, y * y * y]


def _fit_rays(lens: Lens) -> Any:
    size, fx, fy, cx, cy = lens.pinhole
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(-1, 1, _RAY_GRID)] * 2))
    pixels = ((np.column_stack([x, y]) + 1) * size - 1) / 2
    rays = (pixels - (cx, cy)) / (fx, fy)
    if lens.distortion:
        rays = lens.distortion.undo(rays)
    return np.linalg.lstsq(np.column_stack(ray_terms(x, y)), rays, rcond=None)[0].round(6).tolist()
