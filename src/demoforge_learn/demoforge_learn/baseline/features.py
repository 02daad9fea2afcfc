"""What the network is given: the state, and where each thing is from each other."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_data.features.keys import STATE
from demoforge_data.features.observations import Observation
from demoforge_data.take.vectors.layout import POSE
from demoforge_learn.env.interface import PolicyInterface

# A grasp turns on millimetres, which a plain distance of up to half a metre would drown.
_NEAR_M = 0.03
# So that a turn which leaves a cube or a bar as it was can be seen to be none.
_HARMONICS = np.array([1, 2, 4])


def features(interface: PolicyInterface, rows: Observation) -> NDArray[np.float32]:
    """Make the network's inputs from observations that have a row for each instant."""
    parts, poses = [rows[STATE]], []
    for key, columns in interface.columns().items():
        starts = [i for i in range(len(columns)) if _is_pose(columns[i : i + len(POSE)])]
        poses += [unflatten_all(rows[key][:, i : i + len(POSE)].astype(float)) for i in starts]
        if key != STATE and not starts:
            parts.append(rows[key])
    for pose in poses:
        parts += [pose[:, :3, 3], pose[:, :3, 2], _waves(_heading(pose))]
    for first, second in combinations(poses, 2):
        apart = second[:, :3, 3] - first[:, :3, 3]
        along = np.einsum("ni,nij->nj", apart, first[:, :3, :3])
        parts += [apart, np.tanh(apart / _NEAR_M), np.tanh(along / _NEAR_M)]
        parts += [np.linalg.norm(apart[:, :2], axis=1)[:, None]]
        parts += [_waves(_heading(second) - _heading(first))]
    return np.hstack(parts).astype(np.float32)


def _is_pose(columns: tuple[str, ...]) -> bool:
    return tuple(column.rpartition(".")[2] for column in columns) == POSE


def _heading(poses: Array) -> Array:
    return np.asarray(np.arctan2(poses[:, 1, 0], poses[:, 0, 0]))


def _waves(angles: Array) -> Array:
    multiples = np.outer(angles, _HARMONICS)
    return np.hstack([np.cos(multiples), np.sin(multiples)])
