"""Which of an episode's features are an arm's or an object's streams. The rest become channels."""

from collections.abc import Mapping

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import ActionDefinition
from demoforge_core.streams.series import VectorStream
from demoforge_data.take.vectors.layout import POSE
from demoforge_formats.imports.columns import NamedColumns, add_arms, dotted, owners
from demoforge_formats.imports.steps import Steps
from demoforge_formats.lerobot.info import LeRobotInfo

INDICES = ("timestamp", "frame_index", "episode_index", "index", "task_index")

_STATE, _ACTION, _OBJECTS = "observation.state", "action", "observation.environment_state"
_FLOAT32 = 2e-7
_TOLERANCE_S = 1e-4
_MAX_RAD = 4 * np.pi
_GRIPPER_SLACK = 0.05


def read_steps(
    rows: Mapping[str, Array], info: LeRobotInfo, ours: ActionDefinition | None
) -> Steps:
    t, grid = rows["timestamp"][:, 0], rows["frame_index"][:, 0] / info.fps
    steps = Steps(grid if np.allclose(t, grid, _FLOAT32, _TOLERANCE_S) else t, info.fps)
    columns = {key: info.features[key].columns() for key in rows if key not in INDICES}
    nothing = NamedColumns(np.zeros(0), (), dotted)
    vectors = {
        key: NamedColumns(rows[key], columns[key], owners(columns[key], ours))
        for key in (_STATE, _ACTION)
        if columns.get(key)
    }
    add_arms(steps, vectors.get(_STATE, nothing), vectors.get(_ACTION, nothing), ours)
    if columns.get(_OBJECTS):
        vectors[_OBJECTS] = NamedColumns(rows[_OBJECTS], columns[_OBJECTS], dotted)
        for name in vectors[_OBJECTS].places:
            if (poses := vectors[_OBJECTS].claim(name, POSE)) is not None:
                steps.objects[unused_name(name, steps.objects)] = VectorStream(steps.t, poses)
    for key, names in columns.items():
        if key in vectors:
            vectors[key].add_the_rest(key.removeprefix("observation."), steps)
        else:
            steps.add_channel(key.removeprefix("observation."), steps.t, rows[key], names)
    if len(np.unique(rows["task_index"])) > 1:
        steps.add_channel("task_index", steps.t, rows["task_index"])
    return steps


def doubts(steps: Steps) -> list[str]:
    """Warn of values that are not in our units. LeRobot states none, so nothing is converted."""
    found = [] if steps.arms else [f"{_STATE} names no joints or tool pose, so there is no arm."]
    for name, arm in steps.arms.items():
        if arm.joints and (largest := np.abs(arm.joints.position).max()) > _MAX_RAD:
            found.append(f"{name}'s joints reach {largest:.4g}: not radians, and kept as they are.")
        grips = (arm.gripper.position, arm.gripper.command) if arm.gripper else ()
        if any(g is not None and np.abs(g - 0.5).max() > 0.5 + _GRIPPER_SLACK for g in grips):
            found.append(f"{name}'s gripper is not from 0 (open) to 1 (closed), and kept as it is.")
    return found
