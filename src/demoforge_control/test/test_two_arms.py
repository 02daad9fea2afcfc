"""Two real arms: they never touch, and a fault in one holds both."""

import math
from collections import deque

import mujoco
import numpy as np
import pytest

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.replay import replay_commands
from demoforge_control.follower.rig_followers import FollowerRigConfig
from demoforge_control.loop import ControlLoop
from demoforge_control.safety.clearance import ArmClearance
from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import flatten
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import NS, GoalSample, JointSample, Mode, Request
from demoforge_robot.kinematics.chain import chain_in_scene
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_robot.model.assembly import robot_model

ROBOT = load_robot("ur7e_pair")
MARGIN_M, RATE_HZ = 0.03, 50
HOME = np.array(ROBOT.arms["left"].home)
PAN = np.eye(6)[0]
# Each is turned towards the other, and their grippers are about a hand's width apart.
START = {"left": HOME - 0.42 * PAN, "right": HOME + 0.42 * PAN}
QUICK = {"rate_hz": RATE_HZ, "max_step_rad": 0.01, "v_max": 0.5, "soft_start_s": 0, "slow_speed": 1}
HOT = Refusal(RefusalCode.SERVO_FAULT, "a servo is hot")


@pytest.fixture(scope="module")
def model():
    return robot_model(ROBOT)


@pytest.fixture(scope="module")
def clearance():
    return ArmClearance(ROBOT, MARGIN_M)


class Pair:
    """Arms that follow `lag_ticks` late. `wanted` is what each one's input asks for."""

    def __init__(self, model, clearance, mode="joint", lag_ticks=0):
        chains = {name: chain_in_scene(model, name, arm) for name, arm in ROBOT.arms.items()}
        configs = dict.fromkeys(chains, ControllerConfig(mode=mode, home=tuple(HOME), **QUICK))
        self.now_s, self.wanted, self.silent = 0.0, dict(START), set()
        self.loop = ControlLoop(chains, configs, lambda: self.now_s, self if mode == "ik" else None)
        self.loop.guard_arms(clearance)
        self.arms, self.ticks = self.loop.arms, {name: [] for name in chains}
        self._model, self._kinematics = model, Kinematics(chains["left"])
        self._coming = {name: deque([START[name]], lag_ticks + 1) for name in chains}
        for arm in self.arms.values():
            arm.policy_fault = None
        self.run(0.6)

    def goals(self, stamp_ns, *_):
        poses = {name: flatten(self._kinematics.forward(q)) for name, q in self.wanted.items()}
        return {n: GoalSample(stamp_ns, p, np.zeros(4), True, False, 0) for n, p in poses.items()}

    def age_s(self, *_):
        return 0.0

    def ask(self, request):
        assert [arm.ask(request) for arm in self.arms.values()] == [None, None]
        self.run(0.1)

    def run(self, seconds):
        for _ in range(round(seconds * RATE_HZ)):
            self.now_s += 1 / RATE_HZ
            stamp_ns = round(self.now_s * NS)
            for name, arm in self.arms.items():
                wanted = JointSample(stamp_ns, self.wanted[name], 0.0)
                arm.actions.put(wanted)
                if (name, "leader") not in self.silent:
                    arm.leader.put(wanted)
                if (name, "follower") not in self.silent:
                    arm.follower.put(JointSample(stamp_ns, self.joints(name), 0.0))
            for name, tick in self.loop.tick(stamp_ns):
                self.ticks[name].append(tick)
                if tick.outputs.command:
                    self._coming[name].append(tick.outputs.command.position)

    def joints(self, arm):
        return self._coming[arm][0]

    def gap_m(self):
        """Measure between all of the arms' own shapes, with the fingers open."""
        model, data = self._model, mujoco.MjData(self._model)
        for name, arm in ROBOT.arms.items():
            for joint, position in zip(arm.joints, self.joints(name), strict=True):
                data.joint(f"{name}/{joint}").qpos = position
        mujoco.mj_kinematics(model, data)
        left, right = (
            [g for g, body in enumerate(model.geom_bodyid) if model.body(body).name.startswith(arm)]
            for arm in ("left", "right")
        )
        return min(mujoco.mj_geomDistance(model, data, a, b, 1, None) for a in left for b in right)


@pytest.mark.parametrize(
    ("mode", "start"),
    [
        ("joint", Request.ENGAGE),
        ("eef_delta", Request.ENGAGE),
        ("ik", Request.ENGAGE),
        ("joint", Request.POLICY),
    ],
)
def test_arms_that_are_driven_together_stop_at_the_margin_and_can_part(
    model, clearance, mode, start
):
    pair = Pair(model, clearance, mode, lag_ticks=3)
    assert pair.gap_m() > 2 * MARGIN_M
    pair.ask(start)
    pair.wanted = {"left": START["left"] - 0.3 * PAN, "right": START["right"] + 0.3 * PAN}
    pair.run(1)
    assert MARGIN_M - 1e-3 < pair.gap_m() < MARGIN_M + 0.02
    assert {arm.controller.note.code for arm in pair.arms.values()} == {RefusalCode.TOO_NEAR}
    pair.wanted = dict(START)
    pair.run(1.2)
    assert pair.joints("left") == pytest.approx(START["left"], abs=0.02)


