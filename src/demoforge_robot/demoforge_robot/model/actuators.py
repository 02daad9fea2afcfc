"""Gives a joint exactly one position actuator, whatever its model drives it with."""

import math
from typing import Any

import mujoco
import numpy as np

from demoforge_core.robot.description import ActuatorChoice

Gains = tuple[float, float, float]
"""Stiffness, damping and armature."""

ARM = (2000.0, 200.0, 0.1)
FINGER = (10.0, 0.5, 0.002)
SLIDING_FINGER = (1000.0, 50.0, 0.1)

# A motor's gains follow its strength, or a weak one would chatter between its limits.
_FULL_EFFORT_ERROR_RAD = 0.02
_MAX_GAIN_SCALE = 2.0
# So would a joint whose inertia is less than its damping times the physics' step.
_ARMATURE_A_DAMPING_S = 0.002

# An actuator is soft if its joint's own damping delays it by twice this much, or if the joint's
# friction stops it twice this far from its target.
_DELAY_S = 0.01
_DEAD_BAND_RAD = 0.0015
_LEAST_SETTLING_S = 0.05
"""Damping over stiffness. A joint that only its friction damped would ring once stiffened."""

_FREE_DAMPING = (300.0, 5.0)
_FREE_EFFORT = (60.0, 8.0)


def drive_arm_joint(spec: Any, joint: Any, choice: ActuatorChoice) -> None:
    """Make one of an arm's joints take positions."""
    actuator = _only_actuator(spec, joint)
    is_hinge = joint.type == mujoco.mjtJoint.mjJNT_HINGE
    if choice != "replaced" and _takes_joint_positions(actuator):
        if choice == "stiffened" and is_hinge:
            _stiffen(actuator, joint)
        return
    gains, effort = ARM, effort_limit(actuator, joint)
    if is_hinge and effort < math.inf:
        scale = min(effort / _FULL_EFFORT_ERROR_RAD / ARM[0], _MAX_GAIN_SCALE)
        gains = (ARM[0] * scale, ARM[1] * scale, ARM[2] * scale)
    make_servo(actuator, joint, gains, effort)


def drive_finger_joint(spec: Any, joint: Any) -> Any:
    """Make a finger's joint take positions, and return its actuator."""
    actuator = _only_actuator(spec, joint)
    if not _takes_joint_positions(actuator):
        make_servo(actuator, joint, finger_gains(joint), effort_limit(actuator, joint))
    elif any(joint.range) and not _spans_range(spec, actuator, joint):
        # A command and a reading are both shares of a range. Were the ranges to differ, a
        # controller that holds the gripper where it reads it would make it creep.
        actuator.ctrlrange, actuator.inheritrange = (0, 0), 1
        actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_AUTO
    return actuator


def finger_gains(joint: Any) -> Gains:
    return SLIDING_FINGER if joint.type == mujoco.mjtJoint.mjJNT_SLIDE else FINGER


def takes_positions(actuator: Any) -> bool:
    """Whether an actuator pulls towards a position, unlike a torque or a velocity motor."""
    pulls = actuator.biastype == mujoco.mjtBias.mjBIAS_AFFINE and actuator.biasprm[1] < 0
    return bool(pulls and actuator.dyntype != mujoco.mjtDyn.mjDYN_INTEGRATOR)


def effort_limit(actuator: Any, joint: Any) -> float:
    """Find the most that an actuator can exert on its joint, in N m or N."""
    gear = abs(actuator.gear[0])
    ranges = [actuator.forcerange * gear, joint.actfrcrange]
    if actuator.biastype == mujoco.mjtBias.mjBIAS_NONE:
        ranges.append(actuator.ctrlrange * actuator.gainprm[0] * gear)
    return min((float(np.abs(each).max()) for each in ranges if any(each)), default=math.inf)


def make_servo(actuator: Any, joint: Any, gains: Gains, effort: float) -> None:
    """Turn any actuator into a position actuator on `joint` that exerts at most `effort`."""
    stiffness, damping, armature = gains
    actuator.trntype, actuator.target = mujoco.mjtTrn.mjTRN_JOINT, joint.name
    actuator.gear[0], actuator.ctrlrange, actuator.actrange = 1, (0, 0), (0, 0)
    actuator.ctrllimited = actuator.actlimited = mujoco.mjtLimited.mjLIMITED_AUTO
    actuator.dyntype = mujoco.mjtDyn.mjDYN_NONE
    actuator.set_to_position(kp=stiffness, kv=damping, inheritrange=any(joint.range))
    joint.armature = max(joint.armature, armature)
    if effort < math.inf:
        actuator.forcerange = (-effort, effort)
        actuator.forcelimited = mujoco.mjtLimited.mjLIMITED_TRUE
        joint.armature = max(joint.armature, damping * _ARMATURE_A_DAMPING_S)


def add_velocity_actuators(spec: Any, joint: Any, names: tuple[str, ...]) -> None:
    """Add six actuators to a free joint: along the world's axes, then about the body's own."""
    for index, name in enumerate(names):
        actuator = spec.add_actuator(
            name=name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, gear=np.eye(6)[index]
        )
        actuator.set_to_velocity(kv=_FREE_DAMPING[index // 3])
        actuator.forcerange = (-_FREE_EFFORT[index // 3], _FREE_EFFORT[index // 3])


def _only_actuator(spec: Any, joint: Any) -> Any:
    """Leave a joint with one actuator. Of several, one that takes positions is the one to stay."""
    on_joints = (each for each in spec.actuators if each.trntype == mujoco.mjtTrn.mjTRN_JOINT)
    found = [each for each in on_joints if each.target == joint.name]
    if not found:
        added = spec.add_actuator(
            name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT
        )
        # The model's defaults are meant for its other actuators.
        added.set_to_motor()
        added.ctrlrange = added.forcerange = (0, 0)
        added.forcelimited = mujoco.mjtLimited.mjLIMITED_AUTO
        return added
    first, *others = sorted(found, key=takes_positions, reverse=True)
    for other in others:
        spec.delete(other)
    return first


def _takes_joint_positions(actuator: Any) -> bool:
    """Whether an actuator's control is the very position of its joint, with no gear between."""
    is_direct = actuator.gear[0] == 1 and actuator.gainprm[0] == -actuator.biasprm[1]
    return takes_positions(actuator) and bool(is_direct)


def _spans_range(spec: Any, actuator: Any, joint: Any) -> bool:
    in_degrees = spec.compiler.degree and joint.type == mujoco.mjtJoint.mjJNT_HINGE
    ends = np.radians(joint.range) if in_degrees else joint.range
    is_same = np.allclose(actuator.ctrlrange, ends, rtol=0, atol=0.01 * np.ptp(ends))
    return bool(is_same or actuator.inheritrange == 1)


def _stiffen(actuator: Any, joint: Any) -> None:
    """Multiply a soft actuator's stiffness and damping alike, so that it settles as it did."""
    stiffness, own_damping = actuator.gainprm[0], joint.damping[0]
    scale = max(own_damping / _DELAY_S, joint.frictionloss / _DEAD_BAND_RAD) / stiffness
    if scale <= 2:
        return
    actuator.gainprm[0], actuator.biasprm[1] = stiffness * scale, -stiffness * scale
    # A positive number there is a damping ratio, which follows the stiffness by itself.
    if actuator.biasprm[2] <= 0:
        total = max(own_damping - actuator.biasprm[2], stiffness * _LEAST_SETTLING_S) * scale
        damping = total - own_damping
        actuator.biasprm[2] = -damping
        joint.armature = max(joint.armature, damping * _ARMATURE_A_DAMPING_S)
