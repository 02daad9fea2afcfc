"""Judges a recorded take as if it had ended earlier."""

from contextlib import suppress

import numpy as np

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import VectorStream
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import World
from demoforge_core.task.success import SuccessMonitor
from demoforge_data.take.contents import Take


def success_at(take: Take, end_s: float) -> bool | None:
    """Tell whether a simulated take succeeds if it is cut off at `end_s`.

    A success whose rule is not known, as from another simulator, can no longer be shown to be one.
    """
    for arm in take.arms.values():
        # A live or scripted take holds the monitor's answer for each row.
        if arm.control and arm.control.success is not None:
            return bool(arm.control.success[arm.control.latest(end_s)] == 1)
    if take.sim:
        with suppress(DemoforgeError, KeyError):
            task = parse(TaskDescription, take.sim.scene.task, take.meta.take_name)
            return SuccessMonitor(task.success).holds(_world_at(take, end_s))
    return None if take.meta.task_success_at_stop is None else False


def _world_at(take: Take, time_s: float) -> World:
    """Rebuild the world from each stream's last row up to that time."""
    commands, tools = {}, {}
    for name, arm in take.arms.items():
        if arm.gripper and arm.gripper.command is not None:
            commands[name] = float(arm.gripper.command[arm.gripper.latest(time_s)])
        if arm.tcp:
            tools[name] = take.world_T_tool(name, arm.tcp.t[arm.tcp.latest([time_s])])[0, :3, 3]
    return World(
        poses={name: poses.values[poses.latest(time_s)] for name, poses in take.objects.items()},
        velocities={name: _velocity_at(poses, time_s) for name, poses in take.objects.items()},
        gripper_commands=commands,
        tools=tools,
    )


def _velocity_at(poses: VectorStream, time_s: float) -> Array:
    if len(poses) < 2:
        return np.zeros(3)
    return np.asarray(np.gradient(poses.values[:, :3], poses.t, axis=0)[poses.latest(time_s)])
