"""Finds the height at which an object rests on the surroundings, or on or in another."""

from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_core.task.layouts import Placement
from demoforge_core.task.objects import owner_of
from demoforge_sim.scene.index import ObjectIndex
from demoforge_sim.scene.objects import SCENE_PREFIX
from demoforge_sim.scene.shapes import Geoms, nearer_than, tops_at
from demoforge_sim.scene.surroundings import TABLE

OVERLAP_M = 0.001
"""Shapes that overlap by less than this are only touching."""

_WITHIN_REACH_M = 1.0
_STEP_UP_M = 0.3
_GRAZE_M = 2e-4
_MAX_LIFTS = 200


class Misfit(Exception):  # noqa: N818 (it is an answer, and not an error)
    """A drawn layout will not do. The arguments are the problem and its fix."""


class RestingHeights:
    def __init__(self, task: TaskDescription, model: Any, data: Any, index: ObjectIndex) -> None:
        self._task, self._model, self._data, self._index = task, model, data, index
        of_robot = np.any([index.geoms(arm) for arm in task.robot.arms], axis=0)
        anchored = model.body_weldid[model.geom_bodyid] == 0
        of_movable = np.any([of_robot, *map(index.geoms, index.free)], axis=0)
        self._ground = np.flatnonzero(index.solid & anchored & ~of_robot)
        self._surroundings = np.flatnonzero(index.solid & ~of_movable & ~index.geoms("floor"))
        self._base_z = min(arm.base_position[2] for arm in task.robot.arms.values())

    def put_down(self, name: str, placement: Placement, pose: Array) -> None:
        """Set the z of `pose`, a view of the object's `qpos`, so that it just rests."""
        model, data, index = self._model, self._data, self._index
        solids, stated = index.solid_geoms(name), self._task.objects[name].rest_height
        mujoco.mj_kinematics(model, data)
        low, high = index.points.bounds(data, solids) if len(solids) else (pose[:3], pose[:3])
        above = round(pose[2] - low[2], 9) if stated is None else stated
        middle = (low[:2] + high[:2]) / 2
        if placement.support:
            self._on_support(name, placement, pose, middle, above)
            return
        heights = self._ground_heights(name, middle)
        for height in heights:
            pose[2] = height + above
            if len(heights) == 1 or not self._overlap(solids, self._surroundings, OVERLAP_M):
                return

    def check_clear(self, name: str, placement: Placement) -> None:
        """Make sure that a loose object does not start within the surroundings."""
        if self._task.is_fixed(name):
            return
        solids = self._index.solid_geoms(name)
        others = self._surroundings
        if placement.z is not None:
            others = np.union1d(others, self._ground)
        if near := nearer_than(self._model, self._data, solids, others, -OVERLAP_M):
            raise Misfit(f"{name} starts inside {self._describe(near[1])}", "Move it clear")

    def _ground_heights(self, name: str, xy: Array) -> list[float]:
        """List the surfaces to try: the most nearly level with the robot, and those just over."""
        tops = tops_at(self._model, self._data, self._ground, xy)
        floor = self._index.geoms("floor")
        near = [(z, geom) for z, geom in tops if abs(z - self._base_z) < _WITHIN_REACH_M]
        heights = [z for z, geom in near if not floor[geom]]
        heights = heights or [z for z, _ in near if z > self._base_z - _STEP_UP_M]
        if not heights and not self._task.table:
            heights = [z for z, _ in tops[:1]]
        if not heights:
            ground = "the table" if self._task.table else "any surface"
            raise Misfit(f"{name} is not over {ground}", "Move its centre, or give its `z`")
        level = min(heights, key=lambda z: abs(z - self._base_z))
        return sorted({z for z in heights if level <= z < level + _STEP_UP_M})

    def _on_support(
        self, name: str, placement: Placement, pose: Array, xy: Array, above: float
    ) -> None:
        index, support = self._index, str(placement.support)
        solids, under = index.solid_geoms(name), index.solid_geoms(support)
        if not len(under):
            raise Misfit(f"{support} has nothing solid to hold {name}", "Name a part that has")
        low, high = index.points.bounds(self._data, under)
        if (xy < low[:2]).any() or (xy > high[:2]).any():
            raise Misfit(
                f"{name} is not over {support}",
                f"Its centre and spread are in the frame of {support}",
            )
        # Over a hole, it starts from the bottom, and rises until it is clear.
        heights = [z for z, _ in tops_at(self._model, self._data, under, xy)] or [low[2]]
        if placement.rests_on:
            pose[2] = heights[-1] + above
            self._lift(solids, under, pose, np.inf)
            return
        whole = index.solid_geoms(owner_of(support))
        for height in heights:
            pose[2] = height + above
            rim = high[2] - 2 * OVERLAP_M
            if height < rim and self._lift(solids, whole, pose, (rim + height) / 2 + above):
                return
        raise Misfit(
            f"{name} does not fit inside {support}",
            "Narrow its spread, scale one of them, or use `rests_on`",
        )

    def _lift(self, solids: Geoms, others: Geoms, pose: Array, highest: float) -> bool:
        """Raise an object until it is clear, and tell whether it got clear below that z."""
        for _ in range(_MAX_LIFTS):
            if not (depth := self._overlap(solids, others, _GRAZE_M)):
                return True
            pose[2] += max(depth, OVERLAP_M)
            if pose[2] > highest:
                break
        return False

    def _overlap(self, solids: Geoms, others: Geoms, allowed: float) -> float:
        mujoco.mj_kinematics(self._model, self._data)
        near = nearer_than(self._model, self._data, solids, others, -allowed)
        return -near[0] if near else 0.0

    def _describe(self, geom: int) -> str:
        model, body = self._model, self._model.geom_bodyid[geom]
        if self._index.geoms("floor")[geom]:
            return "the floor"
        if model.body(body).name == TABLE:
            return "the table"
        name = self._index.owner_of_body[body] or model.geom(geom).name or model.body(body).name
        return str(name).removeprefix(SCENE_PREFIX)
