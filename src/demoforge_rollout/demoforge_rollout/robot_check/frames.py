"""Checks an arm's flange, tool and grasp frames against its fingers, and finds better ones."""

import math
from typing import Any

import numpy as np
from transforms3d.euler import mat2euler

from demoforge_core.geometry.poses import Array, rotation_from_rpy
from demoforge_rollout.robot_check.bench import BenchArm
from demoforge_rollout.robot_check.findings import Level, RobotFinding
from demoforge_rollout.robot_check.jaw_shape import JawShape, out_of_the_arm

_ALIGNED_DEG = 15
_BESIDE_M, _PAST_M, _SHORT_M = 0.008, 0.005, 0.06
"""How far the grasp frame may be from the line between the fingers, and from their ends."""
_TOOL_FROM_TIPS_M, _OFF_THE_JAW_M = 0.025, 0.004
_PAD_DEPTH_M = 0.018
_TOOL_PAST_TIPS_M = 0.004
_HALF_AN_OBJECT_M = 0.02
"""How far the tool is from a fixed jaw. The other jaw swings, and so pinches with its very tip."""


def check_frames(arm: BenchArm, jaws: JawShape) -> list[RobotFinding]:
    problems = _problems(arm, jaws)
    if problems:
        return [RobotFinding("frames", level, text) for level, text in problems]
    kind = "one jaw moves" if jaws.has_fixed_jaw else "the jaws move"
    text = f"the grasp frame is between the fingertips, and {kind} {jaws.travel_m * 1000:.0f} mm."
    return [RobotFinding("frames", "ok", text)]


def faces_the_wrong_way(arm: BenchArm) -> bool:
    """Whether a flange that carries a gripper's own model is left with its z not pointing out."""
    described = arm.description
    if described.floating or "flange_rpy" in described.model_fields_set:
        return False
    is_mounted = described.gripper is not None and described.gripper.model is not None
    return is_mounted and _degrees_from_z(out_of_the_arm(arm)) > 45


def propose_flange(arm: BenchArm) -> dict[str, Any]:
    """Give the `flange_rpy` that points a bare flange's z out of the arm."""
    outward = out_of_the_arm(arm)
    sideways = np.eye(3)[np.abs(outward).argmin()]
    return {"flange_rpy": _rpy(_axes(sideways - outward * (sideways @ outward), outward))}


def propose_turn(arm: BenchArm, jaws: JawShape) -> dict[str, Any]:
    """Give the keys that make the fingers close when told, point along z and open along x."""
    gripper, keys = arm.description.gripper, dict[str, Any]()
    assert gripper
    if jaws.is_backwards:
        keys["gripper.reversed"] = not gripper.reversed
    if max(_degrees_from_z(jaws.outward), _degrees_between(jaws.across, 0)) <= _ALIGNED_DEG:
        return keys
    meant = _axes(jaws.across, jaws.outward)
    if not gripper.model:
        turned = rotation_from_rpy(*arm.description.flange_rpy) @ meant
        return keys | {"flange_rpy": _rpy(turned)}
    mount = rotation_from_rpy(yaw=gripper.mount_yaw) @ rotation_from_rpy(*gripper.mount_rpy)
    turned = rotation_from_rpy(yaw=-gripper.mount_yaw) @ meant.T @ mount
    return keys | {"gripper.mount_rpy": _rpy(turned)}


def propose_points(arm: BenchArm, jaws: JawShape) -> dict[str, Any]:
    """Give `tool` and the grasp frame's keys, for a gripper that `propose_turn` has set right."""
    gripper, keys = arm.description.gripper, dict[str, Any]()
    assert gripper
    if jaws.has_fixed_jaw:
        beside_m = min(_HALF_AN_OBJECT_M, jaws.travel_m / 3)
        best, depth_m = jaws.tips - jaws.across * beside_m, 0.0
    else:
        best = jaws.tips + jaws.outward * _TOOL_PAST_TIPS_M
        depth_m = min(_PAD_DEPTH_M, _TOOL_PAST_TIPS_M + jaws.travel_m / 5)
    tool = np.array(arm.description.tool)
    is_near = (
        math.dist(tool, best) < _TOOL_FROM_TIPS_M and jaws.from_fixed_jaw(tool) >= _OFF_THE_JAW_M
    )
    if not (is_near and _is_between(jaws, tool - (0, 0, depth_m))):
        keys["tool"] = tool = best.round(3)
    is_stated = "grasp_offset" in gripper.model_fields_set
    if not (_is_between(jaws, tool + gripper.grasp_offset) and (is_stated or not depth_m)):
        keys["gripper.grasp_offset"] = np.array([0, 0, -round(depth_m, 3)])
    if _degrees_between(jaws.across, gripper.grasp_yaw + math.pi / 2) > _ALIGNED_DEG:
        keys["gripper.grasp_yaw"] = round(math.pi / 2, 4)
    return keys


