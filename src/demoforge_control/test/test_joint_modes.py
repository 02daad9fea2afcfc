"""Joint and joint-delta modes, and a noisy leader in every mode."""

import math
import re

import numpy as np
import pytest

from demoforge_control.controller.replay import replay_commands
from demoforge_core.streams.samples import Mode, Request

ELBOW = np.eye(6)[2]
WRIST = np.eye(6)[5]


def joint_speeds(bench, start=0):
    return abs(np.diff(bench.commands(start), axis=0)).max(axis=1) * bench.config.rate_hz


@pytest.mark.parametrize(
    ("off", "way"),
    [(1.2, "-1.20 rad.*69 degrees in its negative"), (-1.2, r"\+1.20 rad.*positive")],
)
def test_a_far_leader_is_told_which_joint_to_move_which_way(bench_type, off, way):
    bench = bench_type(leader=bench_type.home + off * ELBOW + math.tau * WRIST, mode="joint")
    bench.run(0.4)
    refusal = str(bench.controller.refusal(Request.ENGAGE))
    assert re.search(f"^leader_far: turn the leader's joint 3 \\(elbow_joint\\) by {way}", refusal)
    assert "wrist" not in refusal
    assert bench.ask(Request.ENGAGE) == "leader_far"
    assert (bench.commands() == bench.home).all()


def test_joint_mode_approaches_slowly_and_then_mirrors_at_full_speed(bench_type):
    bench = bench_type.engaged(
        leader=bench_type.home + 0.4 * WRIST - math.tau * ELBOW, mode="joint"
    )
    snapshot = bench.controller.snapshot()
    assert bench.report.mode == Mode.ENGAGING
    bench.until(lambda: bench.report.mode == Mode.ENGAGED)
    assert joint_speeds(bench).max() == pytest.approx(0.2)
    bench.leader = bench.leader - 0.9 * WRIST
    bench.settle()
    assert joint_speeds(bench).max() == pytest.approx(0.625)
    assert bench.command.position == pytest.approx(bench.home - 0.5 * WRIST, abs=1e-5)

    samples = (
        {s.stamp_ns: s for i in bench.inputs if (s := getattr(i, key))}
        for key in ("leader", "follower")
    )
    *_, last = replay_commands(snapshot, [out.report for out in bench.outputs], *samples)
    assert last.position.tobytes() == bench.command.position.tobytes()


def test_a_leader_that_runs_away_from_the_approach_is_let_go(bench_type):
    bench = bench_type.engaged(leader=bench_type.home + 0.4 * WRIST, mode="joint")
    bench.leader = bench.leader + WRIST
    bench.run(1)
    assert (bench.report.mode, bench.cause) == (Mode.HOLD, "leader_far")
    assert abs(bench.command.position - bench.home).max() < 0.05


def test_joint_delta_repeats_each_joints_scaled_motion_from_anywhere(bench_type):
    bench = bench_type.engaged(leader=bench_type.home + 1.2, mode="joint_delta", pos_scale=0.5)
    bench.run(0.2)
    assert (bench.commands() == bench.home).all()
    bench.leader = bench.leader + 0.4 * WRIST - 0.3 * ELBOW
    bench.settle()
    assert bench.command.position == pytest.approx(
        bench.home + 0.2 * WRIST - 0.15 * ELBOW, abs=1e-5
    )
    assert bench.speeds()[0].max() <= 0.16 * 1.001


def test_joint_modes_stop_at_a_keep_out_shape(bench_type):
    bench = bench_type.engaged(mode="joint_delta", keep_out=[{"shape": "below", "height": 0.25}])
    bench.leader = bench.leader + 0.5 * ELBOW
    bench.until(lambda: bench.report.mode == Mode.REJECTED)
    assert bench.cause == "keepout"
    assert bench.tools()[:, 2, 3].min() >= 0.25


@pytest.mark.parametrize("mode", ["eef_delta", "joint", "joint_delta"])
def test_noise_at_rest_lets_it_engage_and_leaves_the_arm_calm(bench_type, mode):
    bench = bench_type(mode=mode)
    bench.noise_rad, bench.trigger = 0.018, 0.5
    bench.run(1.5)
    for _ in range(30):
        bench.run(0.04)
        assert bench.controller.refusal(Request.ENGAGE) is None
    bench.ask(Request.ENGAGE)
    bench.run(0.5)
    start = len(bench.outputs)
    bench.run(6)
    assert bench.report.mode == Mode.ENGAGED
    assert np.ptp(bench.commands(start), axis=0).max() < 0.004
    assert len({out.command.gripper for out in bench.outputs[start:]}) == 1
    bench.leader = bench.leader + 0.2 * WRIST
    bench.run(2)
    assert bench.command.position == pytest.approx(bench.home + 0.2 * WRIST, abs=0.03)


def test_noise_does_not_hide_a_leader_that_is_moving(bench_type):
    bench = bench_type()
    bench.noise_rad = 0.018
    for _ in range(500):
        bench.leader = bench.leader + 0.4 * WRIST * bench.config.period_s
        bench.tick()
    assert bench.ask(Request.ENGAGE) == "leader_moving"
