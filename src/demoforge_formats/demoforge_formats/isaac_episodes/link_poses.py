"""A take's states as the world poses of named prims."""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import mujoco
import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import continuous, flatten_all, make_poses
from demoforge_core.geometry.poses import Array
from demoforge_data.dataset.assets import AssetStore
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import DEFAULT_SIZE
from demoforge_formats.isaac_episodes.manifest import ARTICULATION, CAMERA, RIGID_BODY, XFORM
from demoforge_formats.isaac_episodes.posed_take import stored_prims
from demoforge_formats.isaac_episodes.prims import CAMERAS, OBJECTS, Prims, path_parts, prim_path
from demoforge_sim.rendering.renderer import place
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.scene.objects import body_name

# USD's default. Only its ratio to the focal length matters.
_APERTURE_HEIGHT = 15.2908


class LinkPoses:
    """Compiles a scene once for all the takes in a row that share it."""

    def __init__(self, assets: AssetStore) -> None:
        self._assets = assets
        self._scene: Scene | None = None

    def __call__(self, take: Take, t: Array) -> list[Prims]:
        """Pose the states nearest to those times. A take without states gives the poses it has."""
        if take.sim is None:
            return stored_prims(take, t)
        document, state = take.sim.scene, take.sim.state
        scene = self._scene
        if not (scene and scene.xml == document.xml and scene.manifest == document.assets):
            scene = self._scene = Scene.stored(document, self._assets)
        model = scene.model
        if (stored := state.qpos.shape[1]) != model.nq:
            raise DemoforgeError(f"it has {stored} qpos columns, and its scene {model.nq}.")
        if not np.isfinite(qpos := state.qpos[state.nearest(t)]).all():
            raise DemoforgeError("it has a state that is not finite.")
        bodies, cameras = _world_poses(model, qpos)
        return [*_trees(model, bodies), *_cameras(model, cameras, take)]


def arm_prims(model: Any, arms: Collection[str], states: Array) -> list[Prims]:
    """Pose the links of these arms in each state, and nothing else of the scene."""
    trees = _trees(model, _world_poses(model, states)[0])
    return [each for each in trees if path_parts(each.paths[0])[1] in arms]


def body_paths(model: Any) -> dict[int, str]:
    """Give each body but the world a prim path, by its number."""
    names = {n: model.body(n).name or f"body_{n}" for n in range(1, model.nbody)}
    return _paths({n: name.replace(body_name(""), f"{OBJECTS}/", 1) for n, name in names.items()})


def camera_paths(model: Any) -> dict[int, str]:
    names = {n: model.camera(n).name or f"camera_{n}" for n in range(model.ncam)}
    return _paths({n: f"{CAMERAS}/{name.replace('/', '_')}" for n, name in names.items()})


def _paths(names: dict[int, str]) -> dict[int, str]:
    paths = {}
    taken: dict[str, list[str]] = defaultdict(list)
    for number, name in names.items():
        *folders, leaf = path_parts(name)
        siblings = taken[prim_path(folders)]
        siblings.append(unused_name(leaf, siblings))
        paths[number] = prim_path([*folders, siblings[-1]])
    return paths


def _world_poses(model: Any, states: Array) -> tuple[Array, Array]:
    """Compute the flat world poses of the bodies and of the cameras, by frame."""
    data = mujoco.MjData(model)
    bodies, views = np.empty((len(states), model.nbody, 7)), np.empty((len(states), model.ncam, 12))
    for row, qpos in enumerate(states):
        place(model, data, qpos)
        bodies[row, :, :3], bodies[row, :, 3:] = data.xpos, data.xquat[:, [1, 2, 3, 0]]
        views[row, :, :3], views[row, :, 3:] = data.cam_xpos, data.cam_xmat
    cameras = np.empty((len(states), model.ncam, 7))
    for number, view in enumerate(views.swapaxes(0, 1)):
        cameras[:, number] = flatten_all(make_poses(view[:, :3], view[:, 3:].reshape(-1, 3, 3)))
    return np.stack([continuous(body) for body in bodies.swapaxes(0, 1)], axis=1), cameras


def _trees(model: Any, poses: Array) -> list[Prims]:
    """Group the bodies: one group for each child of the world, with all that hangs from it."""
    paths, trees, found = body_paths(model), defaultdict(list), []
    for number in paths:
        trees[int(model.body_rootid[number])].append(number)
    for root, links in trees.items():
        single = RIGID_BODY if model.body_jntnum[root] else XFORM
        parts = path_parts(paths[root])
        is_object = model.body(root).name.startswith(body_name(""))
        if is_object and not model.body_jntnum[links[1:]].any():
            del links[1:]
        name = parts[-1] if is_object or len(links) == 1 else parts[1]
        kind = ARTICULATION if len(links) > 1 else single
        found.append(Prims(kind, name, tuple(paths[n] for n in links), poses[:, links]))
    return found


def _cameras(model: Any, poses: Array, take: Take) -> list[Prims]:
    """Describe the scene's cameras, unless a randomiser moved them for the take's videos."""
    if take.meta.rendering and "camera" in take.meta.rendering.randomisers:
        return []
    planes = [model.stat.extent * side for side in (model.vis.map.znear, model.vis.map.zfar)]
    found = []
    for number, path in camera_paths(model).items():
        focal = _APERTURE_HEIGHT / 2 / math.tan(math.radians(model.cam_fovy[number]) / 2)
        lens = np.tile([focal, _APERTURE_HEIGHT, _APERTURE_HEIGHT, *planes], (len(poses), 1))
        camera = Prims(CAMERA, path_parts(path)[-1], (path,), poses[:, [number]], lens)
        size = take.meta.cameras.get(model.camera(number).name) or DEFAULT_SIZE
        found.append(camera.resized(size.width, size.height))
    return found
