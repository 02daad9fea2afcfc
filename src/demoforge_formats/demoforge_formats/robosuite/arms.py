"""Finds the arms of a recorded model, and cuts each out as a model of its own."""

import re
from copy import deepcopy
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import mujoco
import numpy as np
from transforms3d.euler import mat2euler

from demoforge_core.config.base import unused_names
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Pose, invert, make_pose, rotation_from_rpy, yaw_of
from demoforge_formats.robosuite.gripper import cut_gripper
from demoforge_formats.robosuite.recorded_model import RecordedModel
from demoforge_robot.model.mjcf_parts import model_of, remove_all, set_pose

_TOOL_SITE = re.compile(r"(gripper(\d+)_(\w+_)?)?grip_site")


@dataclass(frozen=True)
class RecordedArm:
    description: dict[str, Any]
    """As in a robot's file."""
    models: dict[str, Element]
    """Its MJCF and its gripper's, by the file names in the description."""
    body: int
    """The first of its bodies. What carries that, such as a pedestal, stays in the scene."""
    flange: int
    world_T_flange: Pose
    tool_site: int


def find_arms(recorded: RecordedModel) -> dict[str, RecordedArm]:
    """Describe each arm as it now stands, in the order in which actions list them."""
    model = recorded.model
    matches = {site: _TOOL_SITE.fullmatch(model.site(site).name) for site in range(model.nsite)}
    tools = {site: match for site, match in matches.items() if match}
    if not tools:
        raise DemoforgeError("its scene has no gripper's grip_site, so no arm is found in it.")
    sites = sorted(tools, key=lambda site: (int(tools[site][2] or 0), "left" in tools[site][0]))
    robots = [f"robot{tools[site][2] or 0}" for site in sites]
    sides = (tools[site][3] or "" for site in sites)
    pairs = zip(robots, sides, strict=True)
    names = unused_names((f"{r}_{side}" if robots.count(r) > 1 else r for r, side in pairs), ())
    lineages = [recorded.lineage(int(model.site_bodyid[site])) for site in sites]
    _keep_exclusions(recorded, {lineage[0] for lineage in lineages})
    arms = {}
    for name, site, lineage in zip(names, sites, lineages, strict=True):
        shared = {body for other in lineages if other is not lineage for body in other}
        name = name if len(sites) > 1 else "arm"
        arms[name] = _cut_arm(recorded, name, site, lineage, shared)
    return arms


def _keep_exclusions(recorded: RecordedModel, robots: set[int]) -> None:
    """Keep a link clear of the robot's fixed parts that it overlaps by design.

    They end up in two models, which no exclusion can span. But two geoms without a `contype`
    pass through each other, and still meet everything else.
    """
    model, data = recorded.model, recorded.data
    mujoco.mj_collision(model, data)
    pairs = [[model.body(n) for n in pair] for pair in model.geom_bodyid[data.contact.geom]]
    for exclude in recorded.root.iterfind("contact/exclude"):
        pairs.append([model.body(exclude.get(key)) for key in ("body1", "body2")])
    for pair in pairs:
        if all(b.rootid[0] in robots for b in pair) and any(b.weldid[0] == 0 for b in pair):
            for geom in (geom for b in pair for geom in recorded.element(b.id).iterfind("geom")):
                geom.set("contype", "0")


def _cut_arm(
    recorded: RecordedModel, name: str, site: int, lineage: list[int], shared: set[int]
) -> RecordedArm:
    model, data = recorded.model, recorded.data
    hand = next((b for b in lineage[1:] if model.body(b).name.startswith("gripper")), lineage[-1])
    links = lineage[: lineage.index(hand)]
    joints = [model.joint(n) for n, owner in enumerate(model.jnt_bodyid.tolist()) if owner in links]
    if not joints:
        raise DemoforgeError(f"no joint moves its {model.site(site).name}.")
    if common := [joint.name for joint in joints if joint.bodyid[0] in shared]:
        raise DemoforgeError(f"its joint {common[0]} moves several arms, and each needs its own.")
    first_moving = links.index(joints[0].bodyid[0])
    first = next(body for body in links[min(first_moving, 1) :] if body not in shared)

    start = data.qpos.copy()
    recorded.set_positions(model.qpos0)
    stand = recorded.world_T_body(lineage[0])
    position, yaw = stand[:3, 3].round(6), round(yaw_of(stand), 6)
    base_T_first = invert(make_pose(position, rotation_from_rpy(yaw=yaw))) @ recorded.world_T_body(
        first
    )
    recorded.set_positions(start)

    world_T_link = recorded.world_T_body(links[-1])
    world_T_tool = make_pose(data.site_xpos[site], data.site_xmat[site].reshape(3, 3))
    rpy = np.round(mat2euler(world_T_link[:3, :3].T @ world_T_tool[:3, :3]), 6)
    world_T_flange = world_T_link @ make_pose((0, 0, 0), rotation_from_rpy(*rpy))
    description = {
        "model": {"path": f"{name}.xml"},
        "joints": [joint.name for joint in joints],
        "home": [_within_limits(joint, start[joint.qposadr[0]]) for joint in joints],
        "flange_site": model.body(links[-1]).name,
        "flange_rpy": (rpy + 0.0).tolist(),
        "tool": ((invert(world_T_flange) @ world_T_tool)[:3, 3].round(6) + 0.0).tolist(),
        "base_position": position.tolist(),
        "base_yaw": yaw,
    }
    body, models = deepcopy(recorded.element(first)), {}
    set_pose(body, base_T_first)
    if gripper := cut_gripper(recorded, hand, world_T_flange, world_T_tool):
        remove_all(body, [b for b in body.iter("body") if b.get("name") == model.body(hand).name])
        models[file := f"{name}_gripper.xml"] = gripper[0]
        description["gripper"] = gripper[1] | {"model": {"path": file}}
    models[f"{name}.xml"] = model_of(recorded.root, name, [body])
    return RecordedArm(description, models, first, links[-1], world_T_flange, site)


def _within_limits(joint: Any, position: float) -> float:
    """Round a joint's position. MuJoCo's limits are soft, so a recorded one may be past them."""
    position = round(float(position), 4)
    return float(np.clip(position, *joint.range)) if joint.limited[0] else position
