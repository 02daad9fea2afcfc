"""Compares the objects' poses with the simulator's state."""

from collections.abc import Iterator

import numpy as np

from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_data.checks.agreement import Comparison
from demoforge_data.checks.findings import CheckedTake
from demoforge_data.checks.poses import ExpectedPoses
from demoforge_data.checks.robots import TakeRobot
from demoforge_data.take.vectors.layout import OBJECTS, STATE


def objects_by_state(checked: CheckedTake, robot: TakeRobot) -> Iterator[tuple[str, Comparison]]:
    """Yield the comparison of each freely moving object that is not plainly where it should be."""
    sim, limits = checked.take.sim, checked.limits
    if not (sim and robot.skeleton and STATE.name in checked.sound and OBJECTS in checked.sound):
        return
    for name, found in checked.take.objects.items():
        flat = robot.skeleton.object_poses(name, sim.state.qpos)
        if flat is None or np.abs(flat[sim.state.nearest(found.t)] - found.values).max() < 1e-3:
            continue
        poses = unflatten_all(flat)
        expected = ExpectedPoses(sim.state.t, poses, limits.tool_tolerance_m, limits.max_lateness_s)
        if checked.is_imported:
            yield name, expected.compare_with_any_tool(found, any_axes=True)
        else:
            yield name, expected.compare(found)
