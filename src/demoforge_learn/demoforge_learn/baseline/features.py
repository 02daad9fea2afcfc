"""What the network is given: the state, and where each thing is from each other."""

from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_data.features.keys import STATE, extra_key
from demoforge_data.features.observations import Observation
from demoforge_data.take.variables import VARIABLES
from demoforge_data.take.vectors.layout import POSE
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.training.outputs import TOOL_POSE

# A grasp turns on millimetres, which a plain distance of up to half a metre would drown.
_NEAR_M = 0.03
_TOUCHING_M = 0.006
# So that a turn which leaves a cube or a bar as it was can be seen to be none.
_HARMONICS = np.array([1, 2, 4])


def features(interface: PolicyInterface, rows: Observation) -> NDArray[np.float32]:
    """Make the network's inputs from observations that have a row for each instant."""
    parts, named = [rows[STATE]], {}
    in_tool_space = interface.definition.action == TOOL_POSE
    for key, columns in interface.columns().items():
        if in_tool_space and key == extra_key(TOOL_POSE):
            continue
        starts = [i for i in range(len(columns)) if _is_pose(columns[i : i + len(POSE)])]
        for i in starts:
            flat = rows[key][:, i : i + len(POSE)].astype(float)
            named[key, columns[i].rpartition(".")[0]] = unflatten_all(flat)
        if key != STATE and not starts:
            parts.append(rows[key])
    poses = _with_roles(named, interface, rows)
    for pose in poses:
        parts += [pose[:, :3, 3], pose[:, :3, 2], _waves(_heading(pose))]
    tools = poses[: len(interface.definition.arms)]
    for first, second in combinations(poses, 2):
        apart = second[:, :3, 3] - first[:, :3, 3]
        along = _seen_from(first, apart)
        if in_tool_space:
            for moves in (_seen_from(tool, apart) for tool in tools):
                parts += [moves, np.tanh(moves / _NEAR_M), np.tanh(moves / _TOUCHING_M)]
            parts.append(np.tanh(along / _NEAR_M))
        else:
            parts += [apart, np.tanh(apart / _NEAR_M), np.tanh(along / _NEAR_M)]
        parts += [np.linalg.norm(apart[:, :2], axis=1)[:, None]]
        parts += [_waves(_heading(second) - _heading(first))]
    for tool, pose in product(tools, poses) if in_tool_space else ():
        parts.append(_seen_from(tool, pose[:, :3, 2]))
    for tool in tools if in_tool_space else ():
        parts.append(tool[:, 2, :2])
    return np.hstack(parts).astype(np.float32)


def _seen_from(poses: Array, vectors: Array) -> Array:
    return np.asarray(np.einsum("ni,nij->nj", vectors, poses[:, :3, :3]))


def _with_roles(
    poses: dict[tuple[str, str], Array], interface: PolicyInterface, rows: Observation
) -> list[Array]:
    """Replace the objects that a variable chooses among by the one that it chose.

    What the network learns with one object then serves for the others.
    """
    columns = [column.partition("=") for column in interface.extra.get(VARIABLES, ())]
    roles, left = [], dict(poses)
    for variable in dict.fromkeys(name for name, _, _ in columns):
        own = [i for i, (name, _, _) in enumerate(columns) if name == variable]
        named = [[key for key in poses if f"_{columns[i][2]}_" in f"_{key[1]}_"] for i in own]
        if all(len(keys) == 1 for keys in named):
            chosen = rows[extra_key(VARIABLES)][:, own].argmax(axis=1)
            candidates = np.stack([poses[key] for (key,) in named])
            roles.append(candidates[chosen, np.arange(len(chosen))])
            left = {key: pose for key, pose in left.items() if [key] not in named}
    return [*left.values(), *roles]


def _is_pose(columns: tuple[str, ...]) -> bool:
    return tuple(column.rpartition(".")[2] for column in columns) == POSE


def _heading(poses: Array) -> Array:
    return np.asarray(np.arctan2(poses[:, 1, 0], poses[:, 0, 0]))


def _waves(angles: Array) -> Array:
    multiples = np.outer(angles, _HARMONICS)
    return np.hstack([np.cos(multiples), np.sin(multiples)])
