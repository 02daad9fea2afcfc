"""What is proposed for bags as people really have them, and the units that their takes get."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from bag_files import (
    JOINTS,
    KNUCKLE,
    angles,
    at,
    float_array,
    joint_state,
    make,
    mapped_take,
    pose,
    store,
    trajectory,
    write_bag,
    write_serialised,
)
from demoforge_formats.rosbag2.reader import open_bag

REAL_BAG = Path(__file__).resolve().parents[3] / "shared/data/abitobot/rosbag"
TIMES = np.arange(101) / 50
TRAJECTORIES = "/arm_controller/joint_trajectory"


def states(names=JOINTS, values=angles, times=TIMES):
    return [("/joint_states", t, joint_state(at(t), names, values(t))) for t in times]


def proposed(bag):
    source = open_bag(bag)
    return source.details()["mapping"], " ".join(source.warnings())


def test_streamed_trajectories_are_the_command(tmp_path):
    sent = [(TRAJECTORIES, t - 0.01, trajectory(0, JOINTS, [(0.02, angles(t))])) for t in TIMES]
    take = mapped_take(write_bag(tmp_path / "bag", states() + sent), tmp_path)
    assert take.meta.problems == ()
    np.testing.assert_allclose(take.arms["arm"].command.position, angles(TIMES))


def test_a_planned_trajectory_is_followed_until_the_next_replaces_it(tmp_path):
    rest = angles(0)
    first = trajectory(at(0.5), JOINTS[::-1], [(0, rest[::-1]), (1, rest[::-1] + 1)])
    sent = [(TRAJECTORIES, 0.4, first), (TRAJECTORIES, 1, trajectory(at(1), JOINTS, [(2, rest)]))]
    take = mapped_take(write_bag(tmp_path / "bag", states() + sent), tmp_path)
    assert take.meta.duration_s == 2
    moved = take.arms["arm"].command.held_at(np.array([0.2, 0.6, 0.98, 1.5])).position - rest[::-1]
    assert take.meta.arms["arm"].joint_names == tuple(JOINTS[::-1])
    np.testing.assert_allclose(moved[:, 0], [0, 0.1, 0.48, 0], atol=1e-6)


def test_velocities_are_not_taken_for_positions(tmp_path):
    topic = "/forward_velocity_controller/commands"
    sent = [(topic, t, float_array([0.01] * 4)) for t in TIMES]
    bag = write_bag(tmp_path / "bag", states(values=lambda t: [t / 100] * 4) + sent)
    mapping, said = proposed(bag)
    assert "command" not in mapping["arms"]["arm"]
    assert f"{topic} may command it" in said


def serialised(entries):
    for topic, t, message in entries:
        kind = message.__msgtype__
        yield topic, kind, t and at(t), store().serialize_cdr(message, kind)


def test_messages_from_before_the_clock_are_no_part_of_the_take(tmp_path):
    early = [("/joint_states", 0, joint_state(0, JOINTS, angles(0)))] * 8
    bag = write_serialised(tmp_path / "bag", serialised(early + states(times=TIMES + 1)))
    assert proposed(bag)[0]["arms"]["arm"]["joints"] == "/joint_states"
    assert open_bag(bag).details()["bag_duration_s"] == 2
    take = mapped_take(bag, tmp_path)
    assert (take.meta.problems, len(take.arms["arm"].joints)) == ((), len(TIMES))


def test_one_long_silence_does_not_widen_the_tolerance(tmp_path):
    bag = write_bag(tmp_path / "bag", states(times=[*TIMES, *TIMES + 60]))
    (problem,) = mapped_take(bag, tmp_path).meta.problems
    assert "the longest 58.000 s" in problem


def test_split_files_are_read_in_the_order_of_time(tmp_path):
    (bag := tmp_path / "bag").mkdir()
    for number, times in enumerate((TIMES[50:], TIMES[:50])):
        part = write_bag(tmp_path / f"part{number}", states(times=times), "sqlite3")
        shutil.copy(next(part.glob("*.db3")), bag / f"s_{number}.db3")
    assert np.all(
        np.diff([r.received_ns for r in open_bag(bag).bag.records(["/joint_states"])]) > 0
    )
    np.testing.assert_allclose(
        mapped_take(bag, tmp_path).arms["arm"].joints.position, angles(TIMES)
    )


@pytest.mark.skipif(not REAL_BAG.is_dir(), reason="../shared/data/abitobot is absent")
def test_wheels_are_not_arms_in_a_real_bag():
    mapping, said = proposed(REAL_BAG)
    (arm,) = mapping["arms"].values()
    assert arm["joint_names"] == [f"arm_{number}_link_joint" for number in (1, 2, 3)]
    assert "chosen by their names" in said


def urdf(*joints):
    """Each joint is its name, its parent link and any more XML. Its child link has its name."""
    text = "".join(
        f'<joint name="{name}" type="revolute"><parent link="{parent}"/><child link="{name}"/>'
        f"{more}</joint>"
        for name, parent, more in joints
    )
    return "/robot_description", 0, make("std_msgs/String", data=f"<robot>{text}</robot>")


def test_the_description_tells_the_arm_its_order_and_the_grippers_travel(tmp_path):
    chain = [("c", "base", ""), ("a", "c", ""), ("b", "a", ""), ("pan", "base", "")]
    fingers = [
        ("jaw", "b", '<limit lower="0" upper="0.8"/>'),
        ("twin", "b", '<mimic joint="jaw"/>'),
    ]
    entries = states(["a", "b", "c", "jaw", "pan", "twin"], lambda t: [t, t, t, t / 5, t, t / 5])
    mapping, said = proposed(write_bag(tmp_path / "bag", [urdf(*chain, *fingers), *entries]))
    (arm,) = mapping["arms"].values()
    assert arm["joint_names"] == ["c", "a", "b"]
    assert (arm["gripper"]["open"], arm["gripper"]["closed"]) == (0, 0.8)
    assert "chosen by their names" not in said


def test_a_controller_tells_the_arm(tmp_path):
    entries = states([*JOINTS, "turntable"], lambda t: [*angles(t), t])
    sent = (TRAJECTORIES, 1, trajectory(0, JOINTS, [(1, angles(2))]))
    mapping, _ = proposed(write_bag(tmp_path / "bag", [*entries, sent]))
    assert mapping["arms"]["arm"]["joint_names"] == JOINTS


def test_arms_are_told_apart_by_any_prefix(tmp_path):
    names = [f"{arm}_{joint}" for arm in ("alice", "bob") for joint in (*JOINTS, KNUCKLE)]
    bag = write_bag(tmp_path / "bag", states(names, lambda t: [*angles(t), 0, *-angles(t), 0.3]))
    take = mapped_take(bag, tmp_path)
    assert take.meta.arms["bob"].joint_names == tuple(names[5:9])
    # It never closes fully, and its driver's ends are known.
    assert take.arms["bob"].gripper.position[0] == pytest.approx(0.3 / 0.7929)


def arm_mapping(**streams):
    return {"arms": {"arm": {"joint_names": JOINTS, "joints": "/joint_states"} | streams}}


def test_degrees_are_unknown_until_the_mapping_names_them(tmp_path):
    bag = write_bag(tmp_path / "bag", states(values=lambda t: np.degrees(angles(t))))
    assert "joints" in mapped_take(bag, tmp_path).meta.arms["arm"].unknown
    take = mapped_take(bag, tmp_path, arm_mapping(joints={"topic": "/joint_states", "unit": "deg"}))
    np.testing.assert_allclose(take.arms["arm"].joints.position, angles(TIMES))


def test_a_gripper_without_ends_is_unknown_and_unchanged(tmp_path):
    opening = [("/opening", t, make("std_msgs/Float32", data=40.0)) for t in TIMES]
    bag = write_bag(tmp_path / "bag", states() + opening)
    take = mapped_take(bag, tmp_path, arm_mapping(gripper="/opening"))
    assert "gripper" in take.meta.arms["arm"].unknown
    assert set(take.arms["arm"].gripper.position) == {40}


@pytest.mark.parametrize(
    ("frame", "stated", "tool_frame", "is_known", "x"),
    [
        ("panda_link0", {}, "base", True, 2.5),
        ("odom", {}, "world", True, 2.5),
        ("odom", {"base_pose": [2, 0, 0]}, "base", True, 0.5),
        ("camera", {}, "base", False, 2.5),
    ],
)
def test_a_pose_is_in_the_frame_that_its_header_names(
    tmp_path, frame, stated, tool_frame, is_known, x
):
    poses = [("/tcp", t, pose(at(t), 2.5, 1.0, frame)) for t in TIMES]
    bag = write_bag(tmp_path / "bag", states() + poses)
    take = mapped_take(bag, tmp_path, arm_mapping(tcp="/tcp", **stated))
    arm = take.meta.arms["arm"]
    assert (arm.tool_frame, "tcp" not in arm.unknown) == (tool_frame, is_known)
    assert take.arms["arm"].tcp.values[0, 0] == x


@pytest.mark.parametrize("commanded", [("left", "right"), ("left",)])
def test_an_arm_does_not_get_the_trajectories_of_its_twin(tmp_path, commanded):
    messages = []
    for side, offset in (("left", 0), ("right", 0.5)):
        for t in TIMES:
            joints = angles(t) + offset
            messages.append((f"/{side}/joint_states", t, joint_state(at(t), JOINTS, joints)))
            if side in commanded:
                messages.append((f"/{side}{TRAJECTORIES}", t, trajectory(0, JOINTS, [(0, joints)])))
    arms = proposed(write_bag(tmp_path / "bag", messages))[0]["arms"]
    topics = {side: arm["command"]["topic"] for side, arm in arms.items() if "command" in arm}
    assert topics == {side: f"/{side}{TRAJECTORIES}" for side in commanded}


def test_a_command_is_found_for_joints_in_degrees(tmp_path):
    sent = [("/commands", t, float_array(np.degrees(angles(t + 0.05)))) for t in TIMES]
    bag = write_bag(tmp_path / "bag", states(values=lambda t: np.degrees(angles(t))) + sent)
    assert {"joints", "command"} <= set(mapped_take(bag, tmp_path).meta.arms["arm"].unknown)


def test_a_cameras_base_is_not_the_arms(tmp_path):
    poses = [("/ee_pose", t, pose(at(t), t / 10, 1.0, "camera_base")) for t in TIMES]
    bag = write_bag(tmp_path / "bag", states() + poses)
    assert "tcp" in mapped_take(bag, tmp_path).meta.arms["arm"].unknown
