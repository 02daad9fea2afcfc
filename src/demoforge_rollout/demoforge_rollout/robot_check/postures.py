"""Checks an arm's home and its reach, and searches for a better home."""

import math
from itertools import product

import mujoco
import numpy as np

from demoforge_control.safety.keep_out import is_inside
from demoforge_core.geometry.poses import (
    Array,
    Pose,
    blend,
    make_pose,
    rotation_from_rpy,
    rotation_matrix,
    yaw_of,
)
from demoforge_robot.ik.path import UnreachableError
from demoforge_rollout.robot_check.bench import BenchArm
from demoforge_rollout.robot_check.findings import RobotFinding

LIFT_M = 0.06
"""How far a full-sized arm goes down from home to grasp."""

_DOWNWARD_DEG, _UPRIGHT_DEG = 45, 15
_HOME_PLACES = ((0.42, 0.25), (0.42, 0.18), (0.3, 0.2), (0.55, 0.15), (0.42, 0.12))
"""Distances and heights to try in turn, as shares of the arm's reach."""
_HOME_LEANS_RAD = (0.0, 0.35)
_ROOM = 0.05
"""The share of half its range that each joint has left at home."""
_QUARTERS = np.arange(4) * math.pi / 2
_STARTS = 4
_ELBOW_UP_WEIGHT = 10.0
_SIDEWAYS_COST = 0.2
_REACH_HEIGHT_M, _REACH_STEP_M = 0.02, 0.01


def check_home(arm: BenchArm) -> list[RobotFinding]:
    if problems := _unusable(arm, arm.home, with_other_arms=True):
        return [RobotFinding("home", "error", f"{problem}.") for problem in problems]
    if not arm.description.gripper:
        return [RobotFinding("home", "ok", "it touches nothing.")]
    tool = arm.ik.kinematics.forward(arm.home)
    x, y, z = arm.sim.world_T_tool()[:3, 3].round(2) + 0.0
    text = f"the tool is at ({x:.2f}, {y:.2f}, {z:.2f}) m, {tilt_deg(tool):.0f}° from pointing down"
    if tilt_deg(tool) > _DOWNWARD_DEG:
        return [RobotFinding("home", "warning", f"{text}. Scripts start from pointing down.")]
    if not _can_go_down(arm, arm.home):
        return [RobotFinding("home", "warning", f"{text}, and cannot go straight down from there.")]
    return [RobotFinding("home", "ok", f"{text}, and the arm touches nothing.")]


def working_posture(arm: BenchArm) -> Array | None:
    """Give a usable posture with the tool pointing down: home, if that is one."""
    is_down = tilt_deg(arm.ik.kinematics.forward(arm.home)) <= _DOWNWARD_DEG
    if arm.chain.floating or (is_down and not _unusable(arm, arm.home, with_other_arms=False)):
        return arm.home
    return find_home(arm)


def find_home(arm: BenchArm) -> Array | None:
    """Search for a posture with the tool down, the elbow up and no joint near a limit."""
    fallback = None
    for (distance, height), lean in product(_HOME_PLACES, _HOME_LEANS_RAD):
        found = _postures_at(arm, distance * arm.chain.reach_m, height * arm.chain.reach_m, lean)
        for joints in (each for each in found if _can_go_down(arm, each)):
            if not _unusable(arm, joints, with_other_arms=True):
                return joints
            # The other arms may yet get homes that are out of the way.
            if fallback is None and not _unusable(arm, joints, with_other_arms=False):
                fallback = joints
    return fallback


def _postures_at(arm: BenchArm, distance_m: float, height_m: float, lean_rad: float) -> list[Array]:
    """List the best few postures, best first, that put the tool so far ahead of the arm."""
    chain, (low, high) = arm.chain, arm.ik.limits.T
    middle, half_range = (low + high) / 2, np.minimum((high - low) / 2, math.pi)
    scatter = np.random.default_rng(0).uniform(-0.7, 0.7, (_STARTS, len(low))) * half_range
    # Bending only the joints that are parallel to the shoulder gives the postures people choose.
    bends = np.abs(np.array(chain.axes) @ chain.axes[min(1, len(low) - 1)]) > 0.9
    starts = [*np.where(bends, middle + scatter, np.clip(0, low, high)), *(middle + scatter[:2])]
    costs = {}
    for heading, yaw, start in product(_QUARTERS, _QUARTERS, starts):
        ahead = _unit(heading)
        tool = down_at((*(chain.origins[0][:2] + distance_m * ahead), height_m), yaw)
        tool[:3, :3] = rotation_matrix(np.array([ahead[1], -ahead[0], 0]) * lean_rad) @ tool[:3, :3]
        joints = _solve(arm, tool, start)
        if joints is None or (np.minimum(joints - low, high - joints) < _ROOM * half_range).any():
            continue
        arm.sim.put(joints)
        mujoco.mj_kinematics(arm.bench.model, arm.bench.data)
        links = [arm.bench.data.joint(f"{arm.name}/{name}").xanchor for name in chain.joints]
        cost = float(np.square((joints - middle) / half_range).sum())
        cost -= _ELBOW_UP_WEIGHT * np.mean(links, axis=0)[2] / chain.reach_m
        costs[tuple(joints.round(2))] = cost + (_SIDEWAYS_COST if heading else 0)
    best = min(costs.values(), default=0)
    return [
        np.array(each) for each in sorted(costs, key=costs.__getitem__) if costs[each] < best + 1
    ]


