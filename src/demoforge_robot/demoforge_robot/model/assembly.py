"""Turns a robot's description into MuJoCo bodies.

In a scene, every name of an arm starts with `<arm>/`, and its gripper's with `<arm>/<gripper>/`.
"""

import math
from collections.abc import Iterable
from typing import Any

import mujoco
from transforms3d.euler import euler2quat
from transforms3d.quaternions import mat2quat, qmult

from demoforge_core.errors import ConfigError, UnknownNameError, lookup
from demoforge_core.robot.description import ActuatorChoice, ArmDescription, RobotDescription
from demoforge_core.robot.gripper import GripperDescription
from demoforge_core.robot.model_source import ModelSource
from demoforge_core.task.model_errors import model_problem
from demoforge_robot.kinematics import floating
from demoforge_robot.model import actuators, jaws
from demoforge_robot.model.files import load_spec, model_path
from demoforge_robot.model.finger_shapes import slice_fingers

BASE_SITE = "base_frame"
TCP_SITE = "tcp_frame"
FLANGE_SITE = "flange_frame"
"""Carries the force and torque sensors."""
FREE_BODY = "wrist"
"""A floating gripper's, and the name of its free joint."""

_HIDDEN_GROUP = 5


def arm_spec(arm: ArmDescription) -> Any:
    """Build the arm alone, corrected as its description says, with base and tool sites."""
    spec, flange = _chain_spec(arm, arm.model) if arm.model else _floating_spec(arm)
    spec.worldbody.add_site(name=BASE_SITE, group=_HIDDEN_GROUP)
    # A force sensor measures between its site's body and that body's parent.
    mount = flange.parent.add_body(name=FLANGE_SITE, pos=flange.pos)
    mount.quat = qmult(_quaternion(spec, flange), euler2quat(*arm.flange_rpy))
    mount.add_site(name=FLANGE_SITE, group=_HIDDEN_GROUP)
    mount.add_site(name=TCP_SITE, pos=arm.tool, group=_HIDDEN_GROUP)
    return spec


def attach_robot(scene: Any, robot: RobotDescription) -> None:
    """Add each arm and its gripper to the scene's MjSpec."""
    for name, arm in sorted(robot.arms.items(), key=lambda item: bool(item[1].carrier)):
        spec = arm_spec(arm)
        spec.option, spec.visual = scene.option, scene.visual
        # Like a real arm's controller, it carries its own weight but not its gripper's.
        for body in spec.bodies[1:]:
            body.gravcomp = 1.0
        if arm.gripper:
            try:
                _add_gripper(spec, arm, arm.gripper)
            except ValueError as error:
                raise ConfigError(model_problem(f"the model of {robot.name}", error)) from None
        ground = scene.body(f"{arm.carrier}/{FLANGE_SITE}") if arm.carrier else scene.worldbody
        base = ground.add_frame(pos=arm.base_position, quat=_about_z(arm.base_yaw))
        scene.attach(spec, prefix=f"{name}/", frame=base)


def robot_model(robot: RobotDescription) -> Any:
    """Compile the robot alone, without what is only drawn."""
    spec = mujoco.MjSpec()
    spec.modelname, spec.compiler.discardvisual = robot.name, True
    attach_robot(spec, robot)
    return compile_spec(spec)


def _chain_spec(arm: ArmDescription, model_source: ModelSource) -> tuple[Any, Any]:
    spec = _bare_spec(model_source)
    for name, position in arm.body_positions.items():
        _named(model_source, "link", name, spec.bodies).pos = position
    for name, position in arm.site_positions.items():
        _named(model_source, "site", name, spec.sites).pos = position
    joints = [_named(model_source, "joint", name, spec.joints) for name in arm.joints]
    _remove_others(spec, joints)
    _exclude_base_contacts(spec, spec.joint(arm.joints[0]).parent)
    for name in arm.joints:
        actuators.drive_arm_joint(spec, spec.joint(name), arm.actuators)
    flange = _named(model_source, "frame", arm.flange_site, (*spec.bodies[1:], *spec.sites))
    is_link = isinstance(flange, mujoco.MjsBody)
    return spec, flange.add_site(group=_HIDDEN_GROUP) if is_link else flange


def _floating_spec(arm: ArmDescription) -> tuple[Any, Any]:
    """Build a free body whose origin is the tool centre point. Unturned, the tool points down."""
    spec, (x, y, z) = mujoco.MjSpec(), arm.tool
    body = spec.worldbody.add_body(name=FREE_BODY, mass=1, inertia=(0.02, 0.02, 0.02))
    body.explicitinertial, body.ipos = True, (0, 0, 0)
    actuators.add_velocity_actuators(spec, body.add_freejoint(name=FREE_BODY), arm.joints)
    return spec, body.add_site(pos=(-y, -x, z), quat=mat2quat(floating.DOWN), group=_HIDDEN_GROUP)


