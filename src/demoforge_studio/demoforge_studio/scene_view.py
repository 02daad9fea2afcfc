"""A MuJoCo model in viser's scene. Its meshes are sent once, and after that only bodies' poses."""

import itertools
from collections import defaultdict
from typing import Any

import mujoco
import numpy as np
import trimesh
import viser
from mjviser.conversions import get_geom_texture_id, merge_geoms
from PIL import Image

from demoforge_core.geometry.poses import Array, Pose, flatten, make_pose
from demoforge_robot.model.assembly import BASE_SITE
from demoforge_sim.rendering.appearance import colours_of, drawn_geoms
from demoforge_sim.rendering.decimation import decimate

_GEOM = mujoco.mjtGeom
_TOLERANCE_M = 4e-4
_ENDLESS_HALF_SIZE_M = 5.0
_EYE, _LOOK_AT = np.array([1.6, 0.6, 1.0]), np.array([0.3, -0.1, 0.24])
_numbers = itertools.count()


def set_up_view(server: viser.ViserServer) -> None:
    """Set the lights and the first view, from a little aside so that the tool hides no base."""
    camera = server.initial_camera
    camera.position, camera.look_at, camera.fov = _EYE, _LOOK_AT, 0.72
    # Neither a headset nor a browser that draws in software has time for shadows and reflections.
    server.scene.configure_default_lights(enabled=False, cast_shadow=False)
    server.scene.configure_environment_map(None)
    server.scene.add_light_ambient("/lights/all", intensity=1.3)
    server.scene.add_light_directional("/lights/sun", intensity=2.2, position=(1.5, 0.3, 2.0))


def set_node_pose(node: Any, pose: Pose) -> None:
    """Place one of viser's nodes, in its parent's frame."""
    flat = flatten(pose)
    node.position, node.wxyz = flat[:3], flat[[6, 3, 4, 5]]


class SceneView:
    """The meshes and cameras of one MuJoCo model, as viser's nodes."""

    def __init__(self, server: viser.ViserServer, model: Any) -> None:
        self._server, self._model, self._data = server, model, mujoco.MjData(model)
        self._root = server.scene.add_frame(f"/scene{next(_numbers)}", show_axes=False)
        looks: dict[tuple[int, int, tuple[float, ...]], list[int]] = defaultdict(list)
        colours = colours_of(model).tolist()
        for geom in np.flatnonzero(drawn_geoms(model)).tolist():
            texture, rgba = get_geom_texture_id(model, geom), colours[geom]
            if _is_projected(model, geom):
                texture = -2 - geom
            elif texture < 0 and (pixels := _pixels(model, geom)) is not None:
                rgba[:3] = (pixels[::8, ::8, :3].mean(axis=(0, 1)) / 255 * rgba[:3]).tolist()
            if rgba[3]:
                looks[int(model.geom_bodyid[geom]), texture, tuple(rgba)].append(geom)
        self._bodies = sorted({body for body, _, _ in looks} | set(model.cam_bodyid.tolist()))
        frames = {
            body: server.scene.add_frame(f"{self._root.name}/{body}", show_axes=False)
            for body in self._bodies
        }
        for (body, texture, rgba), geoms in looks.items():
            self._add(f"{frames[body].name}/{geoms[0]}", geoms, texture >= 0, rgba)
        self.lenses: dict[str, dict[str, object]] = {}
        """For each camera, the node that is where it is, and its field of view."""
        for camera in map(model.camera, range(model.ncam)):
            name = f"{frames[int(camera.bodyid[0])].name}/camera{camera.id}"
            server.scene.add_frame(name, show_axes=False, position=camera.pos, wxyz=camera.quat)
            self.lenses[camera.name] = {"node": name, "fovy": float(camera.fovy[0])}
        self._nodes = [frame.name for frame in frames.values()]
        self._aim_first_view()

    def pose(self, qpos: Array) -> dict[str, list[float]]:
        """Pose the model, and give each body's node with its position and wxyz.

        The page applies them. Through viser, a message for each would cost more than all else that
        the studio does.
        """
        data = self._data
        data.qpos = qpos
        mujoco.mj_kinematics(self._model, data)
        poses = np.hstack([data.xpos[self._bodies], data.xquat[self._bodies]])
        return dict(zip(self._nodes, np.nan_to_num(poses).round(4).tolist(), strict=True))

    def world_T_site(self, name: str) -> Pose:
        """Give a site's pose in the world, as last posed."""
        site = self._data.site(name)
        return make_pose(site.xpos, site.xmat.reshape(3, 3))

    def remove(self) -> None:
        self._root.remove()

    def _aim_first_view(self) -> None:
        """Move the first view along with a robot that stands on a pedestal."""
        model, camera = self._model, self._server.initial_camera
        mujoco.mj_kinematics(model, self._data)
        bases = [
            self._data.site_xpos[site]
            for site in np.flatnonzero(model.body_weldid[model.site_bodyid] == 0)
            if model.site(site).name.endswith(f"/{BASE_SITE}")
        ]
        if bases and (middle := np.mean(bases, axis=0))[2] > 0:
            camera.position, camera.look_at = _EYE + middle, _LOOK_AT + middle

    def _add(self, name: str, geoms: list[int], textured: bool, rgba: tuple[float, ...]) -> None:
        scene, model = self._server.scene, self._model
        if _is_projected(model, geoms[0]):
            place = {"position": model.geom_pos[geoms[0]], "wxyz": model.geom_quat[geoms[0]]}
            scene.add_mesh_trimesh(name, _projected(model, geoms[0]), **place)
        elif textured:
            scene.add_mesh_trimesh(name, merge_geoms(model, geoms))
        else:
            mesh, opacity = merge_geoms(model, geoms), rgba[3] if rgba[3] < 1 else None
            colour = np.array(rgba[:3])
            faces = decimate(np.asarray(mesh.vertices), np.asarray(mesh.faces), _TOLERANCE_M)
            used, faces = np.unique(faces, return_inverse=True)
            scene.add_mesh_simple(
                name,
                mesh.vertices[used],
                faces.reshape(-1, 3),
                color=colour,
                opacity=opacity,
                flat_shading=True,
            )


