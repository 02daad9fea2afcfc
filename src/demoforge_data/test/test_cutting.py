import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import JointSample


@pytest.fixture
def arm(make_capture, cut):
    return cut(make_capture(arm=6)).arms["arm"]


def test_time_zero_is_the_first_reading_after_the_start(arm):
    assert arm.joints.position[[0, -1], 0].tolist() == [504, 1496]
    assert arm.joints.t == pytest.approx(np.arange(125) * 0.008)


def test_a_row_has_the_last_command_before_it_even_from_the_pre_roll(arm):
    assert np.array_equal(arm.command.position, arm.joints.position - 3)


def test_the_leader_keeps_its_own_times_and_gains_a_velocity(arm):
    assert arm.leader.t * 1000 == pytest.approx(arm.leader.position[:, 0] - 504)
    assert arm.leader.velocity[1:] == pytest.approx(1000)


def test_the_gripper_has_every_second_row(arm):
    assert np.array_equal(arm.gripper.t, arm.joints.t[::2])


def test_the_wrench_is_tared_at_the_first_row(arm):
    assert arm.wrench.values[:2, 0].tolist() == [0, 8]


def test_a_quaternion_never_flips_its_sign(arm):
    assert set(arm.tcp.values[:, 3]) == {1}


def test_a_take_that_outlasts_the_follower_ends_with_it(make_capture, cut):
    assert cut(make_capture(arm=6), stop_ms=9000).meta.duration_s == pytest.approx(1.992 - 0.504)


def test_a_take_with_no_readings_is_refused(make_capture, cut):
    with pytest.raises(DemoforgeError, match="no joint states between"):
        cut(make_capture(arm=6), start_ms=501, stop_ms=503)


def test_a_sample_of_another_shape_is_refused_and_changes_nothing(make_capture):
    series = make_capture(arm=6).arms["arm"].command
    with pytest.raises(DemoforgeError, match="differ in length"):
        series.add(JointSample(1, np.zeros(5), 0.0))
    assert series.arrays()[1]["position"].shape == (500, 6)
