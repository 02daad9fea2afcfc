"""One arm's gripper or hand in a compiled scene."""

from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.gripper import GripperDescription, closure, spread


class SimGripper:
    """Drives and reads a gripper. This base class is the absence of one, as on a mobile base."""

    def aim(self, gripper: float, fingers: Array | None) -> None:
        """Set the targets. Without `fingers`, a hand closes as a whole."""

    def open(self) -> None:
        """Put it in its open position at once, as at a reset."""

    def command(self) -> float:
        return 0.0

    def closed(self, qpos: Array) -> Array:
        """Measure how far it is closed, from 0 to 1, for one `qpos` or for rows of them."""
        return np.zeros(qpos.shape[:-1])

    def fingers(self, qpos: Array) -> Array | None:
        return None


class Jaws(SimGripper):
    def __init__(self, model: Any, data: Any, prefix: str, described: GripperDescription) -> None:
        joint, way = model.joint(prefix + described.joint), -1 if described.reversed else 1
        name = prefix + (described.actuator or described.joint)
        # In a stored scene, an actuator that the robot's file does not name may have any name.
        is_known = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_ACTUATOR, name) >= 0
        actuator = model.actuator(name if is_known else actuator_of(model, joint))
        self._data, self._actuator, self._qpos = data, actuator.id, int(joint.qposadr[0])
        self._controls = actuator.ctrlrange.tolist()[::way]
        self._travel = joint.range.tolist()[::way]
        for part, (opened, closed) in ((actuator, self._controls), (joint, self._travel)):
            if opened == closed:
                raise ConfigError(
                    f"{part.name} has no range. Give it one in its MJCF, from open to closed."
                )
        # A model is drawn with its joints at zero, which for reversed jaws is shut.
        self._opened = tied_positions(model, joint.id, self._travel[0])

    def aim(self, gripper: float, fingers: Array | None) -> None:
        opened, closed = self._controls
        self._data.ctrl[self._actuator] = opened + min(max(gripper, 0), 1) * (closed - opened)

    def open(self) -> None:
        for joint, position in self._opened.items():
            self._data.joint(joint).qpos = position

    def command(self) -> float:
        opened, closed = self._controls
        return float((self._data.ctrl[self._actuator] - opened) / (closed - opened))

    def closed(self, qpos: Array) -> Array:
        opened, closed = self._travel
        share = (qpos[..., self._qpos] - opened) / (closed - opened)
        return np.asarray(np.minimum(np.maximum(share, 0.0), 1.0))


class FingeredHand(SimGripper):
    def __init__(self, model: Any, data: Any, prefix: str, described: GripperDescription) -> None:
        self._data, self._ends = data, described.fingers
        joints = [model.joint(prefix + name) for name in described.fingers]
        self._qpos = np.concatenate([joint.qposadr for joint in joints])
        self._actuators = np.array([actuator_of(model, joint) for joint in joints])

    def aim(self, gripper: float, fingers: Array | None) -> None:
        targets = spread(self._ends, gripper) if fingers is None else fingers
        self._data.ctrl[self._actuators] = targets

    def open(self) -> None:
        self._data.qpos[self._qpos] = spread(self._ends, 0.0)

    def command(self) -> float:
        return float(closure(self._ends, self._data.ctrl[self._actuators]))

    def closed(self, qpos: Array) -> Array:
        return closure(self._ends, qpos[..., self._qpos])

    def fingers(self, qpos: Array) -> Array:
        return qpos[..., self._qpos]


def make_grip(model: Any, data: Any, arm: str, described: GripperDescription | None) -> SimGripper:
    if described is None:
        return SimGripper()
    return (FingeredHand if described.fingers else Jaws)(
        model, data, described.prefix(arm), described
    )


def tied_positions(model: Any, joint: int, position: float) -> dict[int, float]:
    """Give the position of each joint that equalities tie to one at `position`, and its own."""
    ties = np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0))
    positions = {joint: position}
    # Each pass follows a chain of ties one link further.
    for tie in np.tile(ties, len(ties)):
        follower, leader = int(model.eq_obj1id[tie]), int(model.eq_obj2id[tie])
        offset, factor = model.eq_data[tie, :2]
        if leader in positions:
            positions.setdefault(follower, offset + factor * positions[leader])
        elif follower in positions and factor:
            positions[leader] = (positions[follower] - offset) / factor
    return positions


def actuator_of(model: Any, joint: Any) -> int:
    on_joints = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    found = np.flatnonzero(on_joints & (model.actuator_trnid[:, 0] == joint.id))
    if len(found) != 1:
        raise ConfigError(f"{joint.name} has {len(found)} actuators, and needs exactly one.")
    return int(found[0])
