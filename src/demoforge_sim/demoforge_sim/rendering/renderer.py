"""Draws a scene's cameras off screen: on a GPU where EGL finds one, and otherwise in software."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array, flatten, make_pose
from demoforge_data.take.meta import CameraMeta
from demoforge_data.video.h264 import Image, Size
from demoforge_sim.rendering.gl_context import make_contexts

Quality = Literal["fast", "high"]
"""High has every triangle, shadows, reflections and multisampling. In software, the last three cost
ten times the image itself."""

_Mask: TypeAlias = NDArray[np.bool_]
_FLAG = mujoco.mjtRndFlag
_MAX_GEOMS = 5000
_SHOWN, _HIDDEN = 0, 5
_LAST_DRAWN_GROUP = 2
_PLANE_CELLS = 4


@dataclass(frozen=True)
class Labels:
    """Each pixel's geom number, depth and normal. Each is zero where there is nothing."""

    numbers: NDArray[np.uint8]
    depth: NDArray[np.float32]
    """Metres along the camera's axis."""
    normals: Image
    """In the camera's frame, with -1 to 1 spread over 0 to 255."""


def check_gl() -> str:
    """Return the name of the driver that would draw, or raise NoGlError."""
    with Renderer(mujoco.MjModel.from_xml_string("<mujoco/>"), Size(16, 16)) as renderer:
        return renderer.driver


def drawn_geoms(model: Any) -> _Mask:
    """Mark the geoms that an image may show, as against those that only collide."""
    return np.asarray(model.geom_group <= _LAST_DRAWN_GROUP)


def colours_of(model: Any) -> Array:
    """Give each geom's RGBA. Its own outweighs its material's, unless it is the default grey."""
    inherits = (model.geom_matid >= 0) & (model.geom_rgba == (0.5, 0.5, 0.5, 1)).all(axis=1)
    colours = np.array(model.geom_rgba)
    colours[inherits] = model.mat_rgba[model.geom_matid[inherits]]
    return colours


