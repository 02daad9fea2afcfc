"""Finds a demo's arms. Only robosuite's files say what their numbers mean."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from demoforge_core.streams.series import GripperStream
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.source_record import VectorPart
from demoforge_data.take.units.stated import IN_WORLD, RADIANS, ArmUnits, GripperEnds
from demoforge_formats.demo_hdf5.panda import PANDA_FINGER, is_panda_hand
from demoforge_formats.demo_hdf5.streams import ARM, DemoSteps, fixed_pose

ANNOTATIONS = "datagen_info"

_GRIPPER_ACTION = GripperEnds(open=-1, closed=1)
_GRIPPING = (4, 7, 8)
"""The widths of robosuite's action for an arm with a gripper."""


def observed_arms(reader: DemoSteps) -> dict[str, ArmStreams]:
    """Read the arms by the prefixes of their observations. Annotated poses outrank those."""
    arms = {}
    for prefix in reader.observed_prefixes():
        joints = reader.observed_joints(prefix) if re.match(r"robot\d", prefix) else None
        tcp, fingers, gripper = reader.observed_tool(prefix), f"obs/{prefix}gripper_qpos", None
        if reader.demo.has(fingers, 2):
            gripper = measured_gripper(reader, fingers)
        if tcp or joints:
            arms[prefix.rstrip("_") or ARM] = ArmStreams(joints=joints, tcp=tcp, gripper=gripper)
    if len(arms) <= 1 and reader.demo.has(f"{ANNOTATIONS}/eef_pose", 4, 4):
        tcp = reader.annotated_poses(f"{ANNOTATIONS}/eef_pose")
        target = reader.annotated_poses(f"{ANNOTATIONS}/target_pose")
        return {ARM: replace(next(iter(arms.values()), ArmStreams()), tcp=tcp, target=target)}
    return arms


def measured_gripper(reader: DemoSteps, path: str) -> GripperStream | None:
    """Read the mean distance of a Panda's fingers from their middle. Other hands give None."""
    fingers = reader.demo.values(path)
    if not is_panda_hand(fingers):
        return None
    return GripperStream(reader.times(fingers), position=np.abs(fingers).mean(axis=1))


def add_robosuite_arms(
    reader: DemoSteps, arms: dict[str, ArmStreams], settings: dict[str, Any]
) -> None:
    """Add arms whose poses are in the world, and whose actions each end with their gripper's.

    Args:
        settings: The environment's `env_kwargs`.
    """
    robots = np.ravel(settings.get("robots") or "Panda").tolist()
    if not arms:
        names = [f"robot{number}" for number in range(len(robots))] if robots[1:] else [ARM]
        arms = dict.fromkeys(names, ArmStreams())
    actions, parts = reader.actions(), {}
    width = 0.0 if actions is None else actions.shape[1] / len(arms)
    has_panda_hands = set(robots) == {"Panda"} and "Rethink" not in str(settings)
    for place, (name, arm) in enumerate(arms.items()):
        part, last = None, int(width) * (place + 1) - 1
        if not has_panda_hands:
            arm = replace(arm, gripper=None)
        if actions is not None and width in _GRIPPING:
            t, position = reader.times(actions), arm.gripper.position if arm.gripper else None
            if position is not None and len(position) != len(t):
                position = None
            arm = replace(arm, gripper=GripperStream(t, actions[:, last], position))
            columns = tuple(range(int(width) * place, last))
            part = VectorPart(
                kind="other", columns=columns, gripper=last, meaning=_meaning(settings)
            )
        if arm.joints or arm.tcp or arm.gripper:
            units = ArmUnits(
                joints=RADIANS,
                gripper=PANDA_FINGER,
                gripper_command=_GRIPPER_ACTION,
                tcp=IN_WORLD if arm.tcp else None,
                target=IN_WORLD if arm.target else None,
                base_pose=_base_pose(reader, name.partition("_")[0] if name != ARM else "robot0"),
            )
            parts[reader.add_arm(name, arm, units)] = part
    reader.keep_actions({name: part for name, part in parts.items() if part})


def _meaning(settings: dict[str, Any]) -> str:
    """Say what an arm's action is. robosuite 1.5 nests its controllers under `body_parts`."""
    controller = settings.get("controller_configs") or {}
    controller = next(iter(controller.get("body_parts", {}).values()), controller)
    is_absolute = controller.get("input_type") == "absolute" or not controller.get(
        "control_delta", True
    )
    kind = "absolute" if is_absolute else "scaled"
    return f"the {kind} command of robosuite's {controller.get('type', 'OSC_POSE')} controller"


def _base_pose(reader: DemoSteps, robot: str) -> tuple[float, ...] | None:
    """Find where a robot stands, in the demo's model. One that drives has no such pose."""
    if observed := reader.observed_pose(f"{robot}_base"):
        return fixed_pose(observed.values)
    with suppress(ElementTree.ParseError):
        model = ElementTree.fromstring(reader.demo.attributes.get("model_file", "<mujoco/>"))
        for body in model.iterfind("worldbody/body"):
            drives = any("mobile" in joint.get("name", "") for joint in body.iter("joint"))
            if body.get("name") == f"{robot}_base" and not drives and "euler" not in body.attrib:
                position = np.array(body.get("pos", "0 0 0").split(), float)
                wxyz = np.array(body.get("quat", "1 0 0 0").split(), float)
                return fixed_pose(np.hstack([position, np.roll(wxyz, -1)])[None])
    return None