def test_an_arm_does_not_follow_into_the_place_that_a_slow_one_has_not_left(model, clearance):
    pair = Pair(model, clearance, lag_ticks=25)
    pair.ask(Request.POLICY)
    pair.wanted["right"] = waiting = START["right"] + 0.12 * PAN
    pair.run(1)
    pair.wanted = {name: joints - 0.3 * PAN for name, joints in pair.wanted.items()}
    pair.run(0.5)
    command = pair.ticks["left"][-1].outputs.command.position
    assert pair.joints("right") == pytest.approx(waiting, abs=0.011)
    assert clearance.distance("left", {"left": command, "right": pair.joints("right")}) == MARGIN_M
    assert pair.ticks["left"][-1].outputs.report.too_near


def test_the_fingers_count_wherever_they_may_go(clearance):
    """A Robotiq's fingers reach the tool only when closed, and are 85 mm apart when open."""
    data = mujoco.MjData(shapes := clearance._model)
    mujoco.mj_kinematics(shapes, data)
    flange = data.body("left/flange_frame")
    sweep = list(shapes.geom_dataid).index(mesh := shapes.mesh("left/finger_sweep").id)
    points = shapes.mesh_vert[shapes.mesh_vertadr[mesh] :][: shapes.mesh_vertnum[mesh]]
    points = points @ data.geom_xmat[sweep].reshape(3, 3).T + data.geom_xpos[sweep]
    x, y, z = ((points - flange.xpos) @ flange.xmat.reshape(3, 3)).T
    assert z.max() == pytest.approx(ROBOT.arms["left"].tool[2], abs=0.002)
    assert max(np.ptp(x), np.ptp(y)) > 0.085 + 0.02


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (lambda pair: setattr(pair.arms["left"], "follower_fault", HOT), "servo_fault"),
        (lambda pair: pair.silent.add(("left", "follower")), "follower_stale"),
        (lambda pair: pair.silent.add(("left", "leader")), "leader_stale"),
        (lambda pair: pair.wanted.update(left=HOME * math.nan), "bad_input"),
    ],
)
def test_a_fault_in_one_arm_holds_both_until_they_are_engaged_again(model, clearance, fault, code):
    pair = Pair(model, clearance)
    pair.ask(Request.ENGAGE)
    fault(pair)
    pair.run(0.6)
    stops = [sum(tick.outputs.report.mode.engaged for tick in pair.ticks[arm]) for arm in pair.arms]
    assert abs(stops[0] - stops[1]) <= 1
    assert f"other_arm: left has a fault ({code}" in str(pair.arms["right"].controller.note)
    if code in ("servo_fault", "follower_stale"):
        assert pair.arms["right"].ask(Request.ENGAGE).code is RefusalCode.OTHER_ARM
    pair.arms["left"].follower_fault, pair.silent, pair.wanted = None, set(), dict(START)
    pair.run(0.6)
    assert [arm.mode for arm in pair.arms.values()] == [Mode.HOLD, Mode.HOLD]
    pair.ask(Request.ENGAGE)
    assert all(arm.mode.engaged for arm in pair.arms.values())


def test_disengaging_one_arm_leaves_the_other_driving(model, clearance):
    pair = Pair(model, clearance)
    pair.ask(Request.ENGAGE)
    pair.arms["left"].ask(Request.DISENGAGE)
    pair.run(0.1)
    assert (pair.arms["left"].mode, pair.arms["right"].mode) == (Mode.HOLD, Mode.ENGAGED)


def test_one_arms_ticks_replay_without_the_other(model, clearance):
    pair = Pair(model, clearance)
    snapshot, before = pair.arms["right"].controller.snapshot(), len(pair.ticks["right"])
    pair.ask(Request.ENGAGE)
    pair.wanted["right"] = START["right"] + 0.4 * PAN
    pair.run(0.8)
    pair.arms["left"].follower_fault = HOT
    pair.wanted["right"] = START["right"]
    pair.run(0.3)
    ticks = pair.ticks["right"][before:]
    reports = [tick.outputs.report for tick in ticks]
    assert any(report.too_near for report in reports)
    streams = (
        {tick.inputs.stamp_ns: getattr(tick.inputs, name) for tick in ticks}
        for name in ("leader", "follower", "action")
    )
    replayed = [command.position for command in replay_commands(snapshot, reports, *streams)]
    assert np.array_equal(replayed, [tick.outputs.command.position for tick in ticks])


def test_followers_are_named_left_first_and_one_file_may_serve_both():
    mixed = FollowerRigConfig(robot="ur7e_pair", follower="ur_no_gripper, so101").load_followers()
    assert {arm: follower.commands for arm, follower in mixed.items()} == {
        "left": "/forward_position_controller/commands",
        "right": "right/driver/commands",
    }
    alike = FollowerRigConfig(profile="gello_pair", follower="ur_robotiq_pair").load_followers()
    assert alike["right"].gripper.joint_states == "/right_robotiq/joint_states"


@pytest.mark.parametrize(
    ("follower", "message"),
    [
        ("ur", "has left and right both use /forward_position_controller/commands.*ur_pair"),
        ("ur_pair,ur_pair,ur", r"3 value\(s\), and ur7e_pair has the arms left and right"),
        ("ur_pair,", "names no follower for right"),
    ],
)
def test_followers_that_do_not_fit_the_arms_are_refused(follower, message):
    with pytest.raises(ConfigError, match=message):
        FollowerRigConfig(robot="ur7e_pair", follower=follower).load_followers()
