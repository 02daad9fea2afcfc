"""Moves recorded states into the rebuilt scene, whose joints are in another order."""

from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_formats.robosuite.recorded_task import RecordedTask

_WIDTHS = {int(mujoco.mjtJoint.mjJNT_FREE): (7, 6), int(mujoco.mjtJoint.mjJNT_BALL): (4, 3)}
"""In `qpos` and in `qvel`. A hinge or a slide has one of each."""
_TOLERANCE_M = 1e-4


def check_states(model: Any, states: Array) -> None:
    """Refuse rows that are not the time, `qpos` and `qvel` of this model."""
    needed = 1 + model.nq + model.nv
    if len(states) < 2 or states.shape[1] not in (needed, needed + model.na):
        raise DemoforgeError(
            f"its states have shape {states.shape}, and its scene needs rows of {needed}."
        )
    if len(bad := np.flatnonzero(~np.isfinite(states).all(axis=1))):
        raise DemoforgeError(f"row {bad[0]} of its states is not finite.")
    for start in model.jnt_qposadr[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]:
        lengths = np.linalg.norm(states[:, 1 + start + 3 :][:, :4], axis=1)
        if len(bad := np.flatnonzero(np.abs(lengths - 1) > 0.01)):
            raise DemoforgeError(f"row {bad[0]} of its states does not fit its scene's joints.")


def transfer_states(rebuilt: RecordedTask, states: Array) -> tuple[Array, Array]:
    """Give the rows of `qpos` and `qvel` in the rebuilt scene."""
    recorded, simulation = rebuilt.recorded, rebuilt.simulation
    theirs, ours = recorded.model, simulation.model
    positions, speeds = states[:, 1:], states[:, 1 + theirs.nq :]
    qpos, qvel = np.tile(ours.qpos0, (len(states), 1)), np.zeros((len(states), ours.nv))
    joints = [theirs.joint(number) for number in range(theirs.njnt)]
    by_name = {joint.name.rpartition("/")[2]: joint for joint in joints}
    for new in map(ours.joint, range(ours.njnt)):
        old = by_name[new.name.rpartition("/")[2]]
        nq, nv = _WIDTHS.get(int(new.type[0]), (1, 1))
        qpos[:, new.qposadr[0] :][:, :nq] = positions[:, old.qposadr[0] :][:, :nq]
        qvel[:, new.dofadr[0] :][:, :nv] = speeds[:, old.dofadr[0] :][:, :nv]
    recorded.set_positions(positions[-1, : theirs.nq])
    simulation.data.qpos = qpos[-1]
    mujoco.mj_kinematics(ours, simulation.data)
    _check_agreement(rebuilt)
    return qpos, qvel


def _check_agreement(rebuilt: RecordedTask) -> None:
    """Make sure that both models have every tool and object in one place."""
    recorded, simulation = rebuilt.recorded, rebuilt.simulation
    gaps = {
        name: recorded.data.site_xpos[arm.tool_site] - simulation.arms[name].tool_position
        for name, arm in rebuilt.arms.items()
    } | {
        name: recorded.data.xpos[body] - simulation.data.xpos[simulation.objects.body[name]]
        for name, body in rebuilt.objects.items()
    }
    for name, gap in gaps.items():
        if np.linalg.norm(gap) > _TOLERANCE_M:
            raise DemoforgeError(f"its scene could not be rebuilt with {name} in the same place.")
