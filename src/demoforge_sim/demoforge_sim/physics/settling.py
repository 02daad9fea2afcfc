"""Lets a drawn layout come to rest, and tells whether it stayed as it was drawn."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_core.task.layouts import Placement
from demoforge_core.task.objects import owner_of
from demoforge_sim.physics.contacts import touch, touching_geoms
from demoforge_sim.scene.index import ObjectIndex

MAX_EXTRA_S = 3.0
_CHECK_EVERY_S = 0.1
_AT_REST_M_S = 0.02
_JOINT_AT_REST = 0.05
_SLIPPED_M = 0.005
_FALLEN_M = 0.15
_JOINT_DRIFT = 0.25
"""Of its range."""


def settle(
    task: TaskDescription,
    placements: Mapping[str, Placement],
    model: Any,
    data: Any,
    index: ObjectIndex,
) -> str:
    """Step for `settle_s`, and on while anything moves. Give what went wrong, or ""."""
    drawn, timestep = data.qpos.copy(), model.opt.timestep
    ticks = max(round(task.placement.settle_s / timestep), 1)
    mujoco.mj_step(model, data, ticks)
    for _ in range(round(MAX_EXTRA_S / _CHECK_EVERY_S)):
        if not _moving(model, data, index):
            break
        mujoco.mj_step(model, data, extra := round(_CHECK_EVERY_S / timestep))
        ticks += extra
    # MuJoCo answers a step that blows up by starting again from time zero.
    if data.time < (ticks - 0.5) * timestep:
        return "the physics blows up. Look for tiny masses, stiff springs and shapes that overlap"
    if problem := _displaced(task, placements, model, data, index, drawn):
        return problem
    if moving := _moving(model, data, index):
        return (
            f"{moving} still moves after {ticks * timestep:.1f} s. Stand it on something level, or "
            "give it friction or damping"
        )
    return ""


def _moving(model: Any, data: Any, index: ObjectIndex) -> str:
    for name, joint in index.free.items():
        if np.linalg.norm(data.qvel[model.jnt_dofadr[joint] :][:3]) > _AT_REST_M_S:
            return name
    for name, joint in index.joint.items():
        if abs(data.qvel[model.jnt_dofadr[joint]]) > _JOINT_AT_REST:
            return f"the joint {name}"
    return ""


def _displaced(
    task: TaskDescription,
    placements: Mapping[str, Placement],
    model: Any,
    data: Any,
    index: ObjectIndex,
    drawn: Array,
) -> str:
    for name, placement in placements.items():
        if name in index.free and placement.z is None:
            z = model.jnt_qposadr[index.free[name]] + 2
            fall = drawn[z] - data.qpos[z]
            if placement.support and fall > _SLIPPED_M:
                masks = index.geoms(name), index.geoms(owner_of(placement.support))
                if not touch(touching_geoms(data), *masks):
                    return f"{name} falls off {placement.support}. Move its centre further in"
            on_floor = not (task.table or task.scene)
            if not on_floor and fall > _FALLEN_M + (task.placement.drop_height or 0):
                return f"{name} falls by {fall:.2f} m. Move its centre away from the edge"
        for own_name in placement.joints:
            joint = index.joint[f"{name}/{own_name}"]
            start, end = (qpos[model.jnt_qposadr[joint]] for qpos in (drawn, data.qpos))
            if abs(end - start) > _JOINT_DRIFT * (np.ptp(model.jnt_range[joint]) or np.pi):
                return (
                    f"the joint {name}/{own_name} moves by itself from {start:.3g} to {end:.3g}. "
                    "Start it where it rests, or give it friction in its model"
                )
    return ""
