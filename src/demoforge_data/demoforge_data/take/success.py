"""Judges a recorded take as if it had ended earlier."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import VectorStream
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import Condition, HasBeen, Touching, World, nested, remember
from demoforge_core.task.success import SuccessMonitor
from demoforge_data.take.contents import Take
from demoforge_data.take.object_joints import object_joints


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
            rule = _rule(take)
            return SuccessMonitor(rule).holds(_world_after(take, rule, end_s))
    return None if take.meta.task_success_at_stop is None else False


def shortfall_at(take: Take, end_s: float) -> str:
    """Describe the first condition of a simulated take's rule that is unmet at a time, if any is.

    Conditions on contacts that the take did not record are named only if all the others hold.

    Raises:
        DemoforgeError, KeyError: If the take lacks its rule, or what the rule looks at.
    """
    assert take.sim
    rule, recorded = _rule(take), {each[:2] for each in take.sim.scene.contacts}
    shown = [each for each in rule if recorded.issuperset(_pairs([each]))]
    world = _world_after(take, shown, end_s)
    if (unmet := SuccessMonitor(shown).first_unmet(world)) is not None:
        return shown[unmet].describe_shortfall(world)
    return " or ".join(each.label for each in rule if each not in shown)


def _rule(take: Take) -> Sequence[Condition]:
    assert take.sim
    task = parse(TaskDescription, take.sim.scene.task, take.meta.take_name)
    return task.filled(take.sim.scene.variables).success


def _pairs(rule: Sequence[Condition]) -> list[tuple[str, str]]:
    return [(each.object, each.other) for each in nested(rule) if isinstance(each, Touching)]


def _world_after(take: Take, rule: Sequence[Condition], end_s: float) -> World:
    """Rebuild the world at a time, with what the rule remembers of the rows before."""
    velocities = {name: _velocities(poses) for name, poses in take.objects.items()}
    pairs, times = _pairs(rule), [end_s]
    if take.objects and any(isinstance(each, HasBeen) for each in nested(rule)):
        rows = next(iter(take.objects.values())).t
        times = [*rows[rows < end_s].tolist(), end_s]
    history: frozenset[HasBeen] = frozenset()
    for time_s in times:
        world = replace(_world_at(take, velocities, pairs, time_s), history=history)
        history = remember(rule, world).history
    return world


def _world_at(
    take: Take, velocities: Mapping[str, Array], pairs: Sequence[tuple[str, str]], time_s: float
) -> World:
    """Rebuild the world from each stream's last row up to that time."""
    assert take.sim
    commands, tools = {}, {}
    for name, arm in take.arms.items():
        if arm.gripper and arm.gripper.command is not None:
            commands[name] = float(arm.gripper.command[arm.gripper.latest(time_s)])
        if arm.tcp:
            tools[name] = take.world_T_tool(name, arm.tcp.t[arm.tcp.latest([time_s])])[0, :3, 3]
    tick = take.sim.state.tick[take.sim.state.latest(time_s)]
    changes = {(first, second): ticks for first, second, ticks in take.sim.scene.contacts}
    rows = {name: poses.latest(time_s) for name, poses in take.objects.items()}
    return World(
        poses={name: take.objects[name].values[row] for name, row in rows.items()},
        velocities={name: velocities[name][row] for name, row in rows.items()},
        gripper_commands=commands,
        tools=tools,
        joints={name: q.values[q.latest(time_s), 0] for name, q in object_joints(take).items()},
        contacts=frozenset(pair for pair in pairs if bisect(changes[pair], tick) % 2),
    )


def _velocities(poses: VectorStream) -> Array:
    if len(poses) < 2:
        return np.zeros((len(poses), 3))
    return np.asarray(np.gradient(poses.values[:, :3], poses.t, axis=0))
