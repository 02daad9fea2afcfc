"""Actuators for the joints that a model leaves without one, as every URDF does."""

from typing import Any

import mujoco
import numpy as np

# Stiffness, damping and armature.
ARM = (2000.0, 200.0, 0.1)
FINGER = (10.0, 0.5, 0.002)
SLIDING_FINGER = (1000.0, 50.0, 0.1)

_FREE_DAMPING = (300.0, 5.0)
_FREE_EFFORT = (60.0, 8.0)


def add_position_actuator(spec: Any, joint: Any, gains: tuple[float, float, float]) -> None:
    """Add a position actuator to a joint, unless it has an actuator already."""
    on_joints = (each for each in spec.actuators if each.trntype == mujoco.mjtTrn.mjTRN_JOINT)
    if any(actuator.target == joint.name for actuator in on_joints):
        return
    stiffness, damping, armature = gains
    actuator = spec.add_actuator(
        name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT
    )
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
