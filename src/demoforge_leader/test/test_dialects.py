"""Other programs' configs give the angles that those programs would."""

import math
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import wrap
from demoforge_leader.arms.dialects import load_calibration, read_leader_file

SAMPLES = Path(__file__).resolve().parents[4] / "shared/data/gello"
TICKS = np.random.default_rng(0).integers(-4096, 8192, (50, 8))
RIG = """
gello_publisher:
  ros__parameters:
    port: "/dev/serial/by-id/usb-FTDI-if00-port0"
    joint_ids: [1, 2, 3, 4, 5, 6]
    joint_offsets: [0.0, 1.571, 4.712, 4.712, 4.712, 3.142]
    joint_signs: [1, 1, -1, 1, 1, 1]
    gripper_config: [7.0, 210.649609375, 168.849609375]
    start_joints: [0.0, -1.57, 1.57, -1.57, -1.57, 0.0, 0.0]
    publish_rate_hz: 30.0
bridge:
  ros__parameters:
    max_step_rad: 0.0025
"""
SERVOS = "{joint_ids: [1], joint_offsets: [0], joint_signs: [1], _target_: planted.Config}"


def sample(name):
    if not SAMPLES.is_dir():
        pytest.skip("../shared/data is absent")
    return SAMPLES / name


def load(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    return load_calibration(tmp_path / "mine.yaml")


def ticks(degrees):
    return round(degrees * 4096 / 360)


@pytest.mark.parametrize("name", ["yam_passive.yaml", "yam_auto_generated.yaml"])
def test_gello_softwares_files_keep_their_offsets_and_open_comes_first(name):
    leader, agent = (
        load_calibration(sample(name)),
        yaml.safe_load(sample(name).read_text())["agent"],
    )
    theirs = agent["dynamixel_config"]
    assert leader.port == agent["port"]
    for row in TICKS[:, :7]:
        expected = (row[:6] * math.pi / 2048 - theirs["joint_offsets"]) * theirs["joint_signs"]
        assert leader.from_ticks(row)[0] == pytest.approx(wrap(expected))
    for trigger, degrees in enumerate(theirs["gripper_config"][1:]):
        assert leader.from_ticks([0] * 6 + [ticks(degrees)])[1] == pytest.approx(trigger, abs=0.002)


def test_frankas_offsets_lack_half_a_turn_and_closed_comes_first():
    leader = load_calibration(path := sample("franka_ros2/franka_gello_single.yaml"))
    theirs = yaml.safe_load(path.read_text())["SINGLE"]
    middle = np.array([0, 0, 0, (-3.0770 - 0.1169) / 2, 0, (0.4398 + 4.6216) / 2, 0])
    assert leader.port == "/dev/serial/by-id/" + theirs["com_port"]
    for row in TICKS:
        turned = (row[:7] * math.pi / 2048 - theirs["assembly_offsets"]) * theirs["joint_signs"]
        expected = (turned - middle) % math.tau - math.pi + middle
        assert leader.from_ticks(row)[0] == pytest.approx(expected)
    for trigger, radians in zip((1, 0), theirs["gripper_range_rad"], strict=True):
        reading = [0] * 7 + [ticks(math.degrees(radians))]
        assert leader.from_ticks(reading)[1] == pytest.approx(trigger, abs=0.002)


def test_frankas_files_from_before_2026_give_the_angles_and_the_grip_of_its_publisher():
    leader = load_calibration(path := sample("franka_ros2_v1/example_single.yaml"))
    theirs = yaml.safe_load(path.read_text())["SINGLE"]
    closed, opened = theirs["gripper_range_rad"]
    assert leader.port == "/dev/serial/by-id/" + theirs["com_port"]
    # It divides a turn by 4095, and the servo by 4096.
    tick = math.tau / 4095
    for row in TICKS % 4096:
        expected = (row[:7] * tick - theirs["best_offsets"]) * theirs["joint_signs"]
        assert leader.from_ticks(row, near=expected)[0] == pytest.approx(expected, abs=tick)
    for trigger in range(1500, 2600, 20):
        width = np.clip((trigger * tick - closed) / (opened - closed), 0, 1)
        assert leader.from_ticks([0] * 7 + [trigger])[1] == pytest.approx(1 - width, abs=0.002)
    # Its own file gives this pose, and no turn is added to it.
    rest = np.array(theirs["dynamixel_goal_position"][:7])
    pulses = (rest * theirs["joint_signs"] + theirs["best_offsets"]) / tick
    assert leader.from_ticks([*pulses.round(), 0])[0] == pytest.approx(rest, abs=2 * tick)


@pytest.mark.parametrize("head", ["robot1: {com_port: usb-A,", "usb-A: {side: left,"])
def test_frankas_first_releases_named_the_joints_and_the_port_otherwise(tmp_path, head):
    leader = load(tmp_path, head + " num_joints: 1, joint_signs: [-1], best_offsets: [1.5]}")
    assert leader.port == "/dev/serial/by-id/usb-A"
    assert leader.from_ticks([1024])[0] == pytest.approx([1.5 - math.pi / 2])


@pytest.mark.parametrize(("line", "servo"), [("", 2), ("gripper: false,", None)])
def test_frankas_trigger_is_read_unless_the_file_says_that_there_is_none(tmp_path, line, servo):
    arm = "com_port: usb, num_arm_joints: 1, joint_signs: [1], best_offsets: [0]"
    assert load(tmp_path, f"A: {{{arm}, {line} gripper_range_rad: [2, 3]}}").gripper_id == servo


def test_a_file_of_two_leaders_gives_each_arm_its_own():
    file = read_leader_file(sample("franka_ros2/example_duo.yaml"))
    assert file.choose("left").port != file.choose("RIGHT").port
    with pytest.raises(ConfigError, match=r"no leader 'arm'\. Leaders: LEFT, RIGHT"):
        file.choose("arm")


@pytest.mark.parametrize("node", ["gello_publisher", "/left/gello_publisher", "/**"])
def test_the_rigs_parameter_file_is_the_built_in_leader(tmp_path, node):
    leader = load(tmp_path, RIG.replace("gello_publisher", node))
    assert leader.sha256() == load_calibration("gello_ur").sha256()


def test_a_target_is_never_imported_and_a_trigger_is_optional(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("Config = Agent = None")
    monkeypatch.syspath_prepend(tmp_path)
    leader = load(tmp_path, f"agent: {{_target_: planted.Agent, dynamixel_config: {SERVOS}}}")
    assert "planted" not in sys.modules
    assert (leader.servo_ids, leader.from_ticks([5])[1]) == ((1,), 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agent: {port: /dev/x}", "agent: it has no dynamixel_config"),
        ("agent:", "agent: should be keys with values"),
        (RIG.replace("7.0, ", "7.5, "), r"gello_publisher, gripper_config\[0\]"),
        (RIG.replace("1, 1, -1,", "1, -1,"), "joint_signs has 5 values for 6 joint_ids"),
        (RIG[RIG.index("bridge") :], r"none of its nodes \(bridge\) has joint_ids"),
        (
            "A: {com_port: x, num_arm_joints: 2, joint_signs: [1, 1], assembly_offsets: [0]}",
            "A: assembly_offsets has 1 values, and num_arm_joints is 2",
        ),
        (
            "A: {com_port: x, num_arm_joints: 1, joint_signs: [1], assembly_offsets: [0],"
            " best_offsets: [0]}",
            "A: give either assembly_offsets or best_offsets",
        ),
    ],
)
def test_a_mistake_is_named_in_the_files_own_terms(tmp_path, text, message):
    with pytest.raises(ConfigError, match=f"mine.yaml.*{message}"):
        load(tmp_path, text)
