"""Proposes a success rule from how some takes began and ended."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from demoforge_core.geometry.poses import Array, unflatten
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import Condition, World
from demoforge_core.task.objects import owner_of
from demoforge_sim.drafting.layout import rounded
from demoforge_sim.drafting.outcome import Outcome

Test = dict[str, Any]
"""A condition, as in a task's file."""

_MOVED_M = 0.015
_MARGIN_M = 0.015
_CENTRED_M = 0.08
"""An object that ends farther than this from its support's axis is not said to be inside it."""
_JOINT_MOVED = 0.02
_SLACK = 0.2
"""The share of the way from start to end that a height or a joint may fall short."""
_MAX_SLACK_M = 0.05
_CONDITION: TypeAdapter[Condition] = TypeAdapter(Condition)


def propose_rule(task: TaskDescription, outcomes: Sequence[Outcome]) -> list[Test]:
    """List conditions that hold at every end, on whatever most of the takes changed."""
    ends = [each.end for each in outcomes]
    tests: list[Test] = []
    for name in task.objects:
        shifts = [math.dist(o.start.poses[name][:3], o.end.poses[name][:3]) for o in outcomes]
        if not task.is_fixed(name) and np.median(shifts) > _MOVED_M:
            tests += _moved_object(task, name, outcomes)
    for joint in task.joint_names:
        tests += _moved_joint(joint, outcomes)
    tests = [test for test in tests if count_holding([test], ends) == len(ends)]
    if not tests or count_holding(tests, [each.start for each in outcomes]):
        tests.append(_tool_nearby(task, ends))
    return tests


def count_holding(tests: Sequence[Test], worlds: Sequence[World]) -> int:
    """Count the worlds in which all the conditions hold."""
    rule = [_CONDITION.validate_python(test) for test in tests]
    return sum(all(condition.holds(world) for condition in rule) for world in worlds)


def _moved_object(task: TaskDescription, name: str, outcomes: Sequence[Outcome]) -> Iterator[Test]:
    ends, arms = [each.end for each in outcomes], task.robot.arms
    touched = [n for n in (*task.object_names, *arms) if all((name, n) in w.contacts for w in ends)]
    holders = [n for n in touched if n in arms and all(w.gripper_commands[n] > 0.5 for w in ends)]
    # Parts are listed last, and a drawer says more than its cabinet.
    supports = [n for n in reversed(touched) if n not in arms and _is_under(task, n, name, ends)]
    start_z = max(each.start.poses[name][2] for each in outcomes)
    rise = min(end.poses[name][2] for end in ends) - start_z
    if supports:
        yield from _placed(name, supports[0], outcomes)
    elif holders and rise > _MOVED_M / 2 and start_z + rise > _MAX_SLACK_M:
        height = start_z + rise - min(_SLACK * rise, _MAX_SLACK_M)
        yield {"test": "lifted", "object": name, "height": rounded(height)}
        yield from ({"test": "touching", "object": name, "other": arm} for arm in holders)
    else:
        yield _at(name, ends)
    upright = {"test": "upright", "object": name, "max_tilt": 0.3}
    if not count_holding([upright], [each.start for each in outcomes]):
        yield upright
    if others := [arm for arm in arms if arm not in holders and arms[arm].gripper]:
        touching = [{"test": "touching", "object": name, "other": arm} for arm in others]
        yield from ({"test": "not", "of": each} for each in touching)


def _is_under(task: TaskDescription, other: str, name: str, ends: Sequence[World]) -> bool:
    """Whether a thing that an object touches can be what holds it, and not what it holds."""
    return task.is_fixed(other) or all(w.poses[other][2] <= w.poses[name][2] for w in ends)


def _placed(name: str, support: str, outcomes: Sequence[Outcome]) -> Iterator[Test]:
    ends = [each.end for each in outcomes]
    offsets = np.array([_offset(end, name, support) for end in ends])
    radius = np.linalg.norm(offsets[:, :2], axis=1).max()
    heights = (offsets[:, 2].min() - _MARGIN_M, offsets[:, 2].max() + _MARGIN_M)
    stands_still = np.ptp([end.poses[support][:3] for end in ends], axis=0).max() < 1e-3
    yield {"test": "touching", "object": name, "other": support}
    if radius > _CENTRED_M and stands_still:
        yield _at(name, ends)
    else:
        size = {"radius": rounded(radius + _MARGIN_M), "heights": rounded(heights)}
        yield {"test": "inside", "object": name, "container": support} | size


def _offset(world: World, name: str, frame: str) -> Array:
    pose = unflatten(world.poses[frame])
    return np.asarray((world.poses[name][:3] - pose[:3, 3]) @ pose[:3, :3])


def _at(name: str, ends: Sequence[World]) -> Test:
    positions = np.array([end.poses[name][:3] for end in ends])
    middle = positions.mean(axis=0)
    distance = np.linalg.norm(positions - middle, axis=1).max() + _MARGIN_M
    return {
        "test": "at",
        "object": name,
        "position": rounded(middle),
        "distance": rounded(distance),
    }


def _moved_joint(joint: str, outcomes: Sequence[Outcome]) -> Iterator[Test]:
    """Bound a joint on the side that it came from, which may be where it was taken meanwhile."""
    paths = [each.joint_paths[joint] for each in outcomes]
    if np.median([np.ptp(path) for path in paths]) < _JOINT_MOVED:
        return
    ends = [path[-1] for path in paths]
    way = np.median([path[-1] - path[np.abs(path - path[-1]).argmax()] for path in paths])
    bound = {"above": min(ends) - _SLACK * way} if way > 0 else {"below": max(ends) - _SLACK * way}
    test = {"test": "joint", "object": owner_of(joint), "joint": joint.partition("/")[2]}
    yield test | {key: rounded(value) for key, value in bound.items()}


def _tool_nearby(task: TaskDescription, ends: Sequence[World]) -> Test:
    """Say where a tool ends, for takes in which the objects do not tell the end from the start."""

    def distance(pair: tuple[str, str]) -> float:
        return max(math.dist(end.tools[pair[0]], end.poses[pair[1]][:3]) for end in ends)

    arm, name = min(((a, n) for a in task.robot.arms for n in task.object_names), key=distance)
    frames = [np.linalg.inv(unflatten(end.poses[name])) for end in ends]
    offsets = np.array([f[:3] @ (*end.tools[arm], 1) for f, end in zip(frames, ends, strict=True)])
    middle = offsets.mean(axis=0)
    reach = np.linalg.norm(offsets - middle, axis=1).max() + _MARGIN_M
    place = {"offset": rounded(middle), "distance": rounded(reach)}
    return {"test": "near", "arm": arm, "object": name} | place
