"""Peers that go silent or send nonsense, and settings that cannot work."""

import math

import numpy as np
import pytest

from demoforge_control.controller.config import ControllerConfig, load_controller_config
from demoforge_control.controller.inbox import Inbox
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.streams.samples import JointSample, Mode, Request

NONSENSE = [
    ([0.0] * 5, 0.0, "5 angles for 6 joints"),
    ([], 0.0, "0 angles for 6 joints"),
    ([0, 0, math.nan, 0, 0, 0], 0.0, "nan for elbow_joint"),
    ([0, 0, 0, 0, 0, -math.inf], 0.0, "-inf for wrist_3_joint"),
    ([1e300, 0, 0, 0, 0, 0], 0.0, "1e+300 for shoulder_pan_joint"),
    ([0.0] * 6, math.nan, "nan for the gripper"),
]


@pytest.fixture
def moving(bench):
    """On a move that takes about two seconds."""
    bench.move_leader((0, 0.3, 0))
    bench.run(0.2)
    return bench


def test_a_silent_leader_disengages_and_its_return_does_not_engage(moving):
    moving.leader = None
    moving.until(lambda: not moving.report.mode.engaged)
    assert moving.report.leader_age_s == pytest.approx(0.5, abs=0.005)
    assert (moving.report.mode, moving.cause) == (Mode.DISENGAGED, "leader_stale")
    last, moving.leader = len(moving.outputs) - 2, moving.home + 1
    moving.run(0.5)
    assert moving.report.mode == Mode.HOLD
    assert moving.ask(Request.ENGAGE) == ""
    moving.run(0.2)
    assert (moving.commands(last) == moving.command.position).all()


def test_a_silent_follower_gets_no_commands_and_is_seeded_where_it_returns(moving):
    moving.arm = None
    moving.until(lambda: not moving.report.mode.engaged)
    assert (moving.command, moving.cause) == (None, "follower_stale")
    moving.arm = moving.home + 0.2
    moving.run(0.1)
    assert moving.report.mode == Mode.HOLD
    assert np.array_equal(moving.command.position, moving.arm)


def test_an_arm_that_is_reset_is_held_where_it_was_put(moving):
    moving.arm, moving.blocked = moving.home - 0.2, True
    moving.run(0.1)
    assert (moving.report.mode, moving.cause) == (Mode.HOLD, "follower_moved")
    assert np.array_equal(moving.command.position, moving.arm)


def test_a_blocked_arm_is_let_go_but_keeps_its_grip(moving):
    moving.blocked, moving.trigger, moving.fingers = True, 1.0, 0.6
    moving.until(lambda: not moving.report.mode.engaged)
    assert moving.cause == "following_error"
    assert abs(moving.commands() - moving.arm).max() == pytest.approx(0.35, abs=0.005)
    assert np.array_equal(moving.command.position, moving.arm)
    assert moving.command.gripper == 1


@pytest.mark.parametrize(("angles", "trigger", "fault"), NONSENSE)
def test_nonsense_from_the_leader_is_named_and_stops_the_arm(moving, angles, trigger, fault):
    before = moving.command
    moving.tick(leader=JointSample(1, np.array(angles, float), trigger))
    assert str(moving.controller.note) == f"bad_input: the leader sent {fault}"
    moving.run(0.3)
    assert moving.report.mode == Mode.HOLD
    assert np.array_equal(moving.command.position, before.position)
    assert moving.command.gripper == before.gripper
    assert np.isfinite(moving.report.filtered).all()


@pytest.mark.parametrize(("angles", "fingers", "fault"), NONSENSE)
def test_nonsense_from_the_follower_is_named_and_never_seeds(bench_type, angles, fingers, fault):
    bench = bench_type(angles)
    bench.fingers = fingers
    bench.run(0.05)
    assert str(bench.controller.note) == f"bad_input: the follower sent {fault}"
    assert not bench.commands().size


def test_the_inbox_gives_the_newest_sample_once_and_an_old_one_never_counts_as_news():
    inbox = Inbox(clock=iter((10, 11, 12)).__next__)
    unstamped, first, second = (JointSample(stamp, np.zeros(6), 0.0) for stamp in range(3))
    assert inbox.age_s(0) == math.inf
    inbox.put(first)
    inbox.put(second)
    assert inbox.take() is second
    for sample, message in ((second, "its stamp repeats"), (unstamped, "no stamp")):
        with pytest.raises(DemoforgeError, match=message):
            inbox.put(sample)
    assert inbox.take() is None
    assert inbox.age_s(13) == 2


def test_the_built_in_config_is_the_defaults_with_keep_out_shapes():
    config = load_controller_config()
    assert [shape.shape for shape in config.keep_out] == ["below", "column"]
    assert config.model_copy(update={"keep_out": ()}) == ControllerConfig(scale_to_robot=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("vmax: 0.1", "no key 'vmax'.*v_max"),
        ("v_max: inf", "v_max: .*finite"),
        ("pos_scale: 3", "pos_scale: .*less than or equal to 2"),
        ("max_step_rad: 2.5", "max_step_rad: .*less than or equal to 0.25"),
        ("align_rpy: [0, 0, 180]", "align_rpy: .*180 degrees is 3.1416"),
        ("sigma_crawl: 0.2", r"sigma_crawl \(0.2\) must be less than sigma_slow \(0.1\)"),
        ("keep_out: [{shape: ball}]", r"keep_out\[0\]: .*'ball'.*'below', 'box', 'column'"),
    ],
)
def test_an_impossible_setting_is_refused_by_file_and_key(tmp_path, line, message):
    (tmp_path / "mine.yaml").write_text(line)
    with pytest.raises(ConfigError, match=f"mine.yaml.*{message}"):
        load_controller_config(tmp_path / "mine.yaml")
