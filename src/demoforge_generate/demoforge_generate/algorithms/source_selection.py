"""Which source a subtask is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import Array, Pose
from demoforge_core.task.subtasks import Nearness, Strategy, Subtask


@dataclass(frozen=True)
class StartPoses:
    """The poses at the start of a subtask, now and in each source."""

    hand: Pose
    references: Array
    """The reference object's pose now, in each of its symmetries."""
    source_hands: Array
    source_references: Array


def _random(now: StartPoses, nearness: Nearness) -> Array | None:
    return None


def _nearest_object(now: StartPoses, nearness: Nearness) -> Array | None:
    return _distances(now.source_references[:, None], now.references, nearness)


def _nearest_hand(now: StartPoses, nearness: Nearness) -> Array | None:
    in_reference = np.linalg.inv(now.source_references) @ now.source_hands
    return _distances(now.references @ in_reference[:, None], now.hand, nearness)


_STRATEGIES: dict[Strategy, Callable[[StartPoses, Nearness], Array | None]] = {
    "random": _random,
    "nearest_neighbor_object": _nearest_object,
    "nearest_neighbor_robot_distance": _nearest_hand,
}


def select(subtask: Subtask, now: StartPoses, rng: np.random.Generator) -> int:
    nearness = subtask.selection_strategy_kwargs
    distances = _STRATEGIES[subtask.selection_strategy](now, nearness)
    best: Sequence[int] = range(len(now.source_hands))
    if distances is not None:
        best = np.argsort(distances, kind="stable")[: nearness.nn_k].tolist()
    return best[int(rng.integers(len(best)))]


def _distances(first: Array, second: Array, nearness: Nearness) -> Array:
    """Measure the distance to each source, in its nearest symmetry."""
    metres = np.linalg.norm(first[..., :3, 3] - second[..., :3, 3], axis=-1)
    cost = nearness.pos_weight * metres + nearness.rot_weight * angles_between(first, second)
    return np.asarray(cost.min(axis=1))
