"""Keeps a model's tables and buffers, and calls the kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Image, Size
from demoforge_sim.rendering.lens import Pinhole
from demoforge_sim.rendering.raster.geoms import LOOK_FIELDS, read_geoms
from demoforge_sim.rendering.raster.kernels import frame, tables
from demoforge_sim.rendering.raster.kernels.tables import Buffers, Samples, SceneTables
from demoforge_sim.rendering.raster.lights import read_lights
from demoforge_sim.rendering.raster.shapes import ShapeLibrary
from demoforge_sim.rendering.raster.textures import TextureLibrary

_SIDES, _MAX_ERRORS_PX = (128, 224, 256, 720), (0.5, 0.4, 0.03, 0.08)
"""How far a simplified mesh may be off, by the image's shorter side. Up to 224 pixels, images are
for policies and must be quick. Larger ones are also for masks, in which each pixel counts."""


class Rasteriser:
    """Draws a model as its data poses it. Call `refresh` first.

    Args:
        size: About that of the images. It limits the detail that is kept of textures.
        exact: Whether to draw every triangle, and no simplified mesh.
    """

    def __init__(self, model: Any, data: Any, size: Size, exact: bool) -> None:
        self._model, self._data = model, data
        self._max_error_px = 0.0 if exact else np.interp(min(size), _SIDES, _MAX_ERRORS_PX)
        self._shapes = ShapeLibrary(model)
        self._textures = TextureLibrary(model, 512 if max(size) <= 256 else 2048)
        self._cameras = np.zeros(1, tables.CAMERA)
        self._buffers_for: object = None
        self._look_arrays = [getattr(model, name) for name in LOOK_FIELDS]
        self._look: bytes | None = None

    def refresh(self, colours: Array, *textures: int) -> None:
        """Take up the model's look.

        Args:
            colours: Each geom's RGBA, with no opacity for one that is not drawn.
            textures: Those whose pixels have changed.
        """
        for texture in textures:
            self._textures.reload(texture)
        model, shapes = self._model, self._shapes
        look = b"".join([colours.tobytes(), *(each.tobytes() for each in self._look_arrays)])
        if look != self._look:
            self._look, self._geoms = look, read_geoms(model, colours, shapes, self._textures)
        geoms, lights = self._geoms, read_lights(model)
        meshes = shapes.levels, shapes.vertices, shapes.faces, shapes.corners
        self._scene = SceneTables(geoms, lights, *meshes, self._textures.texels)
        self._face_count = int(shapes.levels["face_count"][geoms["first_level"]].sum())
        clip = model.vis.map
        self._clipping = clip.znear * model.stat.extent, clip.zfar * model.stat.extent
        self._poses = (
            (geoms["position"][:-1], self._data.geom_xpos),
            (geoms["rotation"][:-1], self._data.geom_xmat),
            (lights["position"][1:], self._data.light_xpos),
            (lights["direction"][1:], self._data.light_xdir),
        )
        self._headlight = lights["direction"][0]

    def draw(self, camera: int, pinhole: Pinhole) -> Image:
        for column, values in self._poses:
            column[...] = values
        position, rotation = self._data.cam_xpos[camera], self._data.cam_xmat[camera]
        max_error = self._max_error_px / max(pinhole.fx, pinhole.fy)
        self._cameras[0] = position, rotation, *pinhole[1:], *self._clipping, max_error, 0
        np.negative(rotation[2::3], out=self._headlight)
        width, height = pinhole.size
        image = np.empty((height, 3 * width), np.uint8)
        frame.draw(self._scene, self._cameras, self._fitting_buffers(pinhole.size), image)
        return image.reshape(height, width, 3)

    def labels(self) -> tuple[NDArray[np.int32], NDArray[np.float32], Image]:
        """Give the last image's geoms, depths and normals."""
        shape = self._buffers.owners.shape
        geoms = np.full(shape, tables.NOTHING, np.int32)
        depths, normals = np.zeros(shape, np.float32), np.zeros((*shape, 3), np.uint8)
        frame.label(self._scene, self._cameras, self._buffers, geoms, depths, normals)
        return geoms, depths, normals

    def _fitting_buffers(self, size: Size) -> Buffers:
        levels = self._scene.levels
        if self._buffers_for != (wanted := (size, self._face_count, len(levels))):
            self._buffers_for = wanted
            most_vertices = levels["vertex_count"].max()
            light, upper, lower = np.zeros((3, size.width), np.int64)
            self._buffers = Buffers(
                nearness=np.empty((size.height, size.width), np.float32),
                owners=np.empty((size.height, size.width), np.int32),
                triangles=np.empty(self._face_count, tables.TRIANGLE),
                projected=np.empty((3, most_vertices)),
                cells=np.empty(most_vertices, np.int32),
                candidates=np.empty(levels["face_count"].max(), np.uint32),
                distances=np.empty(self._model.ngeom),
                samples=Samples(light, upper, lower, np.zeros(size.width, np.uint16)),
                layer=np.empty(3 * size.width, np.uint8),
            )
        return self._buffers
