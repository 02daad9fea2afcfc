"""Cuts a gripper out of a recorded model, and describes it as jaws with one actuator."""

import math
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array, Pose, invert
from demoforge_formats.robosuite.recorded_model import RecordedModel
from demoforge_robot.model.mjcf_parts import model_of, numbers, remove_all, set_pose

NAME = "gripper"

_CLOSING_S = 0.1


@dataclass(frozen=True)
class _Finger:
    joint: str
    actuator: int
    opened: float
    closed: float
    outward: Array
    """The way that it opens, in the tool's x and y."""


def cut_gripper(
    recorded: RecordedModel, body: int, world_T_flange: Pose, world_T_tool: Pose
) -> tuple[Element, dict[str, Any]] | None:
    """Make the gripper's model, and its description without `model`. A wiper is no gripper.

    robosuite gives each finger an actuator, and moves them all by one number. Here the first
    finger has the strength of all, and the others are tied to it.
    """
    model, joints = recorded.model, recorded.joints_under(body)
    on_joints = np.flatnonzero(model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT).tolist()
    driven = [each for each in on_joints if model.actuator_trnid[each, 0] in joints]
    if not driven:
        return None
    first, *others = fingers = [_measure(recorded, each, world_T_tool) for each in driven]
    root = model_of(recorded.root, NAME, [recorded.element(body)])
    set_pose(
        root.findall("worldbody/body")[0], invert(world_T_flange) @ recorded.world_T_body(body)
    )
    _add_damping(root, model, fingers)
    remove_all(root, root.findall("actuator"))
    _add_actuator(root, model, first, len(fingers))
    for finger in others:
        factor = (finger.closed - finger.opened) / (first.closed - first.opened)
        line = numbers((finger.opened - factor * first.opened, factor, 0, 0, 0))
        tie = {"joint1": finger.joint, "joint2": first.joint, "polycoef": line, "solref": "0.005 1"}
        SubElement(SubElement(root, "equality"), "joint", tie)
    x, y = first.outward
    return root, {
        "name": NAME,
        "joint": first.joint,
        "reversed": first.closed < first.opened,
        "grasp_yaw": round((math.atan2(y, x) - math.pi / 2 + 0.1) % math.pi - 0.1, 4),
    }


def _measure(recorded: RecordedModel, actuator: int, world_T_tool: Pose) -> _Finger:
    """Find which end of a finger's travel is closed: the one towards the tool's axis."""
    model, data = recorded.model, recorded.data
    joint = model.joint(model.actuator_trnid[actuator, 0])
    low, high = model.actuator_ctrlrange[actuator].tolist()
    if model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_NONE or low == high:
        low, high = joint.range.tolist()
    if low == high:
        raise DemoforgeError(f"its finger {joint.name} has no range.")
    owners = model.geom_bodyid.tolist()
    geoms = [n for n, owner in enumerate(owners) if joint.bodyid[0] in recorded.lineage(owner)]
    start, places = data.qpos.copy(), []
    for share in (0.4, 0.6):
        qpos = start.copy()
        qpos[joint.qposadr] = low + share * (high - low)
        recorded.set_positions(qpos)
        centre = data.geom_xpos[geoms].mean(axis=0) if geoms else data.xipos[joint.bodyid[0]]
        places.append((invert(world_T_tool) @ (*centre, 1))[:2])
    recorded.set_positions(start)
    if np.linalg.norm(places[1]) > np.linalg.norm(places[0]):
        return _Finger(joint.name, actuator, high, low, places[1] - places[0])
    return _Finger(joint.name, actuator, low, high, places[0] - places[1])


def _add_damping(root: Element, model: Any, fingers: list[_Finger]) -> None:
    """Give a light linkage the damping that it needs to follow a target that jumps."""
    joints = {joint.get("name"): joint for joint in root.iterfind("worldbody//joint")}
    for finger in fingers:
        actuator = model.actuator(finger.actuator)
        stiffness = -actuator.biasprm[1]
        if actuator.forcelimited[0]:
            stiffness = min(stiffness, actuator.forcerange[1] / abs(finger.closed - finger.opened))
        damping = max(model.joint(finger.joint).damping[0], _CLOSING_S * stiffness)
        joints[finger.joint].set("damping", numbers([damping]))


def _add_actuator(root: Element, model: Any, finger: _Finger, count: int) -> None:
    old = model.actuator(finger.actuator)
    if old.biastype[0] == mujoco.mjtBias.mjBIAS_NONE:
        return  # It was a torque motor, and the joint gets our own actuator.
    attributes = {
        "name": NAME,
        "joint": finger.joint,
        "biastype": "affine",
        "gainprm": numbers(old.gainprm[:1] * count),
        "biasprm": numbers(old.biasprm[:3] * count),
        "ctrlrange": numbers(old.ctrlrange),
    }
    if old.forcelimited[0]:
        attributes["forcerange"] = numbers(old.forcerange * count)
    SubElement(SubElement(root, "actuator"), "general", attributes)
