"""Turns an episode's rows into a take's streams. LeRobot states no units, so none is assumed."""

import re
from collections.abc import Mapping

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import VectorStream
from demoforge_data.features import keys
from demoforge_data.features.signals import OBJECTS
from demoforge_data.take.vectors.layout import POSE
from demoforge_formats.imports.columns import NamedVector, add_vectors
from demoforge_formats.imports.own_export import ExportProvenance
from demoforge_formats.imports.steps import Steps
from demoforge_formats.lerobot.data_table import INDICES
from demoforge_formats.lerobot.info import LeRobotInfo

# The second of each is openpi's.
_STATE_KEYS = (keys.STATE, "state")
_ACTION_KEYS = (keys.ACTION, "actions")
_ACTION_PART = re.compile(r"actions?[./]")
_DRIFT = 1e-5
"""Of timestamps that were added up in float32."""
_TOLERANCE_S = 1e-4


def read_steps(
    rows: Mapping[str, Array], info: LeRobotInfo, ours: ExportProvenance | None, number: int
) -> Steps:
    """Make arms of the state and the action, and keep each feature as it is."""
    t = rows["timestamp"][:, 0]
    frames = rows["frame_index"][:, 0] if "frame_index" in rows else np.arange(len(t))
    grid = frames / info.fps
    is_even = np.allclose(t - t[0], grid - grid[0], _DRIFT, _TOLERANCE_S)
    steps = Steps(grid if is_even else t, info.fps)
    state, action = (_vector(rows, info, choices) for choices in (_STATE_KEYS, _ACTION_KEYS))
    action = action or _joined_action(rows, info)
    if ours and action and _is_as_exported(ours, state, action):
        no_state = keys.STATE, np.zeros((len(t), 0))
        ours.restore(steps, number, state[:2] if state else no_state, action[:2])
    else:
        add_vectors(steps, state, action)
    for key, values in rows.items():
        if key not in (*INDICES, *(vector[0] for vector in (state, action) if vector)):
            feature = info.features[key]
            shaped = values.reshape(len(t), *feature.shape)
            steps.keep_array(key, shaped, feature.columns(), key.removeprefix("observation."))
    if (key := keys.extra_key(OBJECTS)) in rows:
        _add_objects(steps, rows[key], info.features[key].columns())
    return steps


def _vector(
    rows: Mapping[str, Array], info: LeRobotInfo, choices: tuple[str, ...]
) -> NamedVector | None:
    key = next((key for key in choices if key in rows), None)
    return (key, rows[key], info.features[key].columns()) if key else None


def _joined_action(rows: Mapping[str, Array], info: LeRobotInfo) -> NamedVector | None:
    """Join an action that is stored in parts, such as `action.joints` and `action.gripper`."""
    parts = [key for key in rows if _ACTION_PART.match(key)]
    if not parts:
        return None
    names = [name for key in parts for name in info.features[key].columns()]
    values = np.hstack([rows[key] for key in parts])
    if len(set(names)) != values.shape[1]:
        names = [f"{key}.{number}" for key in parts for number in range(rows[key].shape[1])]
    return keys.ACTION, values, names


def _is_as_exported(ours: ExportProvenance, state: NamedVector | None, action: NamedVector) -> bool:
    """Tell whether the vectors are still ours. LeRobot's tools can add and remove columns."""
    exported = ours.definition.state_names(), ours.definition.action_names()
    for vector, names in zip((state, action), exported, strict=True):
        width, present = (vector[1].shape[1], list(vector[2])) if vector else (0, [])
        if width != len(names) or present not in ([], names):
            return False
    return True


def _add_objects(steps: Steps, values: Array, names: list[str]) -> None:
    """Add each object whose pose is among the columns, as `cube.x` to `cube.qw` are."""
    for owner in dict.fromkeys(name.rpartition(".")[0] for name in names):
        columns = [f"{owner}.{column}" for column in POSE]
        if set(columns) <= set(names):
            poses = VectorStream(steps.t, values[:, list(map(names.index, columns))])
            steps.objects[unused_name(owner, steps.objects)] = poses
