"""OMPL's RRT-Connect and its path simplifier, bounded by iterations and not by time."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
from ompl import base, geometric, util

from demoforge_core.geometry.poses import Array

# An arm's tool moves a centimetre or less between two checks.
_CHECK_EVERY_RAD = 0.01
_GROW_RAD = 0.3
_SHORTCUTS = 60
# How far each joint may stray from between the ends, and the iterations for that. Most of an
# arm's postures lead nowhere useful, so it looks nearby first.
_SEARCHES = ((0.0, 0), (0.5, 300), (1.5, 1000), (2 * np.pi, 2000))


def rrt_connect(
    start: Array,
    goal: Array,
    limits: Array,
    is_free: Callable[[Array], bool],
    rng: np.random.Generator,
) -> Array | None:
    util.noOutputHandler()
    # It seeds every generator that is made afterwards, so nothing of OMPL's is used twice.
    util.RNG.setSeed(int(rng.integers(1, 2**31)))
    least, most = np.minimum(start, goal), np.maximum(start, goal)
    for reach, iterations in _SEARCHES:
        low = np.minimum(np.maximum(least - reach, limits[:, 0]), least)
        high = np.maximum(np.minimum(most + reach, limits[:, 1]), most)
        if (path := _search(_space(low, high, is_free), start, goal, iterations)) is not None:
            return path
    return None


def _space(low: Array, high: Array, is_free: Callable[[Array], bool]) -> Any:
    size = len(low)
    space = base.RealVectorStateSpace()
    for ends in zip(low - 1e-6, high + 1e-6, strict=True):
        space.addDimension(*ends)
    information = base.SpaceInformation(space)
    information.setStateValidityChecker(lambda state: is_free(np.array(state[0:size])))
    information.setStateValidityCheckingResolution(
        min(_CHECK_EVERY_RAD / space.getMaximumExtent(), 0.5)
    )
    information.setup()
    return information


def _search(space: Any, start: Array, goal: Array, iterations: int) -> Array | None:
    size, ends = len(start), (space.allocState(), space.allocState())
    ends[0][0:size], ends[1][0:size] = start.tolist(), goal.tolist()
    if not iterations:
        return np.array([start, goal]) if space.checkMotion(*ends) else None
    problem = base.ProblemDefinition(space)
    problem.setStartAndGoalStates(*ends)
    planner = geometric.RRTConnect(space)
    planner.setRange(_GROW_RAD)
    planner.setProblemDefinition(problem)
    planner.setup()
    counter = count()
    planner.solve(base.PlannerTerminationCondition(lambda: next(counter) >= iterations))
    if not problem.hasExactSolution():
        return None
    path, simplifier = problem.getSolutionPath(), geometric.PathSimplifier(space)
    simplifier.reduceVertices(path)
    simplifier.partialShortcutPath(path, _SHORTCUTS, _SHORTCUTS)
    simplifier.reduceVertices(path)
    simplifier.smoothBSpline(path, 3, 1e-3)
    return np.array([state[0:size] for state in path.getStates()])
