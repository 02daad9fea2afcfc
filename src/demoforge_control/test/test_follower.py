"""The bridge to a driver, alone and behind the controller."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from demoforge_control.controller import Controller
from demoforge_control.follower.config import GripperLink, load_follower
from demoforge_control.follower.driver_state import DriverState
from demoforge_control.follower.grip import GripPacer
from demoforge_control.follower.relay import Relay
from demoforge_control.tick import Inputs
from demoforge_core.robot import load_robot
from demoforge_core.samples import NS, JointSample, Mode, Request

UR = load_follower("ur")
NAMES = load_robot("ur7e").arms["arm"].joints
POSE = np.arange(6) / 10


def states(position, order=range(6)):
    names, values = zip(*((NAMES[i], position[i]) for i in order), strict=True)
    return SimpleNamespace(name=names, position=values, velocity=(), effort=())


def test_joints_match_by_name_and_500_hz_becomes_125():
    relay = Relay(UR, NAMES)
    read = [relay.read(states(POSE, (2, 1, 0, 5, 3, 4)), NS + n * 2_000_000, 0) for n in range(40)]
    assert [n for n, sample in enumerate(read) if sample] == list(range(0, 40, 4))
    assert (read[0].position == POSE).all()


def test_a_missing_joint_a_frozen_stamp_and_a_missing_gripper_are_named():
    relay = Relay(UR, NAMES)
    relay.read(states(POSE, (0, 1, 3, 4, 5)), 1, 0)
    assert relay.fault(0).startswith("missing_joint: /joint_states lacks elbow_joint.")
    relay.read(states(POSE), 2, 0)
    assert "robotiq_85_left_knuckle_joint" in relay.fault(0)
    relay.read(SimpleNamespace(name=[UR.gripper.joint], position=[0.7929 / 2]), 3, 0)
    assert (relay.fault(0), relay.gripper) == ("", 0.5)
    relay.read(states(POSE), 2, 1)
    assert relay.fault(1).startswith("follower_stale")
    assert relay.step(JointSample(1, POSE, 0.0), 1) is None


def test_the_first_command_is_the_measured_pose_whatever_is_asked():
    relay = Relay(UR, NAMES)
    relay.read(states(POSE), 1, 0)
    first, second = (relay.step(JointSample(1, POSE + 1, 0.0), 0) for _ in range(2))
    assert (first == POSE).all()
    assert second == pytest.approx(POSE + 0.0025)


def test_a_gripper_of_either_polarity_is_left_alone_until_someone_drives():
    width = GripperLink(type="float32", name="/width", open=1, closed=0)
    assert (width.to_driver(0.25), width.from_driver(0.75)) == (0.75, 0.25)
    pacer = GripPacer(20)
    assert not pacer.due(0.0, 0)
    pacer.mode = Mode.ENGAGED
    asked = ((0.5, 1), (0.9, 1.01), (0.505, 2), (0.995, 3), (1.0, 4), (1.0, 5))
    assert [pacer.due(*each) for each in asked] == [True, False, False, True, True, False]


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
        assert fix in state.fault()
    state.speed_scaling = 100.0
    assert state.fault() == ""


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
    controller, relay = Controller(bench_type.kinematics.chain, config), Relay(UR, NAMES)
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
            inputs = Inputs(
                stamp_ns,
                1.0,
                leader=JointSample(stamp_ns, bench_type.home + (tick > 9), 0.0),
                follower=sample,
                follower_age_s=now_s - heard_s,
                request=Request.NONE if tick else phase["request"],
                action=asked and JointSample(stamp_ns, np.array(asked), asked[0]),
                follower_fault="protective_stop: as a test" * (trouble == "stop"),
                policy_fault="",
            )
            if not (command := controller.step(inputs).command):
                continue
            assert (
                min(abs(command.position - q).max() for q in (commanded, measured))
                <= 0.0025 + 1e-12
            )
            assert 0 <= command.gripper <= 1
            commanded = command.position
            if trouble != "commands" and (step := relay.step(command, now_s)) is not None:
                assert abs(step - sent).max() <= 0.0025 + 1e-12 or (step == relay._measured).all()
                sent = step
            if trouble not in ("blocked", "stop"):
                arm = arm + (sent - arm).clip(-0.004, 0.004)
