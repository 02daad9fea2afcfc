"""An arm's geometry as plain numbers, which a bag can carry."""

import math
from itertools import pairwise
from typing import Any

import mujoco

from demoforge_core.config.base import Config, Vector
from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import flatten, invert, make_pose
from demoforge_core.robot.description import ArmDescription
from demoforge_robot.kinematics import floating
from demoforge_robot.model.assembly import BASE_SITE, TCP_SITE, arm_spec, compile_spec
from demoforge_robot.model.files import model_path

# Stands for no limit, since JSON has no infinity.
_ENDLESS = 1000 * math.tau
# The defaults were chosen for a UR and a Franka, which both reach further than this.
_FULL_SIZE_M = 1.0
_HINGE, _SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)


class Chain(Config):
    """Joints from base to tool. Everything is in the base frame, at zero angles."""

    joints: tuple[str, ...]
    axes: tuple[Vector, ...]
    origins: tuple[Vector, ...]
    tool: tuple[float, ...]
    """The tool's flat pose."""
    limits: tuple[tuple[float, float], ...]
    weights: tuple[float, ...]
    slides: tuple[int, ...] = ()
    """The places of the joints that slide. The others turn."""
    floating: bool = False
    """Whether it is a free body, which has no axes or origins."""
    fingers: dict[str, tuple[float, float]] = {}

    @property
    def reach_m(self) -> float:
        """The links' lengths from the first joint to the tool, and the travel of any slides."""
        if self.floating:
            return math.inf
        links = sum(math.dist(*ends) for ends in pairwise([*self.origins, self.tool[:3]]))
        return links + sum(self.limits[index][1] - self.limits[index][0] for index in self.slides)

    @property
    def size(self) -> float:
        """What default lengths are multiplied by: 1 for a full-sized arm, and less for a small."""
        return min(self.reach_m / _FULL_SIZE_M, 1.0)

    @property
    def pace(self) -> float:
        """What default speeds are multiplied by. As for a pendulum, it is the root of the size."""
        return math.sqrt(self.size)

    @property
    def turns_freely(self) -> bool:
        """Whether it has joints enough to give the tool any orientation at a position."""
        return len(self.joints) >= 6


def measure_chain(arm: ArmDescription) -> Chain:
    """Load an arm's model, check its joints and measure its chain."""
    spec = arm_spec(arm)
    spec.compiler.discardvisual = True
    model = compile_spec(spec)
    check_joints(model, "", arm)
    return _measure(model, "", arm)


def chain_in_scene(model: Any, name: str, arm: ArmDescription) -> Chain:
    """Measure an arm's chain in a compiled scene, which needs none of the robot's own files."""
    return _measure(model, f"{name}/", arm)


def _measure(model: Any, prefix: str, arm: ArmDescription) -> Chain:
    shared: dict[str, Any] = {"joints": arm.joints, "fingers": arm.fingers}
    shared["weights"] = arm.ik_weights or (1.0,) * len(arm.joints)
    if arm.floating:
        return Chain(axes=(), origins=(), tool=(), limits=floating.LIMITS, floating=True, **shared)
    joints = [model.joint(prefix + name) for name in arm.joints]
    data = mujoco.MjData(model)
    for joint in joints:
        data.qpos[joint.qposadr] = 0
    mujoco.mj_kinematics(model, data)
    sites = (data.site(prefix + name) for name in (BASE_SITE, TCP_SITE))
    base, tool = (make_pose(site.xpos, site.xmat.reshape(3, 3)) for site in sites)
    origin, axes = base[:3, 3], base[:3, :3]
    return Chain(
        axes=tuple((data.xaxis[joint.id] @ axes).tolist() for joint in joints),
        origins=tuple(((data.xanchor[joint.id] - origin) @ axes).tolist() for joint in joints),
        tool=tuple(flatten(invert(base) @ tool).tolist()),
        limits=tuple(j.range.tolist() if j.limited[0] else (-_ENDLESS, _ENDLESS) for j in joints),
        slides=tuple(i for i, joint in enumerate(joints) if joint.type[0] == _SLIDE),
        **shared,
    )


def check_joints(model: Any, prefix: str, arm: ArmDescription) -> None:
    """Refuse joints that do not form a chain from the base to the flange, or a bad home.

    Kinematics strings the joints together as listed, whatever the model's own tree is.
    """
    if arm.model is None:
        return
    carriers, body = [], model.site_bodyid[model.site(prefix + TCP_SITE).id]
    while body:
        carriers.append(body)
        body = model.body_parentid[body]
    joints = [model.joint(prefix + name) for name in arm.joints]
    for joint in joints:
        if joint.type[0] not in (_HINGE, _SLIDE):
            raise ConfigError(f"{model_path(arm.model)}: {joint.name} is no hinge or slide.")
        if joint.bodyid[0] not in carriers:
            raise ConfigError(
                f"{model_path(arm.model)}: {joint.name} does not move {arm.flange_site}. "
                "List only the joints between the base and the flange."
            )
    for joint, position in zip(joints, arm.home, strict=True):
        low, high = joint.range
        if joint.limited[0] and not low <= position <= high:
            raise ConfigError(
                f"home puts {joint.name} at {position:g}, outside {low:g} to {high:g}."
            )
    # MuJoCo numbers joints outward from the base.
    for first, second in pairwise(joints):
        if first.id > second.id:
            raise ConfigError(
                f"{model_path(arm.model)}: {second.name} comes before {first.name}. "
                "List the joints from the base to the flange."
            )
