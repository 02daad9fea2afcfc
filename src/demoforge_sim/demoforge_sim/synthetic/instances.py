"""What each geom of a scene is a part of, for masks and boxes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.robot.description import RobotDescription
from demoforge_robot.model.assembly import FLANGE_SITE
from demoforge_sim.scene.objects import object_body

FLOOR, ARM, GRIPPER, FIXTURE, DISTRACTOR = KINDS = (
    "floor",
    "arm",
    "gripper",
    "fixture",
    "distractor",
)
"""The classes of all that is not one of a task's objects. Each object is a class of its own."""
TABLE = "table"
"""The one fixture that is an instance of its own."""
DISTRACTOR_BODY = "distractor-{}"

_MAX_INSTANCES = 255
_GRIPPER_WORDS = ("grip", "robotiq", "2f85", "hand")


@dataclass(frozen=True)
class Instance:
    number: int
    """From 1. Zero is the background."""
    name: str
    kind: str
    body: int
    """The one whose pose is the instance's."""
    geoms: NDArray[np.intp]
    is_object: bool

    @property
    def is_ground(self) -> bool:
        return not self.is_object and self.name in (FLOOR, TABLE)


def find_instances(
    model: Any, objects: Iterable[str], robot: RobotDescription | None
) -> list[Instance]:
    """List the parts of a scene that get a label of their own.

    Without `robot`, whatever else has joints is the arm, and its gripper is told by its name.
    """
    roots = {object_body(model, name): (name, name) for name in objects}
    of_objects = set(roots)
    roots |= _robot_roots(model, robot) if robot else _guessed_roots(model, roots)
    for body in range(model.nbody):
        if (name := model.body(body).name).startswith(DISTRACTOR_BODY.format("")):
            roots[body] = name, DISTRACTOR
        elif name.endswith(TABLE) and not _nearest(model, body, roots):
            roots[body] = TABLE, FIXTURE
    members: dict[tuple[str, str, bool], tuple[int, list[int]]] = {}
    for geom in range(model.ngeom):
        root = _nearest(model, model.geom_bodyid[geom], roots)
        rest = FLOOR if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_PLANE else FIXTURE
        key = (*roots.get(root, (rest, rest)), root in of_objects)
        members.setdefault(key, (root, []))[1].append(geom)
    if len(members) > _MAX_INSTANCES:
        raise DemoforgeError(
            f"the scene has {len(members)} instances, and the limit is {_MAX_INSTANCES}."
        )
    return [
        Instance(number, name, kind, root, np.array(geoms), is_object)
        for number, ((name, kind, is_object), (root, geoms)) in enumerate(members.items(), 1)
    ]


def choose(instances: Sequence[Instance], names: Iterable[str]) -> list[Instance]:
    """Select instances by their names or classes, or as `objects`, `robot` or `ground`."""
    groups = {
        "objects": {each.number for each in instances if each.is_object},
        "robot": {each.number for each in instances if each.kind in (ARM, GRIPPER)},
        "ground": {each.number for each in instances if each.is_ground},
    }
    for each in instances:
        for name in {each.kind, each.name} if each.kind != DISTRACTOR or each.is_object else ():
            groups.setdefault(name, set()).add(each.number)
    chosen = {
        number for name in names for number in lookup("target", name, dict(sorted(groups.items())))
    }
    return [each for each in instances if each.number in chosen]


def _nearest(model: Any, body: int, roots: Mapping[int, object]) -> int:
    while body and body not in roots:
        body = model.body_parentid[body]
    return int(body)


def _robot_roots(model: Any, robot: RobotDescription) -> dict[int, tuple[str, str]]:
    roots: dict[int, tuple[str, str]] = {}
    for name, arm in robot.arms.items():
        own = [body for body in range(model.nbody) if model.body(body).name.startswith(f"{name}/")]
        roots |= {body: (name, ARM) for body in own if model.body_parentid[body] not in own}
        if gripper := arm.gripper:
            joint = model.joint(gripper.prefix(name) + next(iter(gripper.fingers), gripper.joint))
            palm = model.body_parentid[joint.bodyid[0]]
            mount = model.body(f"{name}/{FLANGE_SITE}").id if gripper.model else int(palm)
            roots[mount] = f"{name}/gripper", GRIPPER
    return roots


def _guessed_roots(model: Any, objects: Mapping[int, object]) -> dict[int, tuple[str, str]]:
    trees = set(model.body_rootid[model.jnt_bodyid].tolist()) - set(
        model.body_rootid[list(objects)].tolist()
    )
    roots = dict.fromkeys(trees, (ARM, ARM))
    for body in range(model.nbody):
        named = any(word in model.body(body).name.lower() for word in _GRIPPER_WORDS)
        if named and model.body_rootid[body] in trees:
            roots[body] = f"{ARM}/gripper", GRIPPER
    return roots
