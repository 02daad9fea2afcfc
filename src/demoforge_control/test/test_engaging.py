"""The gates, the anchor and the clutch."""

import math

import numpy as np
import pytest

from demoforge_core.geometry.poses import rotation_matrix
from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import Mode, Request


def refusal_after_rest(bench):
    bench.run(0.4)
    refusal = bench.ask(Request.ENGAGE)
    assert bench.report.mode.engaged == (not refusal)
    return refusal


def test_until_engaged_it_holds_the_measured_pose_whatever_the_leader_does(bench_type):
    bench = bench_type()
    bench.fingers = 0.4
    bench.run(0.1)
    bench.leader, bench.trigger = bench.home + 0.5, 1.0
    bench.run(0.5)
    assert bench.report.mode == Mode.HOLD
    assert (bench.commands() == bench.home).all()
    assert bench.command.gripper == 0.4


def test_no_leader_is_leader_stale(bench_type):
    assert refusal_after_rest(bench_type(leader=None)) == "leader_stale"


def test_no_follower_is_no_command_baseline_and_nothing_is_commanded(bench_type):
    bench = bench_type(arm=None)
    assert refusal_after_rest(bench) == "no_command_baseline"
    assert not bench.commands().size


@pytest.mark.parametrize(("speed", "refusal"), [(0.02, ""), (0.12, "leader_moving")])
def test_a_leader_may_drift_but_not_move(bench_type, speed, refusal):
    bench = bench_type()
    for _ in range(100):
        bench.leader = bench.leader + np.eye(6)[5] * speed * bench.config.period_s
        bench.tick()
    assert bench.ask(Request.ENGAGE) == refusal


def test_a_leader_seen_too_briefly_counts_as_moving(bench_type):
    bench = bench_type()
    bench.run(0.1)
    assert bench.ask(Request.ENGAGE) == "leader_moving"


def test_chains_disagree_moves_the_command_to_the_arm_so_the_next_try_passes(bench_type):
    bench = bench_type()
    bench.run(0.1)
    bench.arm = bench.home + 0.025
    assert refusal_after_rest(bench) == "chains_disagree"
    assert np.array_equal(bench.command.position, bench.arm)
    assert bench.ask(Request.ENGAGE) == ""


def test_a_late_tick_is_filter_not_running(bench_type):
    bench = bench_type()
    bench.run(0.4)
    assert bench.controller.refusal(Request.ENGAGE, tick_age_s=0.04) is None
    assert bench.controller.refusal(Request.ENGAGE, 0.06).code is RefusalCode.FILTER_NOT_RUNNING


def test_a_leader_that_has_only_just_stopped_is_filter_not_settled(bench_type):
    bench = bench_type(filter_beta=0)
    bench.run(0.1)
    bench.leader = bench.home + 0.5
    assert refusal_after_rest(bench) == "filter_not_settled"
    assert refusal_after_rest(bench) == ""


@pytest.mark.parametrize(
    ("wrist_2", "refusal"), [(0.0, "kinematics_selftest"), (0.05, "singular_anchor")]
)
def test_an_arm_at_or_near_a_singularity_is_refused(bench_type, wrist_2, refusal):
    arm = bench_type.home.copy()
    arm[4] = wrist_2
    assert refusal_after_rest(bench_type(arm)) == refusal


def test_a_tool_inside_a_shape_is_keepout(bench_type):
    assert refusal_after_rest(bench_type(keep_out=[{"shape": "below", "height": 0.3}])) == "keepout"


def test_engage_and_reclutch_each_need_the_right_state_and_disengage_none(bench_type, bench):
    assert bench.ask(Request.ENGAGE) == "already_engaged"
    assert bench.ask(Request.DISENGAGE) == ""
    assert bench.ask(Request.RECLUTCH) == "not_engaged"
    assert bench_type(None, None).ask(Request.DISENGAGE) == ""


def test_no_leader_motion_gives_a_bit_identical_command(bench_type):
    elsewhere = bench_type.home + np.array([0.7, -0.3, 0.4, 1.0, 0.2, -2.0])
    bench = bench_type.engaged(leader=elsewhere, pos_scale=1.7, align_rpy=(0.1, 0.2, 0.3))
    bench.run(1)
    assert bench.ask(Request.RECLUTCH) == ""
    bench.run(1)
    assert bench.report.mode == Mode.ENGAGED
    assert (bench.commands() == bench.home).all()


