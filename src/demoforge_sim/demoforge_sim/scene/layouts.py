"""Draws where a task's objects start."""

import itertools
import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat, quat2mat

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array, make_pose, rotation_from_rpy, yaw_of
from demoforge_core.task import TaskDescription
from demoforge_core.task.layouts import Placement, supports_first
from demoforge_core.task.objects import owner_of
from demoforge_core.task.ranges import ends
from demoforge_robot.kinematics.chain import chain_in_scene
from demoforge_sim.scene.index import ObjectIndex
from demoforge_sim.scene.resting import OVERLAP_M, Misfit, RestingHeights
from demoforge_sim.scene.shapes import nearer_than

_MAX_DRAWS = 1000
_SHORT_DROP_M = 0.001
_LONG_DROP_M = 0.02
_BASE_CLEARANCE_M = 0.22
_APART = "Move the centres apart, or lower placement.min_gap"


class LayoutDrawer:
    """Puts a task's objects into `data.qpos`, clear of each other and of the robot as it stands."""

    def __init__(self, task: TaskDescription, model: Any, data: Any, index: ObjectIndex) -> None:
        self._task, self._model, self._data, self._index = task, model, data, index
        self._heights = RestingHeights(task, model, data, index)
        self._solids = {name: index.solid_geoms(name) for name in task.objects}
        anchored = model.body_weldid[model.geom_bodyid] == 0
        self._links = {
            arm: np.flatnonzero(index.geoms(arm) & index.solid & ~anchored)
            for arm in task.robot.arms
        }

    def draw(self, layout: str, given: Mapping[str, Placement], rng: np.random.Generator) -> None:
        """Draw poses and joint positions. A crowded layout is drawn again whole, to favour none.

        Raises:
            ConfigError: If no draw fits, with what was most often in the way.
        """
        names, rules = sorted(self._task.objects), self._task.placement
        placements = {name: given.get(name, Placement()) for name in names}
        centres = np.array([(*(p.centre or (0, 0)), p.yaw) for p in placements.values()])
        spreads = np.array([(*p.spread, p.yaw_spread) for p in placements.values()])
        joints = self._joint_ranges(layout, placements)
        varies = spreads.any() or any(low < high for low, high in joints.values())
        order = [name for name in supports_first(placements) if placements[name].moves_it]
        circles = {
            name: radius
            for name in names
            if (radius := self._task.objects[name].radius)
            and placements[name].centre is not None
            and not placements[name].support
        }
        misfits = []
        for _ in range(_MAX_DRAWS if varies else 1):
            drawn = centres + spreads * rng.uniform(-1, 1, centres.shape)
            places = dict(zip(names, drawn, strict=True))
            for address, (low, high) in joints.items():
                self._data.qpos[address] = rng.uniform(low, high)
            try:
                self._check_circles(circles, places, rules.min_gap)
                for name in order:
                    self._put(name, placements[name], places[name])
                mujoco.mj_kinematics(self._model, self._data)
                self._check_shapes(placements, circles)
            except Misfit as misfit:
                misfits.append(misfit.args)
            else:
                return
        problem, fix = max(dict.fromkeys(misfits), key=misfits.count)
        if varies:
            count = misfits.count((problem, fix))
            problem = f"none of {_MAX_DRAWS} draws fits; in {count} of them, {problem}"
        raise ConfigError(f"{self._task.name}, layouts.{layout}: {problem}. {fix}.")

    def drop_height(self, name: str) -> float:
        described, given = self._task.objects[name], self._task.placement.drop_height
        if self._task.is_fixed(name):
            return 0.0
        if given is not None:
            return given
        measured = described.rest_height is None and described.radius is None
        return _SHORT_DROP_M if measured else _LONG_DROP_M

    def _joint_ranges(
        self, layout: str, placements: Mapping[str, Placement]
    ) -> dict[int, tuple[float, float]]:
        """Give the range to draw each joint from, by its place in `qpos`."""
        model, ranges = self._model, {}
        for name, joint in self._index.joint.items():
            owner, _, own_name = name.partition("/")
            address = int(model.jnt_qposadr[joint])
            least, most = self._index.joint_limits(name)
            at_rest = min(max(float(model.qpos0[address]), least), most)
            low, high = ends(placements[owner].joints.get(own_name, at_rest))
            if low < least - 1e-3 or high > most + 1e-3:
                raise ConfigError(
                    f"{self._task.name}, layouts.{layout}.{owner}.joints.{own_name}: "
                    f"{low if low < least else high:g} is outside the joint's range, "
                    f"{least:g} to {most:g}. Units are metres and radians."
                )
            ranges[address] = (low, high)
        return ranges

    def _put(self, name: str, placement: Placement, place: Array) -> None:
        model, data, index = self._model, self._data, self._index
        start = model.jnt_qposadr[index.free[name]]
        pose, own = data.qpos[start : start + 7], model.qpos0[start : start + 7]
        stands = quat2mat(own[3:])
        position, yaw = np.array([place[0], place[1], 0.0]), place[2]
        if placement.support:
            mujoco.mj_kinematics(model, data)
            support = data.body(index.body[placement.support])
            frame = make_pose(support.xpos, support.xmat.reshape(3, 3))
            if placement.centre is None:
                middle = np.mean(index.points.bounds(data, index.solid_geoms(placement.support)), 0)
                frame[:2, 3] = middle[:2]
            yaw += yaw_of(frame)
            position = frame[:3, 3] + rotation_from_rpy(0, 0, yaw_of(frame)) @ position
        elif placement.centre is None:
            position[:2] += own[:2]
        if placement.centre is not None or placement.support:
            stands = rotation_from_rpy(0, 0, -yaw_of(make_pose(own[:3], stands))) @ stands
        tilt = mat2quat(rotation_from_rpy(placement.roll, placement.pitch, 0) @ stands)
        mujoco.mju_mulQuat(pose[3:], np.array([math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)]), tilt)
        pose[:3] = position
        if placement.z is not None:
            pose[2] += placement.z
        elif not self._task.objects[name].outline.loose and not placement.support:
            pose[2] = own[2]
        else:
            self._heights.put_down(name, placement, pose)
            drop = self.drop_height(name)
            pose[2] += min(drop, _SHORT_DROP_M) if placement.support else drop

    def _check_circles(
        self, radii: Mapping[str, float], places: Mapping[str, Array], min_gap: float
    ) -> None:
        for name, radius in radii.items():
            self._check_bases(name, places[name][None, :2], np.array(radius))
        for a, b in itertools.combinations(radii, 2):
            if math.dist(places[a][:2], places[b][:2]) - radii[a] - radii[b] < min_gap:
                raise Misfit(f"{a} is too near {b}", _APART)

    @cached_property
    def _base_clearances(self) -> dict[str, float]:
        arms, given = self._task.robot.arms, self._task.placement.base_clearance
        if given is not None:
            return dict.fromkeys(arms, given)
        sizes = {name: chain_in_scene(self._model, name, arm).size for name, arm in arms.items()}
        return {name: _BASE_CLEARANCE_M * size for name, size in sizes.items()}

    def _check_bases(self, name: str, centres: Array, radii: Array) -> None:
        for arm_name, arm in () if self._task.is_fixed(name) else self._task.robot.arms.items():
            gaps = np.linalg.norm(centres - arm.base_position[:2], axis=1) - radii
            if gaps.min(initial=np.inf) < self._base_clearances[arm_name]:
                raise Misfit(
                    f"{name} is too near the base of {arm_name}",
                    "Move it away, or lower placement.base_clearance",
                )

    def _check_shapes(
        self, placements: Mapping[str, Placement], circles: Mapping[str, float]
    ) -> None:
        model, data, task = self._model, self._data, self._task
        free = [name for name in placements if name in self._index.free]
        for name in free:
            solids, placement = self._solids[name], placements[name]
            if placement.moves_it and not placement.support and name not in circles:
                centres, radii = self._index.points.of(data, solids)
                self._check_bases(name, centres[:, :2], radii)
            for arm, links in self._links.items():
                if nearer_than(model, data, solids, links, -OVERLAP_M):
                    raise Misfit(f"{name} starts inside the robot's {arm}", "Move it away")
            self._heights.check_clear(name, placement)
        for a, b in itertools.combinations(free, 2):
            kept_apart = not (
                (a in circles and b in circles)
                or (task.is_fixed(a) and task.is_fixed(b))
                or not (placements[a].moves_it or placements[b].moves_it)
                or _carries(placements, a, b)
                or _carries(placements, b, a)
                or placements[a].z is not None
                or placements[b].z is not None
            )
            gap = task.placement.min_gap if kept_apart else -OVERLAP_M
            if near := nearer_than(model, data, self._solids[a], self._solids[b], gap):
                if near[0] >= 0:
                    raise Misfit(f"{a} is too near {b}", _APART)
                raise Misfit(
                    f"{a} and {b} start inside each other",
                    "Move the centres apart" + _or_stack(placements, a, b),
                )


def _carries(placements: Mapping[str, Placement], below: str, above: str) -> bool:
    support = placements[above].support
    if support is None:
        return False
    return owner_of(support) == below or _carries(placements, below, owner_of(support))


def _or_stack(placements: Mapping[str, Placement], a: str, b: str) -> str:
    if placements[a].support or placements[b].support:
        return ", or make room with `joints`"
    return ", or put one on the other with `rests_on` or `inside`"
