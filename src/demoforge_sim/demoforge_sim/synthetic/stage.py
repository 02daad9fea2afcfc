"""A scene that is ready to be drawn, as randomisers and writers see it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Image
from demoforge_sim.rendering.renderer import Renderer
from demoforge_sim.synthetic.free_space import FreeSpace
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
        self._arrays = [each for each in arrays if isinstance(each, np.ndarray) and each.size]
        self.own_look = self.look()
        self.own_geoms = renderer.visible
        """Marks those that are drawn without any randomiser."""
        self._repainted: set[int] = set()
        self._tour: Array = np.zeros((0, self.model.nq))
        self._followed = self._tour
        self._free_space: FreeSpace | None = None

    def paint(self, instance: Instance, image: Image, tile_size: float) -> None:
        """Cover an instance with an image. `SceneBuilder.add_canvas` must have prepared it."""
        material = self.model.material(name := CANVAS.format(instance.name))
        self.set_texture(name, image)
        # MuJoCo repeats a uniform texture that often in two metres.
        material.texrepeat = 2 / tile_size
        geoms = instance.geoms[self.own_geoms[instance.geoms]]
        self.model.geom_matid[geoms], self.model.geom_rgba[geoms, :3] = material.id, 1

    def set_texture(self, name: str, image: Image) -> None:
        """Replace a texture's pixels. On a cube, each face gets the image."""
        texture = self.model.texture(name)
        texture.data.reshape(-1, *image.shape)[:] = image
        self._repainted.add(texture.id)

    def free_space(self) -> FreeSpace:
        """Find where nothing comes during the take."""
        if self._free_space is None:
            scene = self.model, self.renderer.placer, self.instances, self.own_geoms
            self._free_space = FreeSpace(*scene)
        if not np.array_equal(self._tour, self._followed):
            self._free_space.follow(self._tour)
            self._followed = self._tour
        return self._free_space

    def begin(self, tour: Array) -> None:
        """Start on a take, which is given as some of its states."""
        self._tour = tour

    def look(self) -> list[Array]:
        """Copy what randomisers may change, but for textures' pixels."""
        return [array.copy() for array in self._arrays]

    def restore(self, look: list[Array]) -> None:
        for array, saved in zip(self._arrays, look, strict=True):
            array[...] = saved

    def show_changes(self) -> None:
        self.renderer.refresh(*self._repainted)
        self._repainted.clear()
