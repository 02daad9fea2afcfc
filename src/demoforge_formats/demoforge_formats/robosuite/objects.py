"""Tells a recorded model's objects from its scenery, and cuts out the scene without its arms."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_formats.robosuite.arms import RecordedArm
from demoforge_formats.robosuite.recorded_model import RecordedModel
from demoforge_robot.model.mjcf_parts import model_of, remove_all, set_pose

_PARKED_M = 12.0
"""robosuite keeps the objects that a task does not use at (10, 10, 10)."""
_ROOT_SUFFIX = re.compile(r"_(main|root)$")
_ARENA = re.compile(r"(^|_)(table|floor|wall|room)")


@dataclass(frozen=True)
class RecordedScene:
    model: Element
    """Its MJCF, with each object where it now is."""
    objects: dict[str, int]
    """Each one's body in the recorded model."""


def cut_scene(recorded: RecordedModel, arms: Mapping[str, RecordedArm]) -> RecordedScene:
    """Make the scene as it now stands."""
    model = recorded.model
    stands = {recorded.lineage(arm.body)[0] for arm in arms.values()}
    bodies = [b for b in range(1, model.nbody) if not model.body_parentid[b] and b not in stands]
    parked = parked_objects(recorded)
    solid = [body for body in bodies if body not in parked and _collides(recorded, body)]
    chosen = [b for b in solid if recorded.joints_under(b) or not _ARENA.search(model.body(b).name)]
    objects: dict[str, int] = {}
    # With nothing else to work on, as in wiping, the table is the object.
    for body in chosen or solid:
        text = _ROOT_SUFFIX.sub("", model.body(body).name)
        objects[unused_name(text, [*objects, *arms, "floor", "table"])] = body

    left_out = {model.body(b).name for b in (*parked, *(arm.body for arm in arms.values()))}
    root = _without(recorded.root, left_out)
    free = {model.body(body).name: body for body in solid if is_free(recorded, body)}
    for element in root.iterfind("worldbody/body"):
        if element.attrib["name"] in free:
            set_pose(element, recorded.world_T_body(free[element.attrib["name"]]))
    return RecordedScene(root, objects)


def parked_objects(recorded: RecordedModel) -> list[int]:
    """List the bodies of the objects that are now out of play."""
    far = np.flatnonzero(np.linalg.norm(recorded.data.xpos, axis=1) > _PARKED_M).tolist()
    return [body for body in far if is_free(recorded, body)]


def is_free(recorded: RecordedModel, body: int) -> bool:
    model = recorded.model
    first = model.body_jntadr[body]
    return bool(first >= 0 and model.jnt_type[first] == mujoco.mjtJoint.mjJNT_FREE)


def _collides(recorded: RecordedModel, body: int) -> bool:
    model = recorded.model
    owners = model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) != 0]
    return body in model.body_rootid[owners]


def _without(whole: Element, bodies: Collection[str]) -> Element:
    world = model_of(whole, "scene", whole.iterfind("worldbody/*")).findall("worldbody")[0]
    remove_all(world, [body for body in world.iter("body") if body.get("name") in bodies])
    root = model_of(whole, "scene", world)
    root.findall("asset")[0].extend(whole.iterfind("asset/texture[@type='skybox']"))
    return root
