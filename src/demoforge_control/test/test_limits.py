"""Each limit, reached on purpose."""

import math

import numpy as np
import pytest

from demoforge_control.safety.guard import Guard
from demoforge_core.streams.samples import JointSample, Mode, Request

ROUNDING = 1 + 1e-6
COLUMN = {"shape": "column", "centre": (0.55, 0.045), "radius": 0.05}
BOX = {"shape": "box", "centre": (0.55, 0.045, 0.27), "half_size": (0.05, 0.1, 0.03)}


def steps(bench):
    return abs(np.diff(bench.commands(), axis=0)).max(axis=1)


def modes(bench):
    return {output.report.mode for output in bench.outputs}


def test_the_tool_reaches_its_top_speeds_and_no_more(bench_type):
    bench = bench_type.engaged(v_max=0.05, w_max=0.2)
    bench.move_leader((0, 0.05, 0))
    bench.run(1.2)
    bench.move_leader(turn=(0, 0, 0.3))
    bench.run(1)
    linear, angular = bench.speeds()
    assert (linear.max(), angular.max()) == pytest.approx((0.05, 0.2))


def test_the_line_search_keeps_a_step_limited_move_straight(bench_type):
    bench = bench_type.engaged(max_step_rad=0.0005, soft_start_s=0, filter_min_cutoff_hz=1e9)
    start = bench.tool
    bench.move_leader((0.05, 0, 0))
    bench.run(0.5)
    assert bench.report.ls_scale < 0.5
    assert 0.85 * 0.0005 < steps(bench)[-1] <= steps(bench).max() <= 0.0005
    bench.settle()
    assert bench.tool[0, 3] - start[0, 3] == pytest.approx(0.05)
    assert abs(bench.tools()[:, 1:3] - start[1:3]).max() < 1e-6


def test_after_a_seed_the_step_budget_climbs_from_15_percent(bench_type):
    bench = bench_type.engaged(v_max=5, w_max=20)
    bench.move_leader((0, 0.3, 0))
    bench.run(0.7)
    times = np.arange(1, len(bench.outputs)) * bench.config.period_s
    shares = steps(bench) / (0.0025 * np.minimum(0.15 + 0.85 * times / 0.7, 1))
    assert shares.max() <= 1
    assert shares[times > 0.25].min() > 0.85


def test_engaging_again_does_not_restart_the_soft_start(bench_type):
    bench = bench_type.engaged(v_max=5, w_max=20)
    bench.run(0.6)
    bench.ask(Request.DISENGAGE)
    bench.ask(Request.ENGAGE)
    bench.move_leader((0, 0.3, 0))
    bench.run(0.05)
    assert steps(bench)[-1] > 0.85 * 0.0025


def test_the_guard_clamps_a_step_that_no_line_search_made(bench):
    guard = Guard.seed(JointSample(1, np.zeros(3), 0.0))
    guard.move(np.array([1.0, -1.0, 1e-5]), bench.config)
    assert guard.command == pytest.approx([0.15 * 0.0025, -0.15 * 0.0025, 1e-5])


def test_a_joint_stops_at_its_margin_and_two_seconds_there_disengage(bench_type):
    start = np.array([*bench_type.home[:5], -6.2])
    bench = bench_type.engaged(start, start)
    bench.leader = start - np.eye(6)[5] * 0.3
    bench.until(lambda: bench.report.mode == Mode.HOLD)
    assert str(bench.controller.note) == "joint_limit: wrist_3_joint is at its limit"
    assert bench.commands()[:, 5].min() == pytest.approx(-math.tau + 0.05 + 0.00125, abs=0.00125)
    assert (bench.commands(-501) == bench.command.position).all()
    assert sum(output.report.mode == Mode.REJECTED for output in bench.outputs) == 499


def test_a_joint_that_starts_beyond_its_margin_may_only_come_back(bench_type):
    start = np.array([*bench_type.home[:5], -6.27])
    bench = bench_type.engaged(start, start)
    bench.leader = start - np.eye(6)[5] * 0.1
    bench.run(0.3)
    assert (bench.commands() == start).all()
    bench.leader = start + np.eye(6)[5] * 0.1
    bench.settle()
    assert (bench.report.mode, bench.cause) == (Mode.ENGAGED, "")
    assert bench.command.position == pytest.approx(bench.leader, abs=1e-5)