class Renderer:
    """Renders a model's cameras. Use it on the thread that made it.

    `model` is its own copy: after changing the look of that, call `refresh`.
    """

    def __init__(self, model: Any, size: Size, quality: Quality = "fast") -> None:
        self.size, self._fast = size, quality == "fast"
        self.model = model = copy.copy(model)
        self.data = mujoco.MjData(model)
        model.vis.global_.offwidth, model.vis.global_.offheight = size
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        self._drawn = drawn_geoms(model)
        self._planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        if self._fast:
            self._drop_needless_vertices()
        self._gl, self._plain = make_contexts(model, size)
        self._contexts = [self._plain]
        # Only now is it known that OpenGL can be imported, and for which platform.
        from demoforge_sim.rendering import frame_buffer as pixels
        from demoforge_sim.rendering import level_of_detail as detail

        self._pixels, self._lay_over = pixels.FrameBuffer(size), pixels.lay_over
        self.driver = self._pixels.driver()
        self._detail = detail.LevelOfDetail(model, self._plain, self._drawn) if self._fast else None
        self._viewport = mujoco.MjrRect(0, 0, *size)
        self._scene = mujoco.MjvScene(model, _MAX_GEOMS)
        self._options = mujoco.MjvOption()
        self._options.sitegroup = self._options.tendongroup = self._options.skingroup = 0
        self._untouched = mujoco.MjvPerturb()
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self.refresh()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._gl.make_current()
        for context in self._contexts:
            context.free()
        self._gl.free()

    def pose(self, qpos: Array) -> None:
        place(self.model, self.data, qpos)

    def refresh(self, *textures: int) -> None:
        """Take up changes to the model's look. `textures` are those whose pixels have changed."""
        self._gl.make_current()
        for texture in textures:
            for context in self._contexts:
                mujoco.mjr_uploadTexture(self.model, context, texture)
        if self._fast:
            self._pixels.sample_one_mipmap(
                self._plain.texture[
                    np.flatnonzero(self.model.tex_type == mujoco.mjtTexture.mjTEXTURE_2D)
                ]
            )
        alphas = colours_of(self.model)[:, 3]
        self.visible: _Mask = self._drawn & (alphas > 0)
        self._opaque = bool((alphas[self.visible] >= 1).all())
        self._backdrops: dict[int, tuple[bytes, Image]] = {}

    def render(self, camera: str) -> Image:
        number = self._choose(camera)
        if not self._fast:
            self._draw(
                self.visible,
                self._rich,
                _FLAG.mjRND_SKYBOX,
                _FLAG.mjRND_SHADOW,
                _FLAG.mjRND_REFLECTION,
            )
            image = np.empty((self.size.height, self.size.width, 3), np.uint8)
            mujoco.mjr_readPixels(image, None, self._viewport, self._rich)
            return np.ascontiguousarray(image[::-1])
        backdrop = self._backdrop(number)
        if backdrop is None:
            self._draw(self.visible, self._plain, _FLAG.mjRND_SKYBOX)
            return self._pixels.upright(self._pixels.rgba())
        self._draw(self.visible & ~self._planes, self._plain)
        self._lay_over(rgba := self._pixels.rgba(), backdrop)
        return self._pixels.upright(rgba)

    def labels(self, camera: str, numbers: NDArray[np.uint8]) -> Labels:
        """Draw a camera's labels in one pass. `numbers` has one for each geom."""
        model, _ = self.model, self._choose(camera)
        colours, materials = model.geom_rgba.copy(), model.geom_matid.copy()
        model.geom_rgba[:, 0], model.geom_rgba[:, 1:], model.geom_matid[:] = numbers / 255, 1, -1
        try:
            with self._pixels.labelling():
                self._draw(self.visible, self._plain)
        finally:
            model.geom_rgba[:], model.geom_matid[:] = colours, materials
        rgba, nearness = self._pixels.rgba(), np.empty(self.size[::-1], np.float32)
        self._plain.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_readPixels(None, nearness, self._viewport, self._plain)
        near, far = (
            float(clip * model.stat.extent) for clip in (model.vis.map.znear, model.vis.map.zfar)
        )
        nearness = nearness[::-1]
        depth = np.where(nearness > 0, far / (1 + nearness * (far / near - 1)), np.float32(0))
        return Labels(np.ascontiguousarray(rgba[::-1, :, 3]), depth, self._pixels.upright(rgba))

    def describe(self, camera: str) -> CameraMeta:
        """Give a camera's intrinsics and its present pose."""
        width, height = self.size
        focal = height / 2 / math.tan(math.radians(self.model.camera(camera).fovy[0]) / 2)
        view = self.data.camera(camera)
        pose = tuple(flatten(make_pose(view.xpos, view.xmat.reshape(3, 3))).tolist())
        centre = {"cx": width / 2, "cy": height / 2}
        return CameraMeta(
            width=width, height=height, fx=focal, fy=focal, pose_at_start=pose, **centre
        )

    def _drop_needless_vertices(self) -> None:
        """Stop dividing flat faces if all lights are distant. MuJoCo lights only vertices."""
        model = self.model
        if (model.light_type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL).all():
            model.vis.quality.numquads = 1
            finite = self._planes & model.geom_size[:, :2].all(axis=1)
            model.geom_size[finite, 2] = model.geom_size[finite, :2].max(axis=1) / _PLANE_CELLS

    @cached_property
    def _rich(self) -> Any:
        """The context for high quality. It is a second one, as multisampling would blend labels."""
        self.model.vis.quality.offsamples, self.model.vis.quality.shadowsize = 4, 4096
        self._contexts.append(mujoco.MjrContext(self.model, mujoco.mjtFontScale.mjFONTSCALE_50))
        return self._contexts[-1]

    def _choose(self, camera: str) -> int:
        self._gl.make_current()
        self._camera.fixedcamid = number = int(self.model.camera(camera).id)
        return number

    def _backdrop(self, camera: int) -> Image | None:
        """Give a fixed camera's floor and sky, which are most of its pixels and are drawn once.

        That holds only while the floor hides nothing, and nothing lets it show through.
        """
        model, data, floors = self.model, self.data, np.flatnonzero(self.visible & self._planes)
        if model.cam_bodyid[camera] or not self._opaque or len(floors) != 1:
            return None
        places = np.vstack([data.geom_xpos[self.visible], data.cam_xpos[camera]])
        if ((places - data.geom_xpos[floors]) @ data.geom_xmat[floors[0], 2::3]).min() < 0:
            return None
        poses = data.cam_xpos[camera], data.cam_xmat[camera], data.light_xpos, data.light_xdir
        key = b"".join(each.tobytes() for each in (*poses, data.geom_xpos[floors], model.cam_fovy))
        if camera not in self._backdrops or self._backdrops[camera][0] != key:
            self._draw(self.visible & self._planes, self._plain, _FLAG.mjRND_SKYBOX)
            self._backdrops[camera] = key, self._pixels.rgba()
        return self._backdrops[camera][1]

    def _draw(self, geoms: _Mask, context: Any, *flags: Any) -> None:
        model, scene = self.model, self._scene
        camera, detail = self._camera.fixedcamid, self._detail
        seen, coarser = detail.look(self.data, camera, self.size) if detail else (geoms, {})
        # Planes come last, so that what is hidden of their many pixels is never shaded.
        model.geom_group[:] = np.where(geoms & seen & ~self._planes, _SHOWN, _HIDDEN)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, self.data, self._options, None, self._camera, everything, scene
        )
        model.geom_group[:] = np.where(geoms & self._planes, _SHOWN, _HIDDEN)
        mujoco.mjv_addGeoms(model, self.data, self._options, self._untouched, everything, scene)
        for geom in self._slots[: scene.ngeom] if coarser else ():
            if geom.objid in coarser and geom.objtype == mujoco.mjtObj.mjOBJ_GEOM:
                geom.dataid = coarser[geom.objid]
        scene.flags[:] = 0
        scene.flags[[int(flag) for flag in (_FLAG.mjRND_CULL_FACE, *flags)]] = 1
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        mujoco.mjr_render(self._viewport, scene, context)

    @cached_property
    def _slots(self) -> tuple[Any, ...]:
        """The scene's geoms, kept because MuJoCo makes the tuple anew each time."""
        return tuple(self._scene.geoms)


def place(model: Any, data: Any, qpos: Array) -> None:
    """Set `qpos`, and compute as much as an image needs."""
    data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)
