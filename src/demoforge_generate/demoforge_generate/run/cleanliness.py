"""Whether an attempt struck something, or disturbed what its sources left alone."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_core.task.objects import owner_of
from demoforge_data.take.contents import Take
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.shapes import BodyShapes
from demoforge_sim.physics.impacts import ImpactLog

_DISTURBED_M = 0.005
# A source that moves a body further than this means to.
_ON_PURPOSE_M = 0.03


class Blemish(NamedTuple):
    row: int
    reason: str


def find_blemish(
    task: TaskDescription,
    take: Take,
    impacts: ImpactLog,
    shapes: BodyShapes,
    sources: Iterable[Demonstration],
) -> Blemish | None:
    """Find the first thing that makes an attempt unclean. `task` has its variables filled in."""
    subtasks = [task.subtask(place) for place in task.places()]
    held = {name for s in subtasks if (name := s.algo_params.attached_object)}
    worked_on = held | {subtask.object_ref for subtask in subtasks}
    allowed = dict.fromkeys(shapes.boxes, 0.0)
    for demo in sources:
        # What a source did to the object of one role may be done to this attempt's.
        ours = {v: take.meta.variables.get(key, v) for key, v in demo.variables.items()}
        for name, travel in _travels(demo.object_poses, shapes).items():
            if (role := _renamed(name, ours)) in allowed:
                allowed[role] = max(allowed[role], float(travel.max()))
    moved = held | {name for name in worked_on if allowed.get(name, 0) > _ON_PURPOSE_M}
    poses = {name: unflatten_all(take.objects[name].values) for name in shapes.boxes}
    blemishes = [
        Blemish(int(beyond.argmax()), f"{name} was disturbed")
        for name, travel in _travels(poses, shapes).items()
        if name not in moved and allowed[name] <= _ON_PURPOSE_M
        if (beyond := travel > allowed[name] + _DISTURBED_M).any()
    ]
    limit = task.generation_policy.max_force
    carried = {owner_of(name) for name in moved if name in shapes.loose}
    if strike := impacts.first_over(limit, carried):
        row, first, second = strike
        blemishes.append(Blemish(row, f"{first} struck {second} with over {limit:g} N"))
    return min(blemishes, default=None)


def _renamed(name: str, values: Mapping[str, str]) -> str:
    return next((name.replace(old, new) for old, new in values.items() if old in name), name)


def _travels(poses: Mapping[str, Array], shapes: BodyShapes) -> dict[str, Array]:
    """Measure how far any corner of each body is from where it began, at each row.

    A part's motion is that of its joint.
    """
    travels = {}
    for name in shapes.boxes.keys() & poses.keys():
        path = poses[name]
        if parent := shapes.parents.get(name):
            path = np.linalg.inv(poses[parent]) @ path
        corners = shapes.corners(name, path)
        travels[name] = np.linalg.norm(corners - corners[0], axis=2).max(axis=1)
    return travels
