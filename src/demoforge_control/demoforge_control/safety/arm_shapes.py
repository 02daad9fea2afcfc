"""A robot's collision shapes, by arm, with each gripper's fingers as all that they sweep."""

from itertools import product
from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import RobotDescription
from demoforge_robot.model.assembly import FLANGE_SITE, attach_robot, compile_spec

_STROKE_STEPS = 500
_STEPS_A_SAMPLE = 25
_CORNERS = np.array(list(product((-1, 1), repeat=3)))


def arm_shapes(robot: RobotDescription) -> tuple[Any, dict[str, list[int]]]:
    """Compile the robot, and list each arm's geoms.

    Fingers may open or close at any moment, and most are linkages that kinematics cannot place.
    So one convex hull of their whole stroke, fixed to the flange, stands for them.
    """
    if floating := [name for name, arm in robot.arms.items() if arm.floating]:
        raise ConfigError(f"{robot.name}'s {floating[0]} floats, so it cannot be a real arm.")
    spec = mujoco.MjSpec()
    spec.modelname, spec.compiler.discardvisual = robot.name, True
    attach_robot(spec, robot)
    for arm, points in _finger_sweeps(compile_spec(spec), robot).items():
        mesh = spec.add_mesh(name=f"{arm}/finger_sweep", uservert=points.ravel().tolist())
        flange = spec.body(f"{arm}/{FLANGE_SITE}")
        flange.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name)
    model = compile_spec(spec)
    shapes = _geoms(model, robot, of_fingers=False)
    if bare := [arm for arm, geoms in shapes.items() if len(geoms) < 2 and robot.arms[arm].gripper]:
        raise ConfigError(
            f"the model of {robot.name}'s {bare[0]} has no collision shapes, so it cannot be kept "
            "from the other arm. Give its links collision geometry."
        )
    return model, shapes


def _geoms(model: Any, robot: RobotDescription, of_fingers: bool) -> dict[str, list[int]]:
    """List each arm's colliding geoms: those that its gripper moves, or the others."""
    arm_joints = _arm_joints(model, robot)
    owners, fingers = _owners(model, robot), set[int]()
    fingers.update(int(model.jnt_bodyid[j]) for j in range(model.njnt) if j not in arm_joints)
    for body in range(1, model.nbody):
        if model.body_parentid[body] in fingers:
            fingers.add(body)
    geoms: dict[str, list[int]] = {arm: [] for arm in robot.arms}
    for geom, body in enumerate(model.geom_bodyid.tolist()):
        collides = model.geom_contype[geom] or model.geom_conaffinity[geom]
        if collides and body in owners and (body in fingers) == of_fingers:
            geoms[owners[body]].append(geom)
    return geoms


def _arm_joints(model: Any, robot: RobotDescription) -> set[int]:
    return {
        model.joint(f"{name}/{joint}").id
        for name, arm in robot.arms.items()
        for joint in arm.joints
    }


def _owners(model: Any, robot: RobotDescription) -> dict[int, str]:
    """Say which arm each body belongs to. One without a name goes with its relatives."""
    names = {body: model.body(body).name.partition("/")[0] for body in range(1, model.nbody)}
    owners = {body: name for body, name in names.items() if name in robot.arms}
    for body in reversed(names):
        if body in owners and (parent := int(model.body_parentid[body])):
            owners.setdefault(parent, owners[body])
    for body in names:
        if (parent := int(model.body_parentid[body])) in owners:
            owners.setdefault(body, owners[parent])
    return owners


def _finger_sweeps(model: Any, robot: RobotDescription) -> dict[str, Array]:
    """Simulate a stroke of every gripper, and collect its fingers' points in the flange's frame."""
    fingers = {arm: geoms for arm, geoms in _geoms(model, robot, of_fingers=True).items() if geoms}
    arm_joints = _arm_joints(model, robot)
    grippers = [
        actuator
        for actuator in range(model.nu)
        if model.actuator_trntype[actuator] != mujoco.mjtTrn.mjTRN_JOINT
        or model.actuator_trnid[actuator, 0] not in arm_joints
    ]
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    model.opt.gravity[:] = 0
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    data = mujoco.MjData(model)
    low, high = model.actuator_ctrlrange[grippers].T
    points: dict[str, list[Array]] = {arm: [] for arm in fingers}
    # It rests at each end for long enough to get there.
    for step in range(-_STROKE_STEPS // 2, 3 * _STROKE_STEPS // 2, _STEPS_A_SAMPLE):
        data.ctrl[grippers] = low + (high - low) * np.clip(step / _STROKE_STEPS, 0, 1)
        mujoco.mj_step(model, data, _STEPS_A_SAMPLE)
        for arm, geoms in fingers.items():
            flange = data.body(f"{arm}/{FLANGE_SITE}")
            in_world = np.vstack([_outline(model, data, geom) for geom in geoms])
            points[arm].append((in_world - flange.xpos) @ flange.xmat.reshape(3, 3))
    return {arm: np.unique(np.vstack(each).round(4), axis=0) for arm, each in points.items()}


def _outline(model: Any, data: Any, geom: int) -> Array:
    """Give points in the world whose hull holds a geom."""
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        # A mesh's graph begins with the number of its hull's vertices, and soon lists them.
        if (start := model.mesh_graphadr[mesh]) >= 0:
            count = model.mesh_graph[start]
            points = points[model.mesh_graph[start + 2 + count :][:count]]
    else:
        centre, half_size = model.geom_aabb[geom].reshape(2, 3)
        points = centre + _CORNERS * half_size
    return np.asarray(points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