def _bare_spec(model_source: ModelSource) -> Any:
    """Load a model without whatever belongs to its own demonstration scene."""
    spec = load_spec(model_source)
    floors = (geom for geom in spec.worldbody.geoms if geom.type == mujoco.mjtGeom.mjGEOM_PLANE)
    for element in (*spec.keys, *spec.lights, *spec.sensors, *spec.worldbody.cameras, *floors):
        spec.delete(element)
    for site in spec.sites:
        site.group = _HIDDEN_GROUP
    return spec


def _remove_others(spec: Any, joints: list[Any]) -> None:
    """Remove whatever else moves in an arm's file, such as a second arm, and fix the arm's base."""
    for body in spec.worldbody.bodies:
        own = body.find_all("joint")
        if (own or body.mocap) and not any(joint in own for joint in joints):
            spec.delete(body)
    for joint in spec.joints:
        if joint.type == mujoco.mjtJoint.mjJNT_FREE and joint not in joints:
            spec.delete(joint)


def _exclude_base_contacts(spec: Any, first_link: Any) -> None:
    """Keep the hull of a base's mesh from rubbing on the first link.

    MuJoCo lets no link collide with its parent, except where the parent is fixed to the world.
    """
    excluded = {frozenset((each.bodyname1, each.bodyname2)) for each in spec.excludes}
    base = first_link.parent
    while base.parent is not None and first_link.name:
        solid = (geom for geom in base.geoms if geom.contype & geom.conaffinity)
        has_hull = any(geom.type == mujoco.mjtGeom.mjGEOM_MESH for geom in solid)
        if has_hull and base.name and frozenset((base.name, first_link.name)) not in excluded:
            spec.add_exclude(bodyname1=base.name, bodyname2=first_link.name)
        base = base.parent


def _add_gripper(spec: Any, arm: ArmDescription, gripper: GripperDescription) -> None:
    model_source = gripper.model or arm.model
    assert model_source
    own = _bare_spec(model_source) if gripper.model else spec
    _drive_gripper(own, gripper, model_source, arm.actuators)
    if gripper.model:
        for body in own.bodies[1:] if arm.floating else ():
            body.gravcomp = 1.0
        own.option, own.visual = spec.option, spec.visual
        turn = qmult(_about_z(gripper.mount_yaw), euler2quat(*gripper.mount_rpy))
        spec.attach(
            own, prefix=f"{gripper.name}/", frame=spec.body(FLANGE_SITE).add_frame(quat=turn)
        )
    palm = spec.body(FLANGE_SITE) if gripper.model else spec.joint(arm.joints[-1]).parent
    slice_fingers(spec, palm, FLANGE_SITE)


def _drive_gripper(
    spec: Any, gripper: GripperDescription, model_source: ModelSource, choice: ActuatorChoice
) -> None:
    for name in gripper.fingers:
        joint = _named(model_source, "joint", name, spec.joints)
        jaws.strengthen(actuators.drive_finger_joint(spec, joint), gripper.strength)
    if gripper.joint:
        joint, named = _named(model_source, "joint", gripper.joint, spec.joints), None
        if gripper.actuator:
            named = _named(model_source, "actuator", gripper.actuator, spec.actuators)
        actuator = jaws.drive_jaws(spec, joint, named)
        actuator.name = gripper.actuator or gripper.joint
        is_ours_to_choose = gripper.strength == 1 and choice != "kept"
        strength = jaws.needed_strength(actuator, joint) if is_ours_to_choose else gripper.strength
        jaws.strengthen(actuator, strength)


def _about_z(yaw: float) -> tuple[float, ...]:
    return math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)


def compile_spec(spec: Any) -> Any:
    try:
        return spec.compile()
    except ValueError as error:
        raise ConfigError(model_problem(f"the model of {spec.modelname}", error)) from None


def _named(model_source: ModelSource, kind: str, name: str, elements: Iterable[Any]) -> Any:
    try:
        return lookup(kind, name, {element.name: element for element in elements if element.name})
    except UnknownNameError as error:
        raise ConfigError(f"{model_path(model_source)}: {error}") from None


def _quaternion(spec: Any, site: Any) -> Any:
    """Give a site's wxyz quaternion, whichever of MJCF's five ways its orientation is written."""
    if site.alt.type == mujoco.mjtOrientation.mjORIENTATION_QUAT:
        return site.quat
    return spec.resolve_orientation(spec.compiler.degree, spec.compiler.eulerseq, site.alt)