def test_whole_turns_of_the_leader_are_no_motion(bench):
    bench.leader = bench.home + math.tau * np.array([1, -1, 0, 2, 0, -3])
    bench.run(0.5)
    assert abs(bench.commands() - bench.home).max() < 1e-12


@pytest.mark.parametrize(
    ("settings", "shift", "turn"),
    [
        ({}, (0.04, 0, 0.02), (0.2, 0, 0)),
        ({"pos_scale": 0.5}, (0.02, 0, 0.01), (0.2, 0, 0)),
        ({"align_rpy": (0, 0, math.pi / 2)}, (0, 0.04, 0.02), (0, 0.2, 0)),
    ],
    ids=["plain", "scaled", "aligned"],
)
def test_the_tool_repeats_the_leaders_motion_in_the_base_frame(bench_type, settings, shift, turn):
    bench = bench_type.engaged(leader=bench_type.home + 0.3, **settings)
    start = bench.tool
    bench.move_leader((0.04, 0, 0.02), (0.2, 0, 0))
    bench.settle()
    assert bench.tool[:3, 3] - start[:3, 3] == pytest.approx(shift, abs=1e-5)
    turned = rotation_matrix(np.array(turn)) @ start[:3, :3]
    assert bench.tool[:3, :3] == pytest.approx(turned, abs=1e-5)


def test_a_new_scale_waits_for_the_next_anchor(bench):
    start, bench.pos_scale = bench.tool[2, 3], 0.5
    for height in (0.02, 0.03):
        bench.move_leader((0, 0, 0.02))
        bench.settle()
        assert bench.tool[2, 3] - start == pytest.approx(height, abs=1e-5)
        assert bench.ask(Request.RECLUTCH) == ""
        assert bench.report.pos_scale == 0.5


def test_disengaging_stops_the_arm_at_once_and_engaging_again_does_not_jump(bench):
    bench.move_leader((0, 0.2, 0))
    bench.run(0.3)
    last = len(bench.outputs) - 1
    bench.ask(Request.DISENGAGE)
    bench.run(1.5)
    assert (bench.commands(last) == bench.command.position).all()
    assert bench.ask(Request.ENGAGE) == ""
    bench.run(0.5)
    assert abs(bench.commands(last) - bench.command.position).max() < 1e-4


def test_reclutch_drops_the_rest_of_a_move_even_while_the_arm_lags(bench_type):
    bench = bench_type.engaged(v_max=0.02)
    bench.blocked = True
    bench.move_leader((0, 0.2, 0))
    bench.run(0.1)
    assert bench.ask(Request.RECLUTCH) == "leader_moving"
    assert bench.report.mode == Mode.ENGAGED
    bench.run(1.5)
    assert abs(bench.command.position - bench.arm).max() > 0.02
    assert bench.ask(Request.RECLUTCH) == ""
    anchored = bench.tool
    bench.run(0.5)
    assert bench.tool == pytest.approx(anchored, abs=1e-4)


def test_the_deadman_must_be_held_and_holding_it_again_does_not_engage(bench_type):
    bench = bench_type(deadman=True)
    assert refusal_after_rest(bench) == "deadman_released"
    bench.deadman_held = True
    assert refusal_after_rest(bench) == ""
    bench.move_leader((0, 0.2, 0))
    bench.run(0.2)
    last, bench.deadman_held = len(bench.outputs) - 1, False
    bench.tick()
    bench.deadman_held = True
    bench.run(0.2)
    assert (bench.report.mode, bench.cause) == (Mode.HOLD, "deadman_released")
    assert (bench.commands(last) == bench.command.position).all()


@pytest.mark.parametrize(("resting_rad", "engages"), [(0.005, False), (0.06, True)])
def test_a_soft_arm_may_engage_from_where_it_has_sagged(bench_type, resting_rad, engages):
    bench = bench_type(max_resting_error_rad=resting_rad)
    bench.run(0.1)
    for _ in range(8):
        bench.arm = bench.arm + 0.005
        bench.run(0.02)
    assert ("chains_disagree" not in bench.ask(Request.ENGAGE)) == engages
