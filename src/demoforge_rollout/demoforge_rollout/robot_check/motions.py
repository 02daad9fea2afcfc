"""Checks that an arm follows its commands, and that it can lift a cube."""

import math

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array, yaw_of
from demoforge_robot.ik.path import UnreachableError
from demoforge_rollout.robot_check.bench import LARGEST_CUBE_M, BenchArm
from demoforge_rollout.robot_check.findings import Level, RobotFinding
from demoforge_rollout.robot_check.jaw_shape import JawShape
from demoforge_rollout.robot_check.postures import LIFT_M, down_at, way_down

_SWING_RAD, _SLIDE_M = 0.15, 0.03
_SETTLE_S = 0.8
_MOST_LAG_M, _MOST_ERROR_M, _MOST_ERROR_RAD, _MOST_WOBBLE_RAD = 0.015, 0.008, 0.03, 0.003
_MOST_SLIP_M, _MOST_PUSH_M = 0.002, 0.005
_OPEN = 0.05
_FIRM_GRIP_N = 5.0
_MOVE_S, _HOLD_S = 0.8, 1.0


def check_servo(arm: BenchArm, start: Array) -> list[RobotFinding]:
    """Swing every joint at the arm's `max_speed`, and compare the tool with its command."""
    swing = _free_swing(arm, start)
    # A cosine's steepest slope is pi / 2 times its mean.
    steps = _shares(arm, _SWING_RAD / arm.description.max_speed * math.pi / 2)
    commands = [start + share * swing for share in steps]
    commands += [commands[-1]] * round(_SETTLE_S / arm.period_s)
    arm.place(start)
    misses, positions = [], []
    for command in commands:
        arm.command(command, 0.0)
        mujoco.mj_kinematics(arm.bench.model, arm.bench.data)
        meant = arm.ik.kinematics.forward(command)
        misses.append(math.dist(arm.sim.base_T_tool()[:3, 3], meant[:3, 3]))
        positions.append(arm.sim.joints)

    errors = np.abs(positions[-1] - commands[-1])
    wobbles = np.ptp(positions[-round(_SETTLE_S / 3 / arm.period_s) :], axis=0)
    lag, rest = f"{max(misses) * 1000:.1f} mm", f"{misses[-1] * 1000:.1f} mm"
    if misses[-1] > _MOST_ERROR_M or errors.max() > _MOST_ERROR_RAD:
        text = f"the tool comes to rest {rest} from its target, as {_cause(arm, errors)}."
        return [RobotFinding("servo", "error", text)]
    if wobbles.max() > _MOST_WOBBLE_RAD:
        joint = arm.chain.joints[wobbles.argmax()]
        text = f"{joint} still moves {_SETTLE_S:g} s after its target has stopped."
        return [RobotFinding("servo", "error", text)]
    if (closed := arm.sim.grip.closed(arm.bench.data.qpos)) > _OPEN:
        text = (
            f"told to open, the gripper stays {closed:.0%} closed, so it would creep shut when "
            "held. Give its actuator the whole range of its joint."
        )
        return [RobotFinding("servo", "error", text)]
    level: Level = "warning" if max(misses) > _MOST_LAG_M else "ok"
    text = f"at max_speed the tool trails its target by {lag}, and it rests {rest} from it."
    return [RobotFinding("servo", level, text)]


