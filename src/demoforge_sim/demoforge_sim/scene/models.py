"""Loads an object's model or a task's scene file, as an MjSpec that is ready to be attached."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.task.model_errors import model_problem
from demoforge_core.task.objects import ObjectDescription
from demoforge_core.task.outline import is_mesh, is_urdf, read_mjcf, root_body, safe_name
from demoforge_robot.model.files import locate_assets
from demoforge_robot.model.urdf import load_urdf
from demoforge_sim.scene.mesh_files import Surface, read_mesh
from demoforge_sim.scene.meshes import COLLISION_GROUP, convert_mesh, is_solid
from demoforge_sim.scene.shapes import GeomPoints
from demoforge_sim.scene.sizes import SizeLimits, object_limits
from demoforge_sim.scene.textures import as_png
from demoforge_sim.scene.urdf_textures import add_urdf_textures

_PLANE, _FREE = mujoco.mjtGeom.mjGEOM_PLANE, mujoco.mjtJoint.mjJNT_FREE
_SOFT_FRICTION, _FIRM_FRICTION = (0.9, 0.95), (0.999, 0.999)
_SCENE_LIMITS = SizeLimits("a mesh of a scene", 0, 30, key='`scale="{0:g} {0:g} {0:g}"`')


def load_object(path: Path, described: ObjectDescription) -> Any:
    """Load an MJCF, URDF or mesh file, without any floor, light or free joint of its own."""
    limits = object_limits(described.fixed, described.scale)
    if is_mesh(path):
        spec = _mesh_spec(path, described, limits)
    else:
        urdf = is_urdf(path)
        spec = _urdf_spec(path) if urdf else _mjcf_spec(path)
        _keep_only_the_object(spec, path)
        _scale(spec, described.scale)
        for mesh in [mesh for mesh in spec.meshes if mesh.file]:
            convert_mesh(spec, mesh, replace(limits, least=0), in_urdf=urdf)
    if not described.fixed and not any(map(is_solid, spec.geoms)):
        raise ConfigError(f"{path}: none of its geoms collides, so it would fall for ever.")
    if not spec.geoms:
        raise ConfigError(f"{path}: it has no shapes.")
    _stop_creep(spec)
    low, high = _bounds(_pin_inertias(spec, path))
    limits.check(path, float((high - low).max()))
    return spec


def load_scene(path: Path) -> tuple[Any, float | None]:
    """Load an MJCF scene. Give it with the z of its lowest point, or None if it has a floor."""
    if is_mesh(path) or is_urdf(path):
        raise ConfigError(
            f"{path}: a scene is MJCF. Make this an object: {{model: …, fixed: true}}"
        )
    spec = _mjcf_spec(path)
    for mesh in [mesh for mesh in spec.meshes if mesh.file]:
        convert_mesh(spec, mesh, _SCENE_LIMITS)
    _stop_creep(spec)
    model = _pin_inertias(spec, path)
    if (model.geom_type == _PLANE).any():
        return spec, None
    return spec, float(_bounds(model)[0][2]) if model.ngeom else 0.0


def rename_body(spec: Any, body: Any, name: str) -> None:
    """Rename a body, also where other elements refer to it."""
    references = (
        *itertools.product(spec.excludes, ("bodyname1", "bodyname2")),
        *itertools.product(_body_ties(spec), ("name1", "name2")),
        *itertools.product(spec.lights, ("targetbody",)),
    )
    for element, key in references if body.name else ():
        if getattr(element, key) == body.name:
            setattr(element, key, name)
    body.name = name


def _body_ties(spec: Any) -> list[Any]:
    return [tie for tie in spec.equalities if tie.objtype == mujoco.mjtObj.mjOBJ_BODY]


def _mesh_spec(path: Path, described: ObjectDescription, limits: SizeLimits) -> Any:
    surfaces = read_mesh(path)
    vertices = Surface.joined(surfaces).vertices
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    # CAD programs often leave the origin far off, where it says nothing about the object.
    middle, slack = (low + high) / 2, 0.25 * (high - low).max()
    if (low > slack).any() or (high < -slack).any():
        surfaces = [replace(each, vertices=each.vertices - middle) for each in surfaces]
    spec = mujoco.MjSpec()
    mesh = spec.add_mesh(name="mesh", file=str(path), scale=(described.scale,) * 3)
    geom = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="mesh")
    if described.colour:
        geom.rgba = (*described.colour, 1)
    convert_mesh(spec, mesh, limits, surfaces)
    return spec


def _mjcf_spec(path: Path) -> Any:
    """Read an MJCF file, without what would drive or watch its bodies."""
    spec = read_mjcf(path)
    for element in (*spec.keys, *spec.sensors, *spec.actuators, *spec.cameras):
        spec.delete(element)
    for texture in spec.textures:
        if faces := [name for name in texture.cubefiles if name]:
            texture.file, texture.cubefiles = faces[0], [""] * 6
    locate_assets(spec, path)
    for texture in spec.textures:
        if texture.file:
            texture.file, texture.content_type = str(as_png(Path(texture.file))), ""
    if any(each.file for each in (*spec.hfields, *spec.skins)) or spec.flexes:
        raise ConfigError(f"{path}: soft bodies, skins and height field files are not supported.")
    return spec


def _urdf_spec(path: Path) -> Any:
    """Read a URDF. Its links pass through each other, since some may overlap by design."""
    try:
        spec = load_urdf(path, with_visuals=True)
    except ValueError as error:
        raise ConfigError(model_problem(path, error)) from None
    add_urdf_textures(spec, path)
    any_solid = any(map(is_solid, spec.geoms))
    for body in spec.bodies:
        has_visuals = not all(map(is_solid, body.geoms))
        for geom in body.geoms:
            if is_solid(geom) and has_visuals:
                geom.group = COLLISION_GROUP
            elif not any_solid:
                geom.contype, geom.conaffinity, geom.density = 1, 1, 1000
    for first, second in itertools.combinations([b.name for b in spec.bodies[1:] if b.geoms], 2):
        spec.add_exclude(bodyname1=first, bodyname2=second)
    spec.compiler.balanceinertia = True
    spec.compiler.boundmass, spec.compiler.boundinertia = 1e-4, 1e-8
    return spec


def _keep_only_the_object(spec: Any, path: Path) -> None:
    if root := root_body(spec):
        root.pos = (0, 0, 0)
    planes = [geom for geom in spec.worldbody.geoms if geom.type == _PLANE]
    skies = [t for t in spec.textures if t.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX]
    free = [joint for joint in spec.joints if joint.type == _FREE]
    if free and not root:
        raise ConfigError(
            f"{path}: it holds more than one loose thing. Give it as the task's `scene`, and name "
            "its bodies as objects: {body: NAME}."
        )
    floors = {plane.name for plane in planes}
    pairs = [pair for pair in spec.pairs if {pair.geomname1, pair.geomname2} & floors]
    anchors = {"", "world", *(body.name for body in spec.bodies if body.mocap and body != root)}
    ties = [tie for tie in _body_ties(spec) if root and {tie.name1, tie.name2} & anchors]
    for element in (*ties, *pairs, *planes, *skies, *free, *spec.lights):
        spec.delete(element)
    for body in spec.bodies[1:]:
        body.mocap = False
        if body.name != safe_name(body.name):
            rename_body(spec, body, safe_name(body.name))


def _scale(spec: Any, scale: float) -> None:
    """Scale every length. Stated masses stay as they are."""
    for element in (*spec.bodies, *spec.frames, *spec.geoms, *spec.sites, *spec.joints):
        element.pos *= scale
    for shape in (*spec.geoms, *spec.sites):
        shape.size *= scale
        shape.fromto *= scale
    for mesh in spec.meshes:
        mesh.scale *= scale
    slides = [joint for joint in spec.joints if joint.type == mujoco.mjtJoint.mjJNT_SLIDE]
    for joint in slides:
        joint.range *= scale
        joint.ref *= scale
        joint.springref *= scale
    factors = {joint.name: scale for joint in slides}
    for tie in spec.equalities:
        if tie.type == mujoco.mjtEq.mjEQ_JOINT:
            # The first joint is a polynomial in the second.
            tie.data[:5] *= factors.get(tie.name1, 1) / factors.get(tie.name2, 1) ** np.arange(5)
    for tie in _body_ties(spec):
        tie.data[:6] *= scale
    for body in spec.bodies:
        body.ipos *= scale
        body.inertia *= scale**2
        body.fullinertia *= scale**2


def _stop_creep(spec: Any) -> None:
    """Make joints' dry friction hold. MuJoCo's is by default so soft that a light lid sinks."""
    for joint in spec.joints:
        if joint.frictionloss and tuple(joint.solimp_friction[:2]) == _SOFT_FRICTION:
            joint.solimp_friction[:2] = _FIRM_FRICTION


def _pin_inertias(spec: Any, path: Path) -> Any:
    """Compile a model, and state each body's inertia, which our compiler settings could change."""
    try:
        model = spec.compile()
    except ValueError as error:
        raise ConfigError(model_problem(path, error)) from None
    for body in spec.bodies[1:]:
        compiled = model.body(body.id)
        body.explicitinertial, body.mass, body.inertia = True, compiled.mass[0], compiled.inertia
        body.ipos, body.iquat, body.fullinertia[0] = compiled.ipos, compiled.iquat, np.nan
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
    return model


def _bounds(model: Any) -> tuple[Any, Any]:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return GeomPoints(model).bounds(data, np.arange(model.ngeom))
