"""Turns a robot's description into MuJoCo bodies.

In a scene, every name of an arm starts with `<arm>/`, and its gripper's with `<arm>/<gripper>/`.
"""

import math
from collections.abc import Iterable
from typing import Any

import mujoco

from demoforge_core.errors import ConfigError, UnknownNameError, lookup
from demoforge_core.robot import ArmDescription, ModelSource, RobotDescription
from demoforge_robot.sources import load_spec, model_path

BASE_SITE = "base_frame"
TCP_SITE = "tcp_frame"
FLANGE_SITE = "flange_frame"
"""Carries the force and torque sensors."""

_HIDDEN_GROUP = 5


def arm_spec(arm: ArmDescription) -> Any:
    """The arm alone, corrected as its description says, with sites at its base and its tool."""
    spec = load_spec(arm.model)
    for name, position in arm.body_positions.items():
        _named(arm.model, "link", name, spec.bodies).pos = position
    for name, position in arm.site_positions.items():
        _named(arm.model, "site", name, spec.sites).pos = position
    for name in arm.joints:
        _named(arm.model, "joint", name, spec.joints)
    # Whatever belongs to the model's own demonstration scene.
    for element in (*spec.keys, *spec.lights):
        spec.delete(element)
    spec.worldbody.add_site(name=BASE_SITE, group=_HIDDEN_GROUP)
    flange = _named(arm.model, "site", arm.flange_site, spec.sites)
    frame = flange.parent.add_frame(pos=flange.pos, quat=_quaternion(spec, flange))
    flange.parent.add_site(name=TCP_SITE, pos=arm.tool, group=_HIDDEN_GROUP).set_frame(frame)
    return spec


def attach_robot(scene: Any, robot: RobotDescription) -> None:
    """Add each arm and its gripper to the scene's MjSpec."""
    for name, arm in robot.arms.items():
        spec = arm_spec(arm)
        # Like a real arm's controller, it carries its own weight but not its gripper's.
        for body in spec.bodies[1:]:
            body.gravcomp = 1.0
        gripper = load_spec(arm.gripper.model)
        _named(arm.gripper.model, "actuator", arm.gripper.actuator, gripper.actuators)
        _named(arm.gripper.model, "joint", arm.gripper.joint, gripper.joints)
        # A force sensor measures between its site's body and that body's parent.
        flange = spec.site(arm.flange_site)
        mount = flange.parent.add_body(name=FLANGE_SITE, pos=flange.pos)
        mount.quat = _quaternion(spec, flange)
        site = mount.add_site(name=FLANGE_SITE, group=_HIDDEN_GROUP)
        spec.option = gripper.option = scene.option
        spec.attach(gripper, prefix=f"{arm.gripper.name}/", site=site)
        turn = (math.cos(arm.base_yaw / 2), 0, 0, math.sin(arm.base_yaw / 2))
        base = scene.worldbody.add_frame(pos=arm.base_position, quat=turn)
        scene.attach(spec, prefix=f"{name}/", frame=base)


def compile_spec(spec: Any) -> Any:
    try:
        return spec.compile()
    except ValueError as error:
        problem = " ".join(str(error).split())
        raise ConfigError(f"MuJoCo cannot compile {spec.modelname}: {problem}") from None


def _named(source: ModelSource, kind: str, name: str, elements: Iterable[Any]) -> Any:
    try:
        return lookup(kind, name, {element.name: element for element in elements if element.name})
    except UnknownNameError as error:
        raise ConfigError(f"{model_path(source)}: {error}") from None


def _quaternion(spec: Any, site: Any) -> Any:
    """MJCF has five ways to give an orientation."""
    if site.alt.type == mujoco.mjtOrientation.mjORIENTATION_QUAT:
        return site.quat
    return spec.resolve_orientation(spec.compiler.degree, spec.compiler.eulerseq, site.alt)
