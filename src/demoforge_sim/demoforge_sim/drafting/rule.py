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
"""The share of the way from start to end that a height may fall short."""
_MAX_SLACK_M = 0.05
_JOINT_SLACK = 0.05
_CONDITION: TypeAdapter[Condition] = TypeAdapter(Condition)


def propose_rule(task: TaskDescription, outcomes: Sequence[Outcome]) -> list[Test]:
    """List conditions that hold at every end, on whatever most of the takes changed."""
    ends = [each.end for each in outcomes]
    tests: list[Test] = []
    for name in task.objects:
        if _was_moved(task, name, outcomes):
            tests += _moved_object(task, name, outcomes)
    for joint in task.joint_names:
        tests += _moved_joint(joint, outcomes)
    tests = [test for number, test in enumerate(tests) if test not in tests[:number]]
    tests = [test for test in tests if count_holding([test], ends) == len(ends)]
    if not tests or count_holding(tests, [w for o in outcomes for w in (o.start, o.landed)]):
        tests.append(_tool_nearby(task, ends))
    return tests


def count_holding(tests: Sequence[Test], worlds: Sequence[World]) -> int:
    """Count the worlds in which all the conditions hold."""
    rule = [_CONDITION.validate_python(test) for test in tests]
    return sum(all(condition.holds(world) for condition in rule) for world in worlds)


def _moved_object(task: TaskDescription, name: str, outcomes: Sequence[Outcome]) -> Iterator[Test]:
    ends, arms = [each.end for each in outcomes], task.robot.arms
    closed = [arm for arm in arms if all(end.gripper_commands[arm] > 0.5 for end in ends)]
    holders = [arm for arm in closed if _ends_touching(name, arm, ends)]
    support = _support(task, name, outcomes, must_touch=bool(holders))
    start_z = max(each.landed.poses[name][2] for each in outcomes)
    rise = min(end.poses[name][2] for end in ends) - start_z
    if support:
        yield from _placed(name, support, ends)
    elif holders and rise > _MOVED_M / 2 and start_z + rise > _MAX_SLACK_M:
        height = start_z + rise - min(_SLACK * rise, _MAX_SLACK_M)
        yield {"test": "lifted", "object": name, "height": rounded(height)}
        yield from ({"test": "touching", "object": name, "other": arm} for arm in holders)
    else:
        yield _at(name, ends)
    upright = {"test": "upright", "object": name, "max_tilt": 0.3}
    if not count_holding([upright], [each.start for each in outcomes]):
        yield upright
    for arm in (arm for arm in arms if arms[arm].gripper):
        clear = {"test": "not", "of": {"test": "touching", "object": name, "other": arm}}
        if arm in holders:
            yield {"test": "gripper_closed", "arm": arm}
        elif count_holding([clear], ends) == len(ends):
            yield clear
        else:
            yield {"test": "gripper_open", "arm": arm}


def _was_moved(task: TaskDescription, name: str, outcomes: Sequence[Outcome]) -> bool:
    shifts = [math.dist(o.landed.poses[name][:3], o.end.poses[name][:3]) for o in outcomes]
    return not task.is_fixed(name) and bool(np.median(shifts) > _MOVED_M)


def _ends_touching(name: str, other: str, ends: Sequence[World]) -> bool:
    return all((name, other) in end.contacts for end in ends)


def _support(
    task: TaskDescription, name: str, outcomes: Sequence[Outcome], must_touch: bool
) -> str | None:
    """Find the object or part that an object ends on, in or around: the one most in line."""
    ends, radii = [each.end for each in outcomes], {}
    # Parts come first, since a drawer says more than its cabinet.
    for other in reversed(task.object_names):
        is_above = any(end.poses[other][2] > end.poses[name][2] for end in ends)
        if owner_of(other) == name or (is_above and _was_moved(task, other, outcomes)):
            continue
        radius = max(math.hypot(*_offset(end, name, other)[:2]) for end in ends)
        touches = _ends_touching(name, other, ends)
        if touches or (radius < _CENTRED_M and not must_touch):
            radii[other] = (not touches, round(radius, 2))
    return min(radii, key=radii.__getitem__, default=None)


def _placed(name: str, support: str, ends: Sequence[World]) -> Iterator[Test]:
    offsets = np.array([_offset(end, name, support) for end in ends])
    radius = np.linalg.norm(offsets[:, :2], axis=1).max()
    heights = (offsets[:, 2].min() - _MARGIN_M, offsets[:, 2].max() + _MARGIN_M)
    stands_still = np.ptp([end.poses[support][:3] for end in ends], axis=0).max() < 1e-3
    if radius > _CENTRED_M:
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
    bound = (
        {"above": min(ends) - _JOINT_SLACK * way}
        if way > 0
        else {"below": max(ends) - _JOINT_SLACK * way}
    )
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