def _problems(arm: BenchArm, jaws: JawShape) -> list[tuple[Level, str]]:
    gripper, tool = arm.description.gripper, np.array(arm.description.tool)
    assert gripper
    problems: list[tuple[Level, str]] = []
    if jaws.is_backwards:
        wanted = str(not gripper.reversed).lower()
        problems.append(("error", f"the gripper opens when told to close. Set reversed: {wanted}."))
    if faces_the_wrong_way(arm):
        return [
            *problems,
            ("error", "the flange's z does not point out of the arm. Set flange_rpy."),
        ]
    if (degrees := _degrees_from_z(jaws.outward)) > _ALIGNED_DEG:
        key = "mount_rpy" if gripper.model else "flange_rpy"
        text = f"the fingers point {degrees:.0f}° away from the tool's z. Set {key}."
        return [*problems, ("error", text)]
    if not _is_between(jaws, grasp := tool + gripper.grasp_offset):
        away = f"{math.dist(grasp, jaws.tips) * 1000:.0f} mm from their tips"
        text = f"the grasp frame is not between the fingers, but {away}. Set tool and grasp_offset."
        problems.append(("error", text))
    elif abs(past_m := tool[2] - jaws.tips[2]) > _TOOL_FROM_TIPS_M:
        where = f"{abs(past_m) * 1000:.0f} mm {'past' if past_m > 0 else 'short of'}"
        problems.append(("warning", f"`tool` is {where} the fingertips, where scripts expect it."))
    if jaws.from_fixed_jaw(grasp) < _OFF_THE_JAW_M:
        problems.append(("warning", "the grasp frame is on the fixed jaw, and not in the gap."))
    if (degrees := _degrees_between(jaws.across, gripper.grasp_yaw + math.pi / 2)) > _ALIGNED_DEG:
        text = f"the fingers open {degrees:.0f}° away from the grasp frame's y. Set grasp_yaw."
        problems.append(("error", text))
    if (degrees := _degrees_between(jaws.across, 0)) > _ALIGNED_DEG:
        text = f"the fingers open {degrees:.0f}° away from the tool's x, where scripts expect them."
        problems.append(("warning", text))
    return problems


def _is_between(jaws: JawShape, point: Array) -> bool:
    offset = point - jaws.tips
    along, across = offset @ jaws.outward, offset @ jaws.across
    sideways = np.linalg.norm(offset - along * jaws.outward - across * jaws.across)
    most_m = jaws.travel_m / 2 if jaws.has_fixed_jaw else _BESIDE_M
    is_inside = -most_m <= across <= _BESIDE_M and sideways <= _BESIDE_M
    return bool(is_inside and -_SHORT_M <= along <= _PAST_M)


def _degrees_from_z(direction: Array) -> float:
    return math.degrees(math.acos(np.clip(direction[2], -1, 1)))


def _degrees_between(line: Array, yaw: float) -> float:
    """Measure between a line and the one in the xy plane that is turned from x by `yaw`."""
    cosine = float(line @ (math.cos(yaw), math.sin(yaw), 0))
    return math.degrees(math.acos(min(abs(cosine), 1)))


def _axes(x: Array, z: Array) -> Array:
    x = x / np.linalg.norm(x)
    return np.column_stack([x, np.cross(z, x), z])


def _rpy(rotation: Array) -> Array:
    # Rounding keeps noise from choosing among the angles that are alike at a quarter turn's pitch.
    return np.array(mat2euler(rotation.round(4))).round(4)
