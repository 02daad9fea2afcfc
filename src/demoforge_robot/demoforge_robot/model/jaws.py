"""Makes one actuator close a gripper's jaws, however its model couples and drives them."""

import math
from typing import Any

import mujoco
import numpy as np

from demoforge_robot.model import actuators

_LIMP_N_A_M, _FIRM_N_A_M = 500.0, 3000.0
_PARALLEL = 0.9
"""The least cosine between the axes of two jaws that mirror each other."""


def drive_jaws(spec: Any, joint: Any, named: Any | None) -> Any:
    """Leave one position actuator on `joint` and all that moves with it, and return that.

    Args:
        named: The actuator that the robot's file names, if it names one.
    """
    if coupled_joints(spec, joint.name) == {joint.name}:
        _tie_mirrored_jaws(spec, joint)
    coupled = coupled_joints(spec, joint.name)
    drivers = [each for each in spec.actuators if driven_joints(spec, each) & coupled]
    # One on the joint itself comes first, and of those one that takes positions.
    drivers.sort(key=lambda each: (each.target != joint.name, not actuators.takes_positions(each)))
    actuator = named or next(iter(drivers), None)
    for other in drivers:
        if other is not actuator:
            spec.delete(other)
    if actuator is None or _is_on(actuator, joint):
        actuator = actuators.drive_finger_joint(spec, joint)
    elif not _is_ready(actuator, is_named=named is not None):
        effort = actuators.effort_limit(actuator, joint)
        actuators.make_servo(actuator, joint, actuators.finger_gains(joint), effort)
    # MuJoCo's couplings are as stiff as their joints are heavy, so bare fingers fold in a grip.
    for knuckle in joint.parent.parent.bodies:
        for each in knuckle.find_all("joint"):
            each.armature = each.armature or actuators.finger_gains(each)[2]
    return actuator


def needed_strength(actuator: Any, joint: Any) -> float:
    """Give the factor that makes limp sliding jaws grip. Many squeeze with a newton or two."""
    stiffness = -actuator.biasprm[1]
    is_limp = joint.type == mujoco.mjtJoint.mjJNT_SLIDE and stiffness < _LIMP_N_A_M
    return float(_FIRM_N_A_M / stiffness) if is_limp else 1.0


def strengthen(actuator: Any, strength: float) -> None:
    """Multiply an actuator's stiffness, and keep its damping ratio."""
    actuator.gainprm[0] *= strength
    actuator.biasprm[:2] *= strength
    # A positive number there is the ratio itself.
    if actuator.biasprm[2] < 0:
        actuator.biasprm[2] *= math.sqrt(strength)


def coupled_joints(spec: Any, name: str) -> set[str]:
    """Name a joint and those that equalities tie to it, directly or through tendons."""
    ties = []
    for equality in spec.equalities:
        names = {equality.name1, equality.name2} - {""}
        if equality.type == mujoco.mjtEq.mjEQ_JOINT:
            ties.append(names)
        elif equality.type == mujoco.mjtEq.mjEQ_TENDON:
            ties.append({joint for tendon in names for joint in _tendon_joints(spec, tendon)})
    coupled = {name}
    for _ in ties:
        coupled = coupled.union(*(tie for tie in ties if tie & coupled))
    return coupled


def driven_joints(spec: Any, actuator: Any) -> set[str]:
    """Name the joints that an actuator acts on, itself or through a fixed tendon."""
    if actuator.trntype == mujoco.mjtTrn.mjTRN_TENDON:
        return _tendon_joints(spec, actuator.target)
    return {actuator.target} if actuator.trntype == mujoco.mjtTrn.mjTRN_JOINT else set()


def _tendon_joints(spec: Any, name: str) -> set[str]:
    path = tendon.path if (tendon := spec.tendon(name)) else ()
    return {wrap.target.name for wrap in path if wrap.type == mujoco.mjtWrap.mjWRAP_JOINT}


def _is_on(actuator: Any, joint: Any) -> bool:
    return bool(actuator.trntype == mujoco.mjtTrn.mjTRN_JOINT and actuator.target == joint.name)


def _is_ready(actuator: Any, is_named: bool) -> bool:
    """Whether an actuator has a range of positions. One on another jaw may run the other way."""
    has_range = any(actuator.ctrlrange) or actuator.inheritrange
    runs_with_joint = is_named or actuator.trntype == mujoco.mjtTrn.mjTRN_TENDON
    return bool(actuators.takes_positions(actuator) and has_range and runs_with_joint)


def _tie_mirrored_jaws(spec: Any, joint: Any) -> None:
    """Couple the jaw across from this one, which many models leave to move by itself."""
    linkages = {name for tie in spec.equalities for name in (tie.name1, tie.name2)} - {""}
    others = [
        other
        for body in joint.parent.parent.bodies
        for other in body.joints
        if other.name not in ("", joint.name)
        and other.type == joint.type
        and any(other.range)
        and math.isclose(np.ptp(other.range), np.ptp(joint.range), rel_tol=0.05)
        and linkages.isdisjoint((body.name, other.name))
    ]
    if not others:
        return
    model = spec.copy().compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    own = model.joint(joint.name)
    for other in (model.joint(each.name) for each in others):
        if abs(cosine := data.xaxis[own.id] @ data.xaxis[other.id]) < _PARALLEL:
            continue
        sign = -np.sign(cosine)
        offset = other.range.mean() - other.qpos0[0] - sign * (own.range.mean() - own.qpos0[0])
        tie_joints(spec, other.name, own.name, offset, sign)


def tie_joints(spec: Any, follower: str, leader: str, offset: float, factor: float) -> None:
    """Hold `follower` at `offset` plus `factor` times the position of `leader`."""
    tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=follower, name2=leader)
    tie.data[:5] = offset, factor, 0, 0, 0
    tie.solref = (0.005, 1)
