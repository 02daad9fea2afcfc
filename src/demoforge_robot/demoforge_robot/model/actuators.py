"""Position actuators for joints that have a torque motor or, as in every URDF, nothing."""

import math
from typing import Any

import mujoco
import numpy as np

# Stiffness, damping and armature.
ARM = (2000.0, 200.0, 0.1)
FINGER = (10.0, 0.5, 0.002)
SLIDING_FINGER = (1000.0, 50.0, 0.1)

# A motor's gains follow its strength, or a weak one would chatter between its limits.
_FULL_EFFORT_ERROR_RAD = 0.02
_MAX_GAIN_SCALE = 2.0

_FREE_DAMPING = (300.0, 5.0)
_FREE_EFFORT = (60.0, 8.0)


def add_position_actuator(spec: Any, joint: Any, gains: tuple[float, float, float]) -> None:
    """Make a joint take positions. A position actuator that it has already is kept."""
    on_joints = (each for each in spec.actuators if each.trntype == mujoco.mjtTrn.mjTRN_JOINT)
    actuator = next((each for each in on_joints if each.target == joint.name), None)
    if actuator is None:
        actuator = spec.add_actuator(
            name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT
        )
        _set_gains(actuator, joint, gains)
    elif not _takes_positions(actuator):
        _replace_motor(actuator, joint, gains)


def finger_gains(joint: Any) -> tuple[float, float, float]:
    return SLIDING_FINGER if joint.type == mujoco.mjtJoint.mjJNT_SLIDE else FINGER


def _takes_positions(actuator: Any) -> bool:
    """Whether an actuator pulls towards a position, unlike a torque or a velocity motor."""
    return bool(actuator.biastype == mujoco.mjtBias.mjBIAS_AFFINE and actuator.biasprm[1] < 0)


def _replace_motor(actuator: Any, joint: Any, gains: tuple[float, float, float]) -> None:
    """Turn a motor into a position actuator that is no stronger than the motor was."""
    effort = _effort_limit(actuator, joint)
    if effort < math.inf:
        actuator.forcerange = (-effort, effort)
        actuator.forcelimited = mujoco.mjtLimited.mjLIMITED_TRUE
        if gains is ARM and joint.type == mujoco.mjtJoint.mjJNT_HINGE:
            scale = min(effort / _FULL_EFFORT_ERROR_RAD / ARM[0], _MAX_GAIN_SCALE)
            gains = (ARM[0] * scale, ARM[1] * scale, ARM[2] * scale)
    actuator.gear[0], actuator.ctrlrange = 1, (0, 0)
    actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_AUTO
    _set_gains(actuator, joint, gains)


def _effort_limit(actuator: Any, joint: Any) -> float:
    """Find the most that a motor can exert on its joint, in N m or N."""
    gear = abs(actuator.gear[0])
    ranges = [actuator.forcerange * gear, joint.actfrcrange]
    if actuator.biastype == mujoco.mjtBias.mjBIAS_NONE:
        ranges.append(actuator.ctrlrange * actuator.gainprm[0] * gear)
    return min((float(np.abs(each).max()) for each in ranges if any(each)), default=math.inf)


def _set_gains(actuator: Any, joint: Any, gains: tuple[float, float, float]) -> None:
    stiffness, damping, armature = gains
    actuator.dyntype = mujoco.mjtDyn.mjDYN_NONE
    actuator.set_to_position(kp=stiffness, kv=damping, inheritrange=any(joint.range))
    joint.armature = max(joint.armature, armature)


def add_velocity_actuators(spec: Any, joint: Any, names: tuple[str, ...]) -> None:
    """Add six actuators to a free joint: along the world's axes, then about the body's own."""
    for index, name in enumerate(names):
        actuator = spec.add_actuator(
            name=name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, gear=np.eye(6)[index]
        )
        actuator.set_to_velocity(kv=_FREE_DAMPING[index // 3])
        actuator.forcerange = (-_FREE_EFFORT[index // 3], _FREE_EFFORT[index // 3])
