"""Builds a task's objects from their parts."""

import math
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import rotation_from_rpy
from demoforge_core.task.objects import ObjectDescription, ObjectPart

# MuJoCo collides convex shapes only, so a tube is a barrel of boxes.
_STAVES = 24


def add_object(spec: Any, name: str, description: ObjectDescription) -> None:
    body = spec.worldbody.add_body(name=body_name(name))
    body.add_freejoint(name=body_name(name))
    for number, part in enumerate(description.parts):
        frame = body.add_frame(pos=part.position, quat=mat2quat(rotation_from_rpy(*part.rpy)))
        for shape in _shapes(spec, f"{body_name(name)}/{number}", part):
            geom = body.add_geom(rgba=(*(part.colour or description.colour), 1), **shape)
            geom.set_frame(frame)
            if part.solid:
                # Torsional friction keeps a grasped object from spinning between the pads.
                geom.friction, geom.condim = description.friction, 4
            else:
                geom.contype = geom.conaffinity = geom.density = 0


def set_mass(spec: Any, model: Any, name: str, mass: float) -> None:
    """Scale the density of every part, given the model that the spec compiles to."""
    factor = mass / float(model.body(body_name(name)).mass[0])
    for geom in spec.body(body_name(name)).geoms:
        geom.density *= factor


def body_name(name: str) -> str:
    """Name an object's body. No arm's name has a hyphen, so this collides with none."""
    return f"object-{name}"


def object_body(model: Any, name: str) -> int:
    """Find an object's body.

    In a scene that we did not build, it has the object's name after any attachment's prefix.
    Of several such bodies, one that moves freely is preferred.
    """
    if (number := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, body_name(name))) >= 0:
        return int(number)
    named = [n for n in range(model.nbody) if f"/{model.body(n).name}".endswith(f"/{name}")]
    if named:
        return max(named, key=lambda body: int(model.body_dofnum[model.body_weldid[body]]))
    raise DemoforgeError(f"the scene has no body for {name}.")


def _shapes(spec: Any, name: str, part: ObjectPart) -> Iterator[dict[str, Any]]:
    if part.shape == "mesh":
        spec.add_mesh(name=name, file=str(part.file), scale=part.size * 3)
        yield {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": name}
    elif part.shape == "tube":
        inner, outer, half_height = part.size
        middle = (inner + outer) / 2
        for angle in np.arange(_STAVES) * math.tau / _STAVES:
            yield {
                "type": mujoco.mjtGeom.mjGEOM_BOX,
                "size": (outer - middle, outer * math.tan(math.pi / _STAVES), half_height),
                "pos": (middle * math.cos(angle), middle * math.sin(angle), 0),
                "quat": (math.cos(angle / 2), 0, 0, math.sin(angle / 2)),
            }
    else:
        kind = getattr(mujoco.mjtGeom, f"mjGEOM_{part.shape.upper()}")
        yield {"type": kind, "size": (*part.size, 0, 0)[:3]}
