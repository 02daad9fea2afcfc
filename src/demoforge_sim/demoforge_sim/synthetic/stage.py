"""A scene that is ready to be drawn, as randomisers and writers see it."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Image
from demoforge_sim.rendering.renderer import Renderer
from demoforge_sim.synthetic.instances import Instance
from demoforge_sim.synthetic.props import CANVAS

_LOOKS = ("geom_", "mat_", "light_", "cam_", "body_pos", "body_quat")


class Stage:
    """A scene to be drawn. `model` and `data` are MuJoCo's."""

    def __init__(
        self, renderer: Renderer, instances: list[Instance], cameras: Sequence[str]
    ) -> None:
        self.renderer, self.instances, self.cameras = renderer, instances, cameras
        self.model: Any = renderer.model
        self.data: Any = renderer.data
        self.numbers = np.zeros(self.model.ngeom, np.uint8)
        """Of each geom's instance."""
        for instance in instances:
            self.numbers[instance.geoms] = instance.number
        headlight = self.model.vis.headlight
        arrays = [getattr(self.model, name) for name in dir(self.model) if name.startswith(_LOOKS)]
        arrays += [headlight.ambient, headlight.diffuse, headlight.specular]
        self._own_look = [(each, each.copy()) for each in arrays if isinstance(each, np.ndarray)]
        self._own_geoms = renderer.visible
        self._repainted: set[int] = set()
        self._tour: Array = np.zeros((0, self.model.nq))
        self._footprints: dict[float, Array] = {}

    def paint(self, instance: Instance, image: Image, tile_size: float) -> None:
        """Cover an instance with an image. `SceneBuilder.add_canvas` must have prepared it."""
        material = self.model.material(name := CANVAS.format(instance.name))
        self.set_texture(name, image)
        # MuJoCo repeats a uniform texture that often in two metres.
        material.texrepeat = 2 / tile_size
        geoms = instance.geoms[self._own_geoms[instance.geoms]]
        self.model.geom_matid[geoms], self.model.geom_rgba[geoms, :3] = material.id, 1

    def set_texture(self, name: str, image: Image) -> None:
        """Replace a texture's pixels. On a cube, each face gets the image."""
        texture = self.model.texture(name)
        faces = texture.data.reshape(-1, *image.shape)
        if not np.array_equal(faces[0], image):
            faces[:] = image
            self._repainted.add(texture.id)

    def footprints(self, height: float) -> Array:
        """Find circles, as x, y and radius, around all that comes below a height in the take."""
        if height not in self._footprints:
            model, data, circles = self.model, mujoco.MjData(self.model), [np.zeros((0, 3))]
            solid = self._own_geoms & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE)
            for qpos in self._tour:
                data.qpos = qpos
                mujoco.mj_kinematics(model, data)
                axes = data.geom_xmat.reshape(-1, 3, 3)
                centres = data.geom_xpos + np.einsum("gij,gj->gi", axes, model.geom_aabb[:, :3])
                reach = np.einsum("gij,gj->gi", abs(axes), model.geom_aabb[:, 3:])
                low = (
                    solid
                    & (centres[:, 2] - reach[:, 2] < height)
                    & (centres[:, 2] + reach[:, 2] > 0.001)
                )
                circles.append(np.column_stack([centres[low, :2], np.hypot(*reach[low, :2].T)]))
            self._footprints[height] = np.unique(np.vstack(circles).round(3), axis=0)
        return self._footprints[height]

    def begin(self, tour: Array) -> None:
        """Start on a take, which is given as some of its states."""
        if not np.array_equal(tour, self._tour):
            self._tour, self._footprints = tour, {}

    def restore_look(self) -> None:
        for array, own in self._own_look:
            array[:] = own

    def show_changes(self) -> None:
        self.renderer.refresh(*self._repainted)
        self._repainted.clear()