def check_grasp(arm: BenchArm, start: Array, jaws: JawShape | None) -> list[RobotFinding]:
    """Lower the open gripper round a cube at its grasp frame, close it, and lift."""
    try:
        low, path = way_down(arm, start, _shares(arm, _MOVE_S))
    except UnreachableError as error:
        return [RobotFinding("grasp", "error", f"the tool cannot go down from home: {error}.")]
    side_m = LARGEST_CUBE_M * arm.chain.pace
    if jaws:
        side_m = min(side_m, jaws.gap_m + jaws.travel_m / 2)
    arm.place(start)
    tool_T_cube = arm.description.grasp_pose()
    if jaws:
        # As in a script, a fixed jaw comes down beside the cube.
        gap_m = jaws.from_fixed_jaw(tool_T_cube[:3, 3] + arm.description.tool) - side_m / 2
        tool_T_cube[:3, 3] -= jaws.across * max(_MOST_PUSH_M - gap_m, 0)
    grasp = arm.sim.world_T_base() @ low @ tool_T_cube
    arm.bench.put_cube(down_at(grasp[:3, 3], yaw_of(grasp)), side_m)
    cube, hold = arm.bench.data.body("cube"), round(_HOLD_S / arm.period_s)

    for joints in path:
        arm.command(joints, 0.0)
    pushed_m = math.dist(cube.xpos, grasp[:3, 3])
    for share in _shares(arm, _HOLD_S):
        arm.command(path[-1], min(2 * share, 1.0))
    for joints in (*path[::-1], *[start] * (hold // 2)):
        arm.command(joints, 1.0)
    height_m = cube.xpos[2]
    for _ in range(hold):
        arm.command(start, 1.0)
    risen_m = cube.xpos[2] - grasp[2, 3]

    name = f"a {side_m * 1000:.0f} mm cube of {arm.bench.model.body('cube').mass[0] * 1000:.0f} g"
    if risen_m > LIFT_M * arm.chain.pace / 2 and height_m - cube.xpos[2] < _MOST_SLIP_M:
        newtons = arm.bench.squeeze_n()
        text = f"it lifts {name} by {risen_m * 1000:.0f} mm, and grips it with {newtons:.0f} N."
        if jaws and newtons < _FIRM_GRIP_N * arm.chain.size**2:
            return [
                RobotFinding(
                    "grasp", "warning", f"{text} Longer things will slip. Raise `strength`."
                )
            ]
        return [RobotFinding("grasp", "ok", text)]
    if jaws is None:
        return [RobotFinding("grasp", "warning", f"pointing down, the hand does not lift {name}.")]
    if pushed_m > _MOST_PUSH_M:
        text = f"the open gripper runs into {name} at its grasp frame. Check tool and grasp_offset."
    else:
        text = (
            f"{name} slips out of the closed gripper. Change its `strength`, or its pads' friction."
        )
    return [RobotFinding("grasp", "error", text)]


def _shares(arm: BenchArm, seconds: float) -> Array:
    """Give how much of a smooth move is done at each command."""
    count = math.ceil(seconds / arm.period_s)
    return np.asarray((1 - np.cos(np.linspace(0, math.pi, count + 1)[1:])) / 2)


def _free_swing(arm: BenchArm, start: Array) -> Array:
    """Choose how far each joint turns, so that the arm keeps to its limits and hits nothing."""
    size = np.full(len(start), _SWING_RAD)
    size[[0, 1, 2] if arm.chain.floating else list(arm.chain.slides)] = _SLIDE_M
    rng = np.random.default_rng(0)
    for signs in rng.choice([-1, 1], (8, len(start))):
        end = np.clip(start + signs * size, *arm.ik.limits.T)
        arm.place(end)
        if not arm.overlaps():
            break
    return np.asarray(end - start)


def _cause(arm: BenchArm, errors: Array) -> str:
    if overlaps := arm.overlaps():
        return overlaps[0]
    model, listed = arm.bench.model, {f"{arm.name}/{name}" for name in arm.chain.joints}
    dof = model.body_dofadr[arm.palm] + model.body_dofnum[arm.palm] - 1
    while dof >= 0 and not arm.chain.floating:
        name = model.joint(model.dof_jntid[dof]).name
        if name.startswith(f"{arm.name}/") and name not in listed:
            return f"{name.removeprefix(f'{arm.name}/')} moves it too, and is not among `joints`"
        dof = model.dof_parentid[dof]
    joint = arm.chain.joints[errors.argmax()]
    return f"the actuator of {joint} is too soft or too weak, and stops {errors.max():.3f} short"