def _texture_of(model: Any, geom: int) -> int:
    material = model.geom_matid[geom]
    return (
        -1 if material < 0 else int(model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB])
    )


def _pixels(model: Any, geom: int) -> Any:
    """Give the image of a geom's texture, or None."""
    if (number := _texture_of(model, geom)) < 0:
        return None
    shape = model.tex_height[number], model.tex_width[number], model.tex_nchannel[number]
    return model.tex_data[model.tex_adr[number] :][: np.prod(shape)].reshape(shape)


def _is_projected(model: Any, geom: int) -> bool:
    """Whether it is a textured plane or box that mjviser would leave blank."""
    flat = int(model.geom_type[geom]) in (int(_GEOM.mjGEOM_PLANE), int(_GEOM.mjGEOM_BOX))
    return flat and _texture_of(model, geom) >= 0 and get_geom_texture_id(model, geom) < 0


def _projected(model: Any, geom: int) -> Any:
    """Make a mesh of a plane or a box, with its texture laid on each face."""
    material, size = model.geom_matid[geom], model.geom_size[geom]
    if model.geom_type[geom] == _GEOM.mjGEOM_PLANE:
        half = np.where(size[:2], size[:2], _ENDLESS_HALF_SIZE_M)
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        vertices = np.column_stack([corners * half, np.zeros(4)])
        faces = np.array([(0, 1, 2), (0, 2, 3)])
    else:
        box = trimesh.creation.box(2 * size)
        vertices, faces = box.triangles.reshape(-1, 3), np.arange(36).reshape(-1, 3)
        in_face = np.repeat(abs(box.face_normals) < 0.5, 3, axis=0)
        corners = np.sign(vertices[in_face]).reshape(-1, 2)
        half = abs(vertices[in_face]).reshape(-1, 2)
    tiles = model.mat_texrepeat[material] * (half if model.mat_texuniform[material] else 1)
    look = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(_pixels(model, geom).squeeze()),
        baseColorFactor=(0.5, 0.5, 0.5, 1.0),
        metallicFactor=0.0,
        roughnessFactor=1.0,
    )
    visual = trimesh.visual.TextureVisuals((corners + 1) / 2 * tiles, look)
    return trimesh.Trimesh(vertices, faces, visual=visual, process=False)
