"""Builds a task's objects from their parts or models, or finds them in its scene."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.geometry.poses import rotation_from_rpy
from demoforge_core.task import TaskDescription
from demoforge_core.task.objects import ObjectDescription, ObjectPart
from demoforge_core.task.outline import bodies_below, safe_name
from demoforge_core.task.ranges import DEFAULT_FRICTION
from demoforge_sim.scene.contact_bits import collide_with_all, collide_with_default
from demoforge_sim.scene.meshes import convert_mesh, is_solid
from demoforge_sim.scene.models import load_object, load_scene, rename_body
from demoforge_sim.scene.sizes import check_parts, object_limits
from demoforge_sim.scene.surroundings import set_friction

SCENE_PREFIX = "scene-model/"
"""Starts the names of what comes from a task's `scene`, but for its objects' bodies."""

# MuJoCo collides convex shapes only, so a tube is a barrel of boxes.
_STAVES = 24
_SETTINGS = ("option", "visual", "stat", "memory", "njmax", "nconmax", "nkey", "nuserdata")
_GREY = (0.6, 0.6, 0.6)
# Torsional friction keeps a grasped object from spinning between the pads.
_TORSIONAL = 4
_ANCHOR_KG = 0.001
"""The mass of a frame from which a whole model hangs on joints, as a lone door does."""


def add_object(spec: Any, name: str, description: ObjectDescription) -> None:
    body = spec.worldbody.add_body(name=body_name(name))
    body.add_freejoint(name=body_name(name))
    if description.model:
        model = load_object(description.model, description)
        _share_settings(spec, model)
        _restyle(model.geoms, description)
        for geom in filter(is_solid, model.geoms):
            geom.condim = _TORSIONAL if geom.condim == 3 else geom.condim
        collide_with_all(model)
        if not model.worldbody.geoms and all(top.joints for top in model.worldbody.bodies):
            body.explicitinertial, body.mass, body.inertia = True, _ANCHOR_KG, (1e-6,) * 3
            body.ipos = (0, 0, 0)
        frame = body.add_frame(quat=mat2quat(rotation_from_rpy(*description.rpy)))
        spec.attach(model, prefix=f"{body_name(name)}/", frame=frame)
    for number, part in enumerate(description.parts):
        _add_part(spec, body, f"{body_name(name)}/{number}", part, description)
    check_parts(description)


def add_scene(spec: Any, task: TaskDescription) -> float | None:
    """Add the task's `scene`. Give the z of its lowest point, or None if it has its own floor."""
    assert task.scene
    scene, lowest = load_scene(task.scene)
    _share_settings(spec, scene)
    collide_with_default(scene)
    own = {name: each for name, each in task.objects.items() if each.body is not None}
    layouts = [
        layout for values in task.choices() for layout in task.filled(values).layouts.values()
    ]
    moved = {name for layout in layouts for name, place in layout.items() if place.moves_it}
    for name, described in own.items():
        body = scene.body(described.body)
        if name in moved and not described.outline.loose:
            if body.parent != scene.worldbody or body.joints:
                raise ConfigError(
                    f"{task.name}: no layout can move {name}, since {task.scene} has it on a joint "
                    "or within another body. Give only its `joints`."
                )
            body.mocap = False
            body.add_freejoint()
    if scene.lights:
        spec.delete(spec.lights[0])
    spec.attach(scene, prefix=SCENE_PREFIX, frame=spec.worldbody.add_frame())
    apart = [f"{SCENE_PREFIX}{each.body}" for each in own.values()]
    bodies = [spec.body(name) for name in apart]
    parts = [list(bodies_below(body, apart)) for body in bodies]
    for (name, described), body, below in zip(own.items(), bodies, parts, strict=True):
        _restyle([geom for each in (body, *below) for geom in each.geoms], described)
        rename_body(spec, body, body_name(name))
        for part in (part for part in below if part.name):
            own_name = safe_name(part.name.removeprefix(SCENE_PREFIX))
            rename_body(spec, part, body_name(f"{name}/{own_name}"))
    return lowest


def set_mass(spec: Any, model: Any, name: str, mass: float) -> None:
    """Scale the mass of an object and all its parts, given the model that the spec compiles to."""
    top = spec.body(body_name(name))
    factor = mass / float(model.body_subtreemass[top.id])
    for body in (top, *bodies_below(top)):
        if body.explicitinertial:
            body.mass *= factor
            body.inertia *= factor
        else:
            for geom in body.geoms:
                geom.density *= factor
                geom.mass *= factor


def body_name(name: str) -> str:
    """Name an object's or a part's body. No arm's name has a hyphen, so this collides with none."""
    return f"object-{name}"


def object_body(model: Any, name: str) -> int:
    """Find an object's body.

    In a scene that we did not build, it has the object's name after any attachment's prefix.
    Of several such bodies, one that moves freely is preferred.
    """
    if (number := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, body_name(name))) >= 0:
        return int(number)
    own_name = name.rpartition("/")[2]
    named = [n for n in range(model.nbody) if f"/{model.body(n).name}".endswith(f"/{own_name}")]
    if named:
        return max(named, key=lambda body: int(model.body_dofnum[model.body_weldid[body]]))
    raise DemoforgeError(f"the scene has no body for {name}.")


def _share_settings(spec: Any, child: Any) -> None:
    """Give a model our settings in place of its own, of which MuJoCo would warn."""
    for key in _SETTINGS:
        setattr(child, key, getattr(spec, key))


def _restyle(geoms: list[Any], description: ObjectDescription) -> None:
    """Give a model's geoms the colour and friction that the task states, if it does."""
    for geom in geoms:
        if description.colour:
            geom.rgba[:3] = description.colour
        if description.friction is not None:
            set_friction(geom, description.friction)


def _add_part(
    spec: Any, body: Any, name: str, part: ObjectPart, description: ObjectDescription
) -> None:
    frame = body.add_frame(pos=part.position, quat=mat2quat(rotation_from_rpy(*part.rpy)))
    colour = part.colour or description.colour or (None if part.file else _GREY)
    for shape in _shapes(spec, name, part):
        geom = body.add_geom(**shape)
        geom.set_frame(frame)
        if colour:
            geom.rgba = (*colour, 1)
        if part.solid:
            friction = description.friction
            set_friction(geom, DEFAULT_FRICTION if friction is None else friction)
            geom.condim = _TORSIONAL
        else:
            geom.contype = geom.conaffinity = geom.density = 0
    if part.file:
        limits = object_limits(description.fixed, part.size[0])
        convert_mesh(spec, spec.mesh(name), replace(limits, key="`size: [{:g}]`"))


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
