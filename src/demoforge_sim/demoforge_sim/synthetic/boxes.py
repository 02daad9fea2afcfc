"""The tightest boxes around what is seen of an instance, and around an object's whole shape."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array, flatten, invert
from demoforge_sim.synthetic.capture import Capture
from demoforge_sim.synthetic.instances import DISTRACTOR, FLOOR, Instance

_GEOM = mujoco.mjtGeom


def bounding_boxes(capture: Capture) -> dict[str, Any]:
    numbers = capture.instances
    areas = np.bincount(numbers.ravel(), minlength=256)
    height, width = numbers.shape
    flat, solid = [], []
    for instance in capture.stage.instances:
        named = {
            "instance": instance.number,
            "name": instance.name,
            "class": capture.class_number(instance.kind),
        }
        if instance.kind != FLOOR and (area := int(areas[instance.number])):
            flat.append(named | {"bbox": _around(numbers == instance.number), "area": area})
        geoms = instance.geoms[capture.stage.renderer.visible[instance.geoms]]
        if len(geoms) and (instance.is_object or instance.kind == DISTRACTOR):
            solid.append(named | _oriented(capture, instance, geoms))
    return {"width": width, "height": height, "boxes_2d": flat, "boxes_3d": solid}


def _around(mask: NDArray[np.bool_]) -> list[int]:
    """Box a mask as COCO does: the left and top edges, then the width and the height."""
    columns, rows = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (0, 1))
    return [columns[0], rows[0], columns[-1] + 1 - columns[0], rows[-1] + 1 - rows[0]]


def _oriented(capture: Capture, instance: Instance, geoms: NDArray[np.intp]) -> dict[str, Any]:
    """Box an object along its own axes."""
    model, data, pose = capture.stage.model, capture.stage.data, capture.body_pose(instance.body)
    own = invert(pose)
    centres = data.geom_xpos[geoms] @ own[:3, :3].T + own[:3, 3]
    turns = own[:3, :3] @ data.geom_xmat[geoms].reshape(-1, 3, 3)
    ends = np.vstack(
        [c + _extremes(model, g, t) for g, c, t in zip(geoms, centres, turns, strict=True)]
    )
    low, high = ends.min(axis=0), ends.max(axis=0)
    pose[:3, 3] += pose[:3, :3] @ (low + high) / 2
    return {"pose": flatten(pose).tolist(), "size": (high - low).tolist()}


def _extremes(model: Any, geom: int, turn: Array) -> Array:
    """Measure how far a geom reaches from its origin along each axis, either way."""
    kind, size = model.geom_type[geom], model.geom_size[geom]
    if kind == _GEOM.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]] @ turn.T
        return np.array([points.min(axis=0), points.max(axis=0)])
    if kind == _GEOM.mjGEOM_CAPSULE:
        reach = size[0] + abs(turn[:, 2]) * size[1]
    elif kind == _GEOM.mjGEOM_CYLINDER:
        reach = np.hypot(turn[:, 0], turn[:, 1]) * size[0] + abs(turn[:, 2]) * size[1]
    elif kind in (int(_GEOM.mjGEOM_SPHERE), int(_GEOM.mjGEOM_ELLIPSOID)):
        reach = np.linalg.norm(turn * model.geom_aabb[geom, 3:], axis=1)
    else:
        reach = abs(turn) @ model.geom_aabb[geom, 3:]
    return np.array([-reach, reach])