def check_reach(arm: BenchArm, posture: Array | None) -> list[RobotFinding]:
    """Find how near and how far the arm can point its tool down at the level of its base."""
    if arm.chain.floating:
        return [RobotFinding("reach", "ok", "a floating gripper reaches everywhere.")]
    reached = [] if posture is None else _reached_distances(arm, posture)
    if not reached:
        text = "the tool cannot point down at the level of the arm's base, as scripts need it to."
        return [RobotFinding("reach", "error", f"{text} Check `joints`, their ranges and `tool`.")]
    text = (
        f"pointing down, the tool reaches from {min(reached):.2f} to {max(reached):.2f} m away, "
        "at the level of the arm's base."
    )
    return [RobotFinding("reach", "ok", text)]


def way_down(arm: BenchArm, start: Array, shares: Array) -> tuple[Pose, Array]:
    """Give the tool's pose for a grasp below a posture, and the joints at each share of the way."""
    tool = arm.ik.kinematics.forward(start)
    low = down_at(tool[:3, 3] - (0, 0, LIFT_M * arm.chain.pace), yaw_of(tool))
    return low, arm.ik.follow(np.array([blend(tool, low, share) for share in shares]), start)


def _can_go_down(arm: BenchArm, start: Array) -> bool:
    try:
        way_down(arm, start, np.linspace(0, 1, 8))
    except UnreachableError:
        return False
    return True


def tilt_deg(tool: Pose) -> float:
    return math.degrees(math.acos(np.clip(-tool[2, 2], -1, 1)))


def down_at(position: tuple[float, ...] | Array, yaw: float) -> Pose:
    return make_pose(position, rotation_from_rpy(roll=math.pi, yaw=yaw))


def _reached_distances(arm: BenchArm, posture: Array) -> list[float]:
    tool, origin = arm.ik.kinematics.forward(posture), np.array(arm.chain.origins[0][:2])
    away = tool[:2, 3] - origin
    direction, start = _unit(math.atan2(away[1], away[0])), float(np.linalg.norm(away))
    reached = []
    for end, step in ((arm.chain.reach_m, _REACH_STEP_M), (0, -_REACH_STEP_M)):
        near = posture
        for distance in np.arange(start, end, step):
            position = (*(origin + direction * distance), _REACH_HEIGHT_M)
            joints = _solve(arm, down_at(position, yaw_of(tool)), near)
            if joints is not None and not is_inside(arm.limits.keep_out, position):
                near = joints
                reached.append(math.hypot(*position[:2]))
    return reached


def _solve(arm: BenchArm, base_T_tool: Pose, near: Array) -> Array | None:
    """Solve IK. An arm of few joints must come near the pose's tilt too, but need not its yaw."""
    try:
        joints = arm.ik.reach(base_T_tool, near)
    except UnreachableError:
        return None
    cosine = arm.ik.kinematics.forward(joints)[:3, 2] @ base_T_tool[:3, 2]
    return joints if cosine >= math.cos(math.radians(_UPRIGHT_DEG)) else None


def _unusable(arm: BenchArm, joints: Array, with_other_arms: bool) -> list[str]:
    """Place the arm, and say why a controller or a script could not start from there."""
    arm.place(joints)
    problems = arm.overlaps(with_other_arms)
    if arm.chain.floating or not arm.description.gripper:
        return problems
    for name, position, (low, high) in zip(arm.chain.joints, joints, arm.ik.limits, strict=True):
        if not low <= position <= high:
            problems.append(
                f"{name} is at {position:g}, and is kept within {low:.3g} to {high:.3g} in motion"
            )
    posture = arm.ik.kinematics.posture(joints)
    if posture.sigma_min < arm.limits.sigma_slow:
        problems.append("the arm is near a singularity, where the controller refuses to engage")
    if is_inside(arm.limits.keep_out, posture.tool[:3, 3].tolist()):
        problems.append("the tool is too near the base or below it, where the controller keeps out")
    return problems


def _unit(heading: float) -> Array:
    return np.array([math.cos(heading), math.sin(heading)])
