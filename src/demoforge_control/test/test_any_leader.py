"""No leader input makes the controller exceed a limit."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from demoforge_core.streams.samples import JointSample, Mode, Request

ROUNDING = 1 + 1e-5
# Within a few centimetres or tenths of a radian of a limit, so that short runs meet them.
HOME = (-3.302, -1.563, 1.607, -1.523, -1.615, -3.118)
STARTS = [
    HOME,
    (6.22, -1.563, 1.607, -1.523, -1.615, -6.22),
    (-3.302, -1.0, 0.55, -1.523, -1.615, -3.118),
    (-3.302, -1.563, 1.607, -1.523, -0.25, -3.118),
]


def angles(most):
    return st.tuples(*[st.floats(-most, most)] * 6).map(np.array)


tunings = st.fixed_dictionaries(
    {
        "pos_scale": st.floats(0.05, 2),
        "align_rpy": st.tuples(*[st.floats(-math.pi, math.pi)] * 3),
        "v_max": st.sampled_from([0.16, 0.02, 2]),
        "w_max": st.sampled_from([1, 0.1, 10]),
        "max_step_rad": st.sampled_from([0.0025, 0.012]),
        "max_excursion_m": st.sampled_from([0.5, 0.04]),
        "filter_min_cutoff_hz": st.sampled_from([1, 100]),
        "gripper_mode": st.sampled_from(["continuous", "latched"]),
    }
)
moves = st.tuples(angles(0.3) | angles(7), st.floats(-1, 2), st.integers(20, 120))
samples = st.builds(
    JointSample,
    st.integers(0, 2**62),
    angles(1e5) | st.lists(st.floats(), min_size=5, max_size=7).map(np.array),
    st.floats(),
)


def engaged_among_shapes(bench_type, start, tuning):
    """The bench, and a function that gives each point's distance from the nearest shape."""
    x, y, z = bench_type.kinematics.forward(np.array(start))[:3, 3]
    column, box, half_size = (x - 0.04, y), (x + 0.03, y, z), (0.02, 0.02, 0.04)
    keep_out = [
        {"shape": "below", "height": z - 0.02},
        {"shape": "column", "centre": column, "radius": 0.03},
        {"shape": "box", "centre": box, "half_size": half_size},
    ]

    def clearance(points):
        from_column = np.linalg.norm(points[:, :2] - column, axis=1) - 0.03
        from_box = (abs(points - box) - half_size).max(axis=1)
        return min(points[:, 2].min() - (z - 0.02), from_column.min(), from_box.min())

    return bench_type.engaged(start, start, keep_out=keep_out, **tuning), clearance


def assert_within_limits(bench, clearance):
    config, commands, points = bench.config, bench.commands(), bench.tools()[:, :3, 3]
    reports = [output.report for output in bench.outputs]
    steps = abs(np.diff(commands, axis=0)).max(axis=1)
    times = np.arange(1, len(commands)) * config.period_s
    assert (
        steps <= config.max_step_rad * np.minimum(0.15 + 0.85 * times / 0.7, 1) * ROUNDING
    ).all()
    assert not steps[[report.mode != Mode.ENGAGED for report in reports[1:]]].any()

    sigmas = np.array([report.sigma_min for report in reports])
    slowed = np.clip((sigmas[:-1] - 0.03) / (0.10 - 0.03), 0.05, 1)
    gammas = np.where(np.diff(sigmas) > 0, 1, slowed) * ROUNDING
    linear, angular = bench.speeds()
    assert (linear <= config.v_max * gammas).all()
    assert (angular <= config.w_max * gammas).all()

    low, high = np.transpose(bench.kinematics.chain.limits)
    assert ((low + 0.05 <= commands) & (commands <= high - 0.05)).all()
    assert (np.sign(np.sin(commands[:, [2, 4]])) == np.sign(np.sin(commands[0, [2, 4]]))).all()
    assert clearance(points) >= 0
    assert all(0 <= output.command.gripper <= 1 for output in bench.outputs)
    for point, report in zip(points, reports, strict=True):
        if report.mode == Mode.HOLD:
            anchor = point
        elif report.mode.engaged:
            assert math.dist(point, anchor) <= config.max_excursion_m


@settings(max_examples=60)
@given(st.sampled_from(STARTS), tunings, st.lists(moves, min_size=2, max_size=5))
def test_no_motion_of_the_leader_exceeds_a_limit(bench_type, start, tuning, script):
    bench, clearance = engaged_among_shapes(bench_type, start, tuning)
    for offset, bench.trigger, ticks in script:
        bench.leader = offset + start
        bench.run(ticks * bench.config.period_s)
    assert_within_limits(bench, clearance)


@settings(max_examples=40)
@given(
    st.sampled_from(STARTS),
    tunings,
    st.lists(st.tuples(samples, st.integers(0, 60), st.booleans()), min_size=1, max_size=6),
)
def test_no_sample_however_wild_or_ill_timed_exceeds_a_limit(bench_type, start, tuning, script):
    bench, clearance = engaged_among_shapes(bench_type, start, tuning)
    for sample, ticks, then_silent in script:
        bench.tick(leader=sample)
        bench.leader = None if then_silent else np.array(start)
        bench.run(ticks * bench.config.period_s)
        bench.ask(Request.ENGAGE)
    assert_within_limits(bench, clearance)
