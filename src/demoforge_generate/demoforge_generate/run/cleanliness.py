"""Whether an attempt struck something, or disturbed what its sources left alone."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.task.objects import owner_of
from demoforge_data.take.contents import Take
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.shapes import BodyShapes
from demoforge_generate.run.environment import SimEnvironment

_DISTURBED_M = 0.005
# A source that moves a body further than this means to.
_ON_PURPOSE_M = 0.03
_STRIDE = 4


class Blemish(NamedTuple):
    row: int
    reason: str


class CleanlinessJudge:
    def __init__(self, env: SimEnvironment) -> None:
        self._env = env
        self._moved_by: dict[str, tuple[Demonstration, dict[str, float]]] = {}

    def blemish(self, take: Take, sources: Iterable[Demonstration]) -> Blemish | None:
        """Find the first thing that makes the environment's last attempt unclean."""
        shapes = self._env.shapes
        allowed = dict.fromkeys(shapes.boxes, 0.0)
        for demo in sources:
            for name, metres in self._source_travels(demo).items():
                # What a source did to the object of one role may be done to this attempt's.
                role = _renamed(name, demo.variables, take.meta.variables, allowed)
                allowed[role] = max(allowed[role], metres)
        handled = {name for name, metres in allowed.items() if metres > _ON_PURPOSE_M}
        rows = np.append(np.arange(0, len(self._env), _STRIDE), len(self._env))
        poses = {name: unflatten_all(take.objects[name].values[rows]) for name in shapes.boxes}
        blemishes = [
            Blemish(int(rows[beyond.argmax()]), f"{name} was disturbed")
            for name in sorted(allowed.keys() - handled)
            if (beyond := _travel(name, poses, shapes) > allowed[name] + _DISTURBED_M).any()
        ]
        if strike := self._env.impacts.first_strike(handled.intersection(shapes.loose)):
            row, first, second = strike
            limit = self._env.max_force
            blemishes.append(Blemish(row, f"{first} struck {second} with over {limit:g} N"))
        return min(blemishes, default=None)

    def _source_travels(self, demo: Demonstration) -> dict[str, float]:
        if demo.name not in self._moved_by or self._moved_by[demo.name][0] is not demo:
            shapes, poses = self._env.shapes, demo.object_poses
            names = (name for name in shapes.boxes if name in poses)
            self._moved_by[demo.name] = demo, {n: _travel(n, poses, shapes).max() for n in names}
        return self._moved_by[demo.name][1]


def _renamed(
    name: str, theirs: Mapping[str, str], ours: Mapping[str, str], known: Mapping[str, float]
) -> str:
    """Name the body that has the same role under other values of the variables."""
    owner = owner_of(name)
    for key, value in theirs.items():
        role = owner.replace(value, ours.get(key, value)) + name[len(owner) :]
        if role != name and role in known:
            return role
    return name


def _travel(name: str, poses: Mapping[str, Array], shapes: BodyShapes) -> Array:
    """Measure how far any corner of a body is from where it began. A part's is by its joint."""
    path = poses[name]
    if parent := shapes.parents.get(name):
        path = np.linalg.inv(poses[parent]) @ path
    corners = shapes.corners(name, path)
    return np.asarray(np.linalg.norm(corners - corners[0], axis=2).max(axis=1))
