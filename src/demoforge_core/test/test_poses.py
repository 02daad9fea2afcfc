import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from transforms3d import affines, axangles, quaternions

from demoforge_core.geometry import poses

vectors = st.tuples(*[st.floats(-2, 2)] * 3).map(np.array)
axes = vectors.filter(lambda v: np.linalg.norm(v) > 0.1).map(lambda v: v / np.linalg.norm(v))
angles = st.floats(0, math.pi) | st.sampled_from([0, 1e-12, math.pi - 1e-9, math.pi])
rotations = st.builds(axangles.axangle2mat, axes, angles)
rigid = st.builds(poses.make_pose, vectors, rotations)


@given(vectors, rotations)
def test_a_pose_is_the_affine_matrix_of_its_parts(position, rotation):
    expected = affines.compose(position, rotation, np.ones(3))
    assert_allclose(poses.make_pose(position, rotation), expected)


def test_poses_share_no_memory():
    poses.make_pose([0, 0, 0])[0, 0] = 5
    assert_allclose(poses.make_pose([0, 0, 0]), np.eye(4))


@given(rigid)
def test_inverting_matches_the_matrix_inverse(pose):
    assert_allclose(poses.invert(pose), np.linalg.inv(pose), atol=1e-12)


@given(rigid)
@example(poses.make_pose([0, 0, 0], np.diag([1, -1, -1])))
@example(poses.make_pose([0, 0, 0], np.diag([-1, 1, -1])))
@example(poses.make_pose([0, 0, 0], np.diag([-1, -1, 1])))
def test_a_flat_pose_ends_in_an_xyzw_quaternion_whose_largest_part_is_positive(pose):
    flat = poses.flatten(pose)
    expected = np.roll(quaternions.mat2quat(pose[:3, :3]), -1)
    assert_allclose(flat[3:], expected * np.sign(expected @ flat[3:]), atol=1e-12)
    assert flat[3:].max() == pytest.approx(np.abs(flat[3:]).max())
    assert_allclose(poses.unflatten(flat), pose, atol=1e-12)


@given(axes, angles)
def test_a_rotation_vector_becomes_the_matrix_of_its_axis_and_angle(axis, angle):
    expected = axangles.axangle2mat(axis, angle)
    assert_allclose(poses.rotation_matrix(axis * angle), expected, atol=1e-12)


@given(axes, angles)
def test_a_matrix_becomes_the_shortest_rotation_vector(axis, angle):
    rotation = axangles.axangle2mat(axis, angle)
    vector = poses.rotation_vector(rotation)
    assert np.linalg.norm(vector) == pytest.approx(angle, abs=1e-12)
    assert_allclose(poses.rotation_matrix(vector), rotation, atol=1e-12)


@given(st.floats(-3, 3), st.floats(-1.5, 1.5), st.floats(-3, 3))
def test_roll_pitch_and_yaw_turn_about_fixed_axes_in_that_order(roll, pitch, yaw):
    x, y, z = map(axangles.axangle2mat, np.eye(3), (roll, pitch, yaw))
    rotation = poses.rotation_from_rpy(roll, pitch, yaw)
    assert_allclose(rotation, z @ y @ x, atol=1e-12)
    assert poses.yaw_of(poses.make_pose([0, 0, 0], rotation)) == pytest.approx(yaw, abs=1e-12)


@given(st.floats(-100, 100))
def test_wrapping_keeps_the_direction_within_half_a_turn(angle):
    (wrapped,) = poses.wrap(np.array([angle]))
    assert abs(wrapped) <= math.pi + 1e-12
    assert np.exp(1j * wrapped) == pytest.approx(np.exp(1j * angle))
