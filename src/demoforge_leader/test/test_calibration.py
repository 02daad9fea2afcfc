import math

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import wrap
from demoforge_leader.arms.calibration import GelloCalibration
from demoforge_leader.arms.dialects import load_calibration

VALUES = {
    "joint_ids": [1, 2],
    "joint_offsets": [0.0, math.pi / 2],
    "joint_signs": [1, -1],
    "gripper_id": 3,
    "gripper_open_deg": 90.0,
    "gripper_closed_deg": 45.0,
}
HALF_A_TICK = math.pi / 4096


def calibration(**changes):
    return GelloCalibration(**VALUES | changes)


def test_a_joint_is_its_sign_times_the_angle_less_its_offset():
    joints, _ = calibration().from_ticks([1024, 3072, 0])
    assert joints == pytest.approx([math.pi / 2, -math.pi])


@pytest.mark.parametrize(
    ("open_deg", "closed_deg", "ticks", "trigger"),
    [
        (90, 45, 1024, 0),
        (90, 45, 640, 0.75),
        (45, 90, 640, 0.25),
        (90, 45, 1200, 0),
        (90, 45, 400, 1),
        (90, 45, 640 - 4096, 0.75),
        (22.5, -22.5, 4096 - 128, 0.75),
    ],
)
def test_the_trigger_runs_from_open_to_closed_on_any_turn(open_deg, closed_deg, ticks, trigger):
    leader = calibration(gripper_open_deg=open_deg, gripper_closed_deg=closed_deg)
    assert leader.from_ticks([0, 0, ticks])[1] == pytest.approx(trigger)


def test_whole_turns_follow_the_last_reading_or_else_the_start_joints():
    leader = calibration(start_joints=[-6, 6])
    assert leader.from_ticks([0, 1024, 0])[0] == pytest.approx([-math.tau, math.tau])
    assert leader.from_ticks([0, 1024, 0], np.array([7, 1]))[0] == pytest.approx([math.tau, 0])


@given(st.lists(st.floats(-20, 20), min_size=1, max_size=9), st.floats(0, 1))
def test_any_pose_of_any_arm_comes_back_within_half_a_tick(joints, trigger):
    count = len(joints)
    leader = calibration(
        joint_ids=list(range(10, 10 + count)),
        joint_offsets=[1.571 * i for i in range(count)],
        joint_signs=[(-1) ** i for i in range(count)],
    )
    ticks = [tick % 4096 for tick in leader.to_ticks(joints, trigger)]
    read, squeezed = leader.from_ticks(ticks)
    assert np.abs(wrap(read - joints)).max() <= HALF_A_TICK + 1e-12
    assert squeezed == pytest.approx(trigger, abs=1e-3)


def test_the_hash_ignores_the_port_and_how_the_file_is_written(tmp_path):
    file = tmp_path / "leader.yaml"
    respelled = {"port": "/dev/ttyACM3", "joint_signs": ["+1", -1.0], "gripper_open_deg": "9e1"}
    text = yaml.safe_dump(VALUES | respelled | {"joint_offsets": [-0.0, math.pi / 2]})
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_calibration(file).sha256() == calibration().sha256()


def test_the_hash_changes_with_every_value_that_decides_an_angle():
    changes = {
        "joint_ids": [2, 1],
        "joint_offsets": [0, 0],
        "joint_signs": [1, 1],
        "gripper_id": 4,
        "gripper_open_deg": 91,
        "gripper_closed_deg": 44,
        "start_joints": [0, 0],
    }
    hashes = {calibration(**{key: value}).sha256() for key, value in changes.items()}
    assert len(hashes - {calibration().sha256()}) == len(changes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"joint_signs": [1, 0]}, r"joint_signs\[1\]: should be 1 or -1; got 0"),
        ({"joint_offsets": [0]}, "joint_offsets has 1 values for 2 joint_ids"),
        ({"joint_offsets": [0, 270]}, "270 is more than four turns. Give it in radians"),
        ({"joint_offsets": [0, "nan"]}, r"joint_offsets\[1\]: should be a finite number"),
        ({"start_joints": [0, 0, 0]}, "none for the gripper"),
        ({"gripper_id": 2}, "servo 2 twice"),
        ({"gripper_id": 254}, "gripper_id: should be less than or equal to 252"),
        ({"gripper_open_deg": 3.6, "gripper_closed_deg": 2.9}, "Give them in degrees"),
        ({"baud_rate": 56700}, "no baud rate 56700. Baud rates: 9600, 57600"),
        ({"joint_sign": [1, 1]}, "no key 'joint_sign'"),
    ],
)
def test_a_mistake_is_refused_with_the_file_and_the_fix(tmp_path, change, message):
    file = tmp_path / "mine.yaml"
    file.write_text(yaml.safe_dump(VALUES | change))
    with pytest.raises(ConfigError, match=f"mine.yaml.*{message}"):
        load_calibration(file)
