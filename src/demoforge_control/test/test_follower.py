"""The bridge to a driver, alone and behind the controller."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demoforge_control.controller.core import Controller
from demoforge_control.controller.tick import TickInputs
from demoforge_control.follower.config import GripperLink, load_follower
from demoforge_control.follower.driver_state import DriverState
from demoforge_control.follower.grip import GripPacer
from demoforge_control.follower.interlock import Faults, Interlock
from demoforge_control.follower.relay import Relay
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import NS, JointSample, Mode, Request

UR, BARE = load_follower("ur"), load_follower("ur_no_gripper")
NAMES = load_robot("ur7e").arms["arm"].joints
POSE = np.arange(6) / 10
TICK_S = 0.004
RIVAL = Refusal(RefusalCode.SECOND_PUBLISHER, "as a test")


def states(position, order=range(6), velocity=(), effort=()):
    names, values = zip(*((NAMES[i], position[i]) for i in order), strict=True)
    return SimpleNamespace(name=names, position=values, velocity=velocity, effort=effort)


class Cell:
    """A lagging arm behind the bridge, and a controller that never drops or limits its command."""

    def __init__(self, noise=0.02, config=BARE):
        self.relay = Relay(config, NAMES)
        self.interlock = Interlock(config, self.relay)
        self.arm = self.target = self.command = POSE
        self.mode, self.faults, self.slider, self.noise = Mode.HOLD, Faults(), 1.0, noise
        self.connected = self.reporting = self.commanding = self.hears_the_arm = True
        self.sent, self.passed_on, self.now_s = [], [], 1.0
        self._random = np.random.default_rng(0)
        self.run(0.5)

    def run(self, seconds, speed=0.0):
        for _ in range(round(seconds / TICK_S)):
            self.now_s += TICK_S
            self.command = self.command + speed * TICK_S
            self._tick(round(self.now_s * NS))

    def drive(self, seconds, speed=0.3, mode=Mode.ENGAGED):
        self.mode = mode
        self.run(seconds, speed)

    def travel(self, seconds, speed=0.0):
        began = self.arm
        self.run(seconds, speed)
        return abs(self.arm - began).max()

    def _tick(self, stamp_ns):
        if self.connected:
            velocity = np.round((self.target - self.arm) * 25 * self.slider, 6)
            self.arm = self.arm + velocity * TICK_S
            effort = 2 * np.sin(self.arm) + self.noise * self._random.normal(size=6)
            self._reading = states(self.arm, velocity=velocity, effort=effort)
        if self.relay.read(self._reading, stamp_ns, self.now_s):
            self.passed_on.append(stamp_ns)
        if self.commanding:
            command = JointSample(stamp_ns, self.command, 0.0)
            self._send(self.interlock.on_command(command, self.faults.second_publisher, self.now_s))
        if self.reporting:
            heard_ns = self.passed_on[-1] - (0 if self.hears_the_arm else 1)
            report = SimpleNamespace(stamp_ns=stamp_ns, mode=self.mode, follower_stamp_ns=heard_ns)
            self.interlock.on_report(report, self.now_s)
        self._send(self.interlock.check(self.faults, self.now_s))

    def _send(self, target):
        if target is not None:
            self.target = target
            self.sent.append(target)


def test_joints_match_by_name_and_500_hz_becomes_125():
    relay = Relay(UR, NAMES)
    read = [relay.read(states(POSE, (2, 1, 0, 5, 3, 4)), NS + n * 2_000_000, 0) for n in range(40)]
    assert [n for n, sample in enumerate(read) if sample] == list(range(0, 40, 4))
    assert (read[0].position == POSE).all()


def test_a_missing_joint_a_frozen_stamp_and_a_missing_gripper_are_named():
    relay = Relay(UR, NAMES)
    relay.read(states(POSE, (0, 1, 3, 4, 5)), 1, 0)
    assert str(relay.fault(0)).startswith("missing_joint: /joint_states lacks elbow_joint.")
    relay.read(states(POSE), 2, 0)
    assert "robotiq_85_left_knuckle_joint" in str(relay.gripper_fault(0))
    assert "ur_no_gripper" in str(relay.gripper_fault(0))
    relay.read(SimpleNamespace(name=[UR.gripper.joint], position=[0.7929 / 2]), 3, 0)
    assert (relay.fault(0), relay.gripper_fault(0), relay.gripper) == (None, None, 0.5)
    relay.read(states(POSE), 2, 1)
    assert relay.fault(1).code is RefusalCode.FOLLOWER_STALE
    assert relay.step(POSE, 1) is None


def test_a_gripper_with_its_own_joint_states_is_read_only_there():
    relay = Relay(load_follower("ur_robotiq"), NAMES)
    knuckle = SimpleNamespace(name=[UR.gripper.joint], position=[0.7929])
    relay.read(knuckle, 1, 0)
    assert "on /robotiq/joint_states" in str(relay.gripper_fault(0))
    relay.read_gripper_joint(knuckle, 0)
    assert (relay.gripper_fault(0), relay.gripper) == (None, 1)


@pytest.mark.parametrize(
    ("follower", "feedback"),
    [
        ("ur", "measured"),
        ("ur_robotiq", "measured"),
        ("ur_float32", "commanded"),
        ("ur_no_gripper", "none"),
    ],
)
def test_each_ur_follower_says_what_its_readings_are(follower, feedback):
    sensors = load_follower(follower).sensors()
    assert (sensors.effort_unit, sensors.wrench_frame) == ("A", "pendant_tcp")
    assert sensors.gripper_feedback == feedback


def test_the_first_command_is_the_measured_pose_whatever_is_asked():
    relay = Relay(UR, NAMES)
    relay.read(states(POSE), 1, 0)
    first, second = (relay.step(POSE + 1, 0) for _ in range(2))
    assert (first == POSE).all()
    assert second == pytest.approx(POSE + 0.0025)


@pytest.mark.parametrize("mode", list(Mode))
def test_only_a_controller_that_drives_moves_the_arm(mode):
    cell = Cell()
    cell.drive(1, mode=mode)
    drives = mode not in (Mode.DISENGAGED, Mode.HOLD, Mode.FAULT)
    assert cell.arm - POSE == pytest.approx(0.288 if drives else 0, abs=0.002)
    assert cell.interlock.fault is None


def test_a_rival_ends_the_drive_and_nothing_moves_when_it_leaves():
    cell = Cell()
    cell.drive(0.3, speed=0.1)
    cell.faults, count = Faults(second_publisher=RIVAL), len(cell.sent)
    cell.run(1, speed=0.3)
    assert (cell.interlock.fault, len(cell.sent)) == (RIVAL, count)
    cell.faults, cell.command = Faults(), cell.arm
    assert cell.travel(1, speed=0.3) < 1e-6
    assert cell.interlock.fault.code is RefusalCode.NOT_ENGAGED
    cell.mode, cell.command = Mode.HOLD, cell.arm
    cell.run(0.1)
    assert cell.interlock.fault is None
    cell.mode = Mode.ENGAGED
    assert cell.travel(1, speed=0.3) > 0.25


def test_played_commands_move_nothing_even_just_after_the_controller_died():
    cell = Cell()
    cell.drive(0.1, speed=0)
    for age_s in (60, 0.3):
        played = JointSample(round((cell.now_s - age_s) * NS), POSE + 0.01, 0.0)
        assert cell.interlock.on_command(played, "", cell.now_s) is None
    cell.reporting = False
    cell.run(0.21)
    assert cell.travel(1, speed=0.3) == 0


def test_a_played_engagement_from_the_arms_very_pose_moves_nothing():
    cell = Cell()
    cell.hears_the_arm = False
    cell.run(0.1)
    cell.drive(1)
    assert (cell.arm == POSE).all()
    assert cell.interlock.fault.code is RefusalCode.NOT_ENGAGED


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("column", [0, 3, 6])
def test_a_command_that_is_not_finite_never_reaches_the_driver(value, column):
    cell = Cell()
    cell.drive(0.3)
    values = np.append(cell.command, 0.0)
    values[column] = value
    command = JointSample(round(cell.now_s * NS), values[:6], values[6])
    assert cell.interlock.on_command(command, None, cell.now_s) is None
    cell.run(0.2)
    assert cell.interlock.fault.code is RefusalCode.BAD_INPUT
    assert cell.travel(0.5, speed=0.3) < 1e-3
    assert np.isfinite(cell.sent).all()


def test_a_drive_that_begins_far_from_the_arm_or_unseen_is_refused():
    far, unseen = Cell(), Cell()
    far.command = POSE + 0.06
    unseen.reporting = False
    unseen.run(0.3)
    unseen.reporting = True
    for cell in (far, unseen):
        cell.drive(1)
        assert (cell.arm == POSE).all()
        assert cell.interlock.fault.code is RefusalCode.NOT_ENGAGED


@pytest.mark.parametrize("ending", ["lets go", "dies", "meets a rival"])
def test_with_the_slider_down_the_target_stays_near_and_the_arm_stops_where_it_is(ending):
    cell = Cell()
    cell.slider = 0.02
    cell.drive(2)
    assert (cell.command - cell.arm).min() > 0.5
    assert 0.045 < (cell.target - cell.arm).max() <= 0.05
    if ending == "dies":
        cell.reporting = cell.commanding = False
        cell.run(0.2)
    elif ending == "lets go":
        cell.mode = Mode.HOLD
    else:
        cell.faults = Faults(second_publisher=RIVAL)
    assert cell.travel(0.02) < 0.001
    cell.slider = 1.0
    assert cell.travel(2) < 0.001


@pytest.mark.parametrize(("noise", "speed"), [(0.02, 0), (0.02, 0.3), (0, 0.3)])
def test_a_repeated_reading_is_a_fault_in_time_and_nothing_jumps_afterwards(noise, speed):
    cell = Cell(noise)
    cell.drive(0.5, speed)
    cell.connected, target, count = False, cell.target, len(cell.passed_on)
    cell.run(0.21, speed)
    assert cell.interlock.fault.code is RefusalCode.FOLLOWER_FROZEN
    cell.run(10, speed=0.3)
    assert cell.interlock.fault.code is RefusalCode.FOLLOWER_FROZEN
    assert abs(cell.target - target).max() <= speed * 0.021
    assert len(cell.passed_on) - count <= 3
    cell.connected = True
    assert cell.travel(1, speed=0.3) < 0.002
    cell.mode = Mode.HOLD
    cell.run(0.01)
    assert cell.interlock.fault is None


def test_the_arm_is_not_sent_back_to_a_reading_that_was_held_up():
    cell = Cell()
    cell.drive(0.5)
    old, stamp_ns, now_s = cell.arm, round(cell.now_s * NS), cell.now_s + 0.4
    assert cell.interlock.check(cell.faults, now_s) is None
    cell.relay.read(states(old + 1e-4), stamp_ns + 2_000_000, now_s)
    assert cell.interlock.check(cell.faults, now_s) is None
    cell.relay.read(states(old + 0.04), stamp_ns + 520_000_000, now_s + 0.12)
    assert (cell.interlock.check(cell.faults, now_s + 0.12) == old + 0.04).all()


def test_readings_that_were_frozen_from_the_start_are_a_fault_once_the_arm_is_driven():
    cell = Cell(noise=0)
    cell.connected = False
    cell.mode, faults = Mode.ENGAGED, set()
    for _ in range(80):
        cell.run(TICK_S, speed=0.3)
        faults.add(cell.interlock.fault and cell.interlock.fault.code)
    assert "follower_frozen" in faults
    assert (cell.target == POSE).all()


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_real_arm_or_a_simulator_at_rest_is_not_frozen(noise):
    cell = Cell(noise)
    for speed in (0, 0.3, 0, -0.3, 0):
        cell.drive(2, speed)
        assert cell.interlock.fault is None
    assert len(cell.passed_on) == pytest.approx(10.5 * 125, abs=2)


def test_mock_hardware_and_a_reading_that_repeats_now_and_then_are_not_frozen():
    mock, real, random = Relay(BARE, NAMES), Relay(BARE, NAMES), np.random.default_rng(0)
    for n in range(1000):
        stamp_ns, now_s = NS + n * 2_000_000, n * 0.002
        if n % 10 < 8:
            currents = random.normal(2, 0.02, 6)
        mock.read(states(POSE, effort=[math.nan] * 6), stamp_ns, now_s)
        real.read(states(POSE, effort=currents), stamp_ns, now_s)
        assert mock.knows_the_pose(now_s)
        assert real.knows_the_pose(now_s)


def test_an_arm_that_was_moved_by_hand_does_not_go_back():
    cell = Cell()
    cell.faults, cell.slider = (
        Faults(driver=Refusal(RefusalCode.PROGRAM_NOT_RUNNING, "as a test")),
        0.0,
    )
    cell.reporting = cell.commanding = False
    cell.arm = POSE + 0.5
    cell.run(0.1)
    cell.faults, cell.slider = Faults(), 1.0
    assert cell.travel(1) == 0

    # Where the driver does not say that it is stopped, the resting controller follows the arm.
    cell.reporting = cell.commanding = True
    cell.slider = 0.0
    cell.arm = cell.command = POSE + 0.2
    cell.run(0.1)
    assert (cell.target == POSE + 0.2).all()


def test_a_gripper_of_either_polarity_is_left_alone_until_someone_drives():
    width = GripperLink(type="float32", name="/width", open=1, closed=0)
    assert (width.to_driver(0.25), width.from_driver(0.75)) == (0.75, 0.25)
    pacer = GripPacer(20)
    assert not pacer.due(0.0, Mode.HOMING, 0)
    asked = ((0.5, 1), (0.9, 1.01), (0.505, 2), (0.995, 3), (1.0, 4), (1.0, 5))
    due = [pacer.due(grip, Mode.ENGAGED, now_s) for grip, now_s in asked]
    assert due == [True, False, False, True, True, False]


def test_each_state_of_the_driver_names_its_fix():
    state = DriverState(UR, asks_the_manager=True)
    inactive = {UR.controller: "inactive", "scaled_joint_trajectory_controller": "active"}
    for change, fix in (
        ({"safety_mode": 3}, "protective_stop: clear its cause"),
        ({"safety_mode": 2}, "If it is playing, see why nothing is on"),
        ({"program_running": False}, "press Play"),
        ({"program_running": True}, "initial_joint_controller:=forward_position_controller"),
        ({"listeners": 1}, "/controller_manager does not answer"),
        ({"controllers": inactive}, "--deactivate scaled_joint_trajectory_controller`"),
        ({"controllers": {UR.controller: "active"}, "speed_scaling": 0.0}, "scaled to zero"),
    ):
        vars(state).update(change)
        assert fix in str(state.fault())
    state.speed_scaling = 100.0
    assert state.fault() is None


numbers = st.floats(-7, 7) | st.floats()
phases = st.fixed_dictionaries(
    {
        "ticks": st.sampled_from([3, 20, 140]),
        "request": st.sampled_from([Request.POLICY] * 3 + list(Request)),
        "action": st.none()
        | st.lists(numbers, min_size=5, max_size=7)
        | st.lists(st.floats(-7, 7), min_size=6, max_size=6),
        "order": st.permutations(range(6)),
        "trouble": st.sampled_from([None] * 4 + ["states", "commands", "joint", "blocked", "stop"]),
    }
)


@settings(max_examples=40)
@given(st.lists(phases, min_size=2, max_size=6), st.sampled_from(["eef_delta", "joint_delta"]))
def test_no_action_order_or_dropout_makes_a_command_exceed_the_step_limit(bench_type, phases, mode):
    """A command may only ever jump to where the arm is, which does not move it."""
    config = bench_type(mode=mode).config
    controller, relay = Controller(bench_type.kinematics.chain, config), Relay(BARE, NAMES)
    interlock = Interlock(BARE, relay)
    arm = sent = commanded = measured = bench_type.home
    now_s, heard_s = 1.0, -math.inf
    for phase in [phases[0] | {"trouble": None, "request": Request.NONE, "ticks": 60}, *phases]:
        trouble, asked = phase["trouble"], phase["action"]
        for tick in range(phase["ticks"]):
            now_s += config.period_s
            stamp_ns, order = round(now_s * NS), phase["order"][trouble == "joint" :]
            sample = (
                None if trouble == "states" else relay.read(states(arm, order), stamp_ns, now_s)
            )
            heard_s, measured = (now_s, sample.position) if sample else (heard_s, measured)
            stop = Refusal(RefusalCode.PROTECTIVE_STOP, "as a test") if trouble == "stop" else ""
            steps = [interlock.check(Faults(driver=stop), now_s)]
            inputs = TickInputs(
                stamp_ns,
                1.0,
                leader=JointSample(stamp_ns, bench_type.home + (tick > 9), 0.0),
                follower=sample,
                follower_age_s=now_s - heard_s,
                request=Request.NONE if tick else phase["request"],
                action=asked and JointSample(stamp_ns, np.array(asked), asked[0]),
                follower_fault=interlock.fault,
                policy_fault=None,
            )
            outputs = controller.step(inputs)
            if command := outputs.command:
                nearest = min(abs(command.position - q).max() for q in (commanded, measured))
                assert nearest <= 0.0025 + 1e-12
                assert 0 <= command.gripper <= 1
                commanded = command.position
            if command and trouble != "commands":
                steps.append(interlock.on_command(command, "", now_s))
                interlock.on_report(outputs.report, now_s)
            for step in (step for step in steps if step is not None):
                assert abs(step - sent).max() <= 0.0025 + 1e-12 or (step == relay.measured).all()
                assert abs(step - relay.measured).max() <= 0.05 + 1e-12
                sent = step
            if trouble not in ("blocked", "stop"):
                arm = arm + (sent - arm).clip(-0.004, 0.004)