def test_the_tool_stays_near_its_anchor_until_a_reclutch(bench_type):
    bench = bench_type.engaged(max_excursion_m=0.03)
    start = bench.tool[1, 3]
    for reach in (0.03, 0.06):
        bench.move_leader((0, 0.05, 0))
        bench.run(1.2)
        assert (bench.report.mode, bench.cause) == (Mode.REJECTED, "excursion")
        assert reach - 0.002 < bench.tool[1, 3] - start <= reach
        assert bench.ask(Request.RECLUTCH) == ""


@pytest.mark.parametrize(
    ("shape", "shift", "end", "clearance"),
    [
        (
            {"shape": "below", "height": 0.27},
            (0.05, 0, -0.06),
            (0.5327, 0.0447, 0.27),
            lambda points: points[:, 2] - 0.27,
        ),
        (
            COLUMN,
            (0.14, 0.02, 0),
            (0.6227, 0.0647, 0.2889),
            lambda points: np.linalg.norm(points[:, :2] - COLUMN["centre"], axis=1) - 0.05,
        ),
        (
            BOX,
            (0.05, 0, 0),
            (0.5327, 0.0447, 0.3),
            lambda points: (abs(points - BOX["centre"]) - BOX["half_size"]).max(axis=1),
        ),
    ],
    ids=["along a floor", "round a column", "over a box"],
)
def test_the_tool_slides_on_a_keep_out_shape(bench_type, shape, shift, end, clearance):
    bench = bench_type.engaged(keep_out=[shape])
    bench.move_leader(shift)
    bench.settle()
    assert Mode.REJECTED not in modes(bench)
    assert bench.tool[:3, 3] == pytest.approx(end, abs=1e-4)
    assert 0 <= clearance(bench.tools()[:, :3, 3]).min() < 1e-5
    assert bench.speeds()[0].max() <= 0.16 * ROUNDING


def test_where_one_shape_pushes_the_tool_into_another_the_step_is_rejected(bench_type):
    sunk = {"shape": "box", "centre": (0.55, 0.045, 0.33), "half_size": (0.05, 0.1, 0.04301)}
    bench = bench_type.engaged(keep_out=[{"shape": "below", "height": 0.287}, sunk])
    bench.move_leader((0.05, 0, 0))
    bench.until(lambda: bench.cause == "keepout")
    points = bench.tools()[:, :3, 3]
    assert points[:, 0].max() <= 0.5
    assert points[:, 2].min() >= 0.287


def test_reaching_too_far_slows_the_arm_which_then_backs_out_at_full_speed(bench_type):
    bench = bench_type.engaged(pos_scale=2, max_step_rad=0.05)
    bench.move_leader((0.24, 0, 0.05))
    bench.until(lambda: bench.report.mode == Mode.REJECTED)
    assert bench.cause == "no_ik"
    reports = [output.report for output in bench.outputs]
    sigmas = np.array([report.sigma_min for report in reports[:-1]])
    gammas = np.clip((sigmas - 0.03) / (0.10 - 0.03), 0.05, 1)
    assert [report.gamma for report in reports[1:]] == pytest.approx(gammas)
    assert gammas[-1] == 0.05
    # With no solution for the whole step, it took the part that had one.
    assert reports[-2].ls_scale in (1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 0.02)
    assert (bench.speeds()[0] <= 0.16 * gammas * ROUNDING).all()

    bench.leader = bench.home
    bench.until(lambda: bench.report.sigma_min > 0.05)
    assert bench.report.gamma == 1
    assert bench.speeds(-2)[0] == pytest.approx(0.16)
    bench.settle()
    assert bench.command.position == pytest.approx(bench.home, abs=1e-5)


@pytest.mark.parametrize("joint", [2, 4], ids=["elbow", "wrist_2"])
def test_the_arm_keeps_its_branch_when_the_leader_changes_its_own(bench_type, joint):
    start = bench_type.home.copy()
    start[joint] = 0.7
    bench = bench_type.engaged(start, start, max_step_rad=0.02, v_max=1, w_max=5)
    for angle in np.linspace(0.7, -0.4, 750):
        bench.leader = np.where(np.arange(6) == joint, angle, start)
        bench.tick()
    bench.run(2)
    assert 0 < bench.commands()[:, joint].min() < 0.15
    assert len({bench.kinematics.posture(joints).branch for joints in bench.commands()}) == 1
