"""Draws where a task's objects start."""

import itertools
import math

import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription

_MAX_DRAWS = 1000


def draw_layout(task: TaskDescription, layout: str, rng: np.random.Generator) -> dict[str, Array]:
    """Draw each object's x, y and yaw. A crowded layout is drawn again whole, to favour none."""
    placements = {name: task.layouts[layout][name] for name in task.object_names}
    centres = np.array([(*p.centre, p.yaw) for p in placements.values()])
    spreads = np.array([(*p.spread, p.yaw_spread) for p in placements.values()])
    for _ in range(_MAX_DRAWS):
        drawn = centres + spreads * rng.uniform(-1, 1, centres.shape)
        places = dict(zip(placements, drawn, strict=True))
        if not (conflict := _conflict(task, places)):
            return places
    raise ConfigError(
        f"{task.name}, layouts.{layout}: none of {_MAX_DRAWS} draws fits; in the last, {conflict}. "
        "Move the centres apart, or lower placement.min_gap or placement.base_clearance."
    )


def _conflict(task: TaskDescription, places: dict[str, Array]) -> str:
    rules = task.placement
    for (name, place), (arm_name, arm) in itertools.product(
        places.items(), task.robot.arms.items()
    ):
        gap = math.dist(place[:2], arm.base_position[:2]) - task.objects[name].radius
        if gap < rules.base_clearance:
            return f"{name} is too near the base of {arm_name}"
    for (a, place_a), (b, place_b) in itertools.combinations(places.items(), 2):
        gap = math.dist(place_a[:2], place_b[:2]) - task.objects[a].radius - task.objects[b].radius
        if gap < rules.min_gap:
            return f"{a} is too near {b}"
    return ""
