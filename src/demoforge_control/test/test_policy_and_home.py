"""A policy, taking over from it, going home, and an arm that says it cannot be driven."""

import math

import numpy as np
import pytest

from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import Mode, Request

WRIST = np.eye(6)[5]


@pytest.fixture
def piloted(bench_type):
    bench = bench_type(leader=bench_type.home - 0.7, deadman=True)
    bench.deadman_held, bench.action = True, (bench.home + 0.2, 1.0)
    bench.run(0.4)
    assert bench.ask(Request.POLICY) == ""
    bench.run(0.5)
    return bench


def is_holding(bench, cause):
    bench.run(0.6)
    start = len(bench.outputs)
    bench.run(0.2)
    return bench.cause == cause and not np.ptp(bench.commands(start), axis=0).any()


def test_a_policy_has_a_persons_limits_and_needs_no_leader(piloted):
    piloted.leader = None
    piloted.run(2)
    assert (piloted.report.mode, piloted.command.gripper) == (Mode.POLICY, 1)
    assert piloted.command.position == pytest.approx(piloted.home + 0.2)
    assert piloted.speeds()[0].max() == pytest.approx(0.16, rel=1e-3)


def test_actions_are_spread_evenly_over_their_period(bench_type):
    bench = bench_type()
    bench.run(0.1)
    bench.ask(Request.POLICY)
    for tick in range(400):
        bench.action = bench.home + WRIST * tick * 0.0002, 0.0
        bench.tick()
    assert np.diff(bench.commands(-50)[:, 5]) == pytest.approx(0.0002, rel=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"action": None}, "policy_stale"),
        ({"action": ([math.nan] * 6, 0.0)}, "bad_input"),
        ({"policy_fault": Refusal(RefusalCode.CAMERA_STALE, "cam1")}, "camera_stale"),
        ({"follower_fault": Refusal(RefusalCode.PROTECTIVE_STOP, "unlock it")}, "protective_stop"),
        ({"deadman_held": False}, "deadman_released"),
    ],
)
def test_a_fault_holds_the_arm_and_is_named(piloted, change, cause):
    vars(piloted).update(change)
    assert is_holding(piloted, cause)
    assert piloted.report.mode != Mode.POLICY


def test_taking_over_moves_neither_the_arm_nor_the_grip_until_the_operator_does(piloted):
    start = len(piloted.outputs) - 1
    assert piloted.ask(Request.ENGAGE) == ""
    piloted.run(0.5)
    assert abs(np.diff(piloted.commands(start), axis=0)).max() < 1e-9
    for trigger, grip in ((0.0, 1), (0.5, 1), (1.0, 1), (0.2, 0.2)):
        piloted.trigger = trigger
        piloted.run(0.1)
        assert (piloted.report.mode, piloted.command.gripper) == (Mode.ENGAGED, pytest.approx(grip))

    start = len(piloted.outputs) - 1
    assert piloted.ask(Request.POLICY) == ""
    piloted.run(0.05)
    assert 0 < abs(np.diff(piloted.commands(start), axis=0)).max() < 0.25 * 0.0025


def test_going_home_is_slow_ends_there_and_can_be_stopped(bench_type):
    bench = bench_type(bench_type.home + 0.3, None)
    bench.fingers = 0.6
    bench.run(0.1)
    assert bench.ask(Request.HOME) == ""
    bench.run(0.5)
    bench.ask(Request.DISENGAGE)
    assert is_holding(bench, "")
    assert bench.ask(Request.HOME) == ""
    bench.until(lambda: bench.report.mode != Mode.HOMING)
    assert (bench.command.position == bench.home).all()
    assert abs(np.diff(bench.commands(), axis=0)).max() * 250 <= 0.2 + 1e-9
    assert bench.command.gripper == 0.6


def test_going_home_stops_short_of_a_keep_out_shape(bench_type):
    raised = bench_type.home - 0.3 * np.eye(6)[1]
    bench = bench_type(raised, keep_out=[{"shape": "below", "height": 0.38}])
    bench.run(0.1)
    bench.ask(Request.HOME)
    bench.until(lambda: bench.report.mode != Mode.HOMING)
    assert is_holding(bench, "keepout")
    assert bench.tools()[:, 2, 3].min() >= 0.38


@pytest.mark.parametrize(
    "why", [{"follower_fault": Refusal(RefusalCode.PROGRAM_NOT_RUNNING, "press Play")}, {}]
)
def test_the_command_stays_with_an_arm_that_is_moved_by_other_means(bench_type, why):
    bench = bench_type(max_resting_error_rad=0.005)
    vars(bench).update(why)
    bench.run(0.6)
    for _ in range(200):
        bench.arm = bench.arm + 0.0005
        bench.tick()
    assert abs(bench.command.position - bench.arm).max() < 0.007
    for request in (Request.ENGAGE, Request.HOME, Request.POLICY):
        assert bench.controller.refusal(request) == why.get("follower_fault")


def test_the_command_does_not_follow_an_arm_that_sags(bench_type):
    bench = bench_type(max_resting_error_rad=0.005)
    for _ in range(1000):
        bench.tick()
        bench.arm = bench.command.position - 0.007
    assert np.array_equal(bench.command.position, bench.home)


def test_a_simulation_that_catches_up_at_a_leap_was_not_reset(bench):
    bench.blocked = True
    bench.move_leader((0, 0.1, 0))
    bench.run(0.5)
    bench.blocked = False
    bench.run(0.1)
    assert bench.report.mode == Mode.ENGAGED
