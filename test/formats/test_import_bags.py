"""`dataset import` and `inspect` on another robot's bags."""

import json
import shutil
import tracemalloc

import numpy as np
import pytest
import yaml

from bag_files import (
    JOINTS,
    KNUCKLE,
    angles,
    at,
    joint_state,
    make,
    mapped_source,
    mapped_take,
    packed_image,
    picture,
    raw_image,
    robot_messages,
    saved_mapping,
    write_bag,
)
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import probe, read_frames
from demoforge_formats.rosbag2.reader import open_bag

ARM = {"joint_names": JOINTS, "joints": "/joint_states"}
COMMANDS = "/forward_position_controller/commands"


@pytest.fixture(scope="module")
def messages():
    return list(robot_messages())


@pytest.fixture(scope="module")
def bag(tmp_path_factory, messages):
    return write_bag(tmp_path_factory.mktemp("bags") / "ur", messages)


def with_arm(**streams):
    return {"arms": {"arm": ARM | streams}, "channels": {}}


@pytest.fixture(scope="module")
def imported(tmp_path_factory, cli, bag):
    """With the mapping that `inspect` prints, copied from the terminal."""
    folder = tmp_path_factory.mktemp("imported")
    shown = cli("dataset", "inspect", bag).stdout
    (folder / "ur.yaml").write_text(shown[shown.index("time: header") :])
    result = cli("dataset", "import", bag, "--mapping", folder / "ur.yaml", "--out", folder / "d")
    assert result.exit_code == 0, result.stderr
    dataset = DatasetReader(folder / "d")
    (name,) = dataset.take_names()
    return dataset, name, dataset.read(name)


def test_inspect_counts_a_bare_bags_topics(cli, bag, messages):
    document = json.loads(cli("dataset", "inspect", bag, "--json").stdout)
    assert document["message_count"] == len(messages)
    listed = {"name": "/joint_states", "type": "sensor_msgs/msg/JointState", "message_count": 252}
    assert listed in document["topics"]
    assert any("/top/depth is left out" in text for text in document["warnings"])


def test_without_a_mapping_nothing_is_guessed(cli, bag, tmp_path):
    assert "--mapping" in cli("dataset", "import", bag, "--out", tmp_path / "d").stderr
    assert not (tmp_path / "d").exists()


def test_the_proposed_mapping_gives_a_valid_take(cli, imported):
    dataset, _, take = imported
    result = cli("dataset", "validate", dataset.path)
    assert result.exit_code == 0, result.stdout
    assert take.meta.problems == ()
    assert take.meta.source == "imported"
    assert COMMANDS in take.meta.notes


def test_joints_match_by_name_and_an_unnamed_command_by_its_motion(imported):
    _, _, take = imported
    arm, start_s = take.arms["arm"], take.meta.started_at.timestamp()
    t = arm.joints.t + 0.01
    assert take.meta.arms["arm"].joint_names == tuple(JOINTS)
    assert start_s == pytest.approx(at(0.01) / 1e9, abs=1e-6)
    np.testing.assert_allclose(arm.joints.stamp, start_s + arm.joints.t, rtol=0, atol=1e-6)
    np.testing.assert_allclose(arm.joints.position, angles(t))
    assert (arm.joints.velocity == [0, 1, 2, 3]).all()
    assert arm.joints.effort is None
    # Each command arrived just after a row, so the one before it is in force there.
    np.testing.assert_allclose(arm.command.position, angles(t - 0.01 + 0.02))
    assert (arm.tcp.values[:, 6] == 1).all()


def test_a_hands_joints_are_not_taken_for_the_arms(tmp_path):
    fingers = ["right_hand_thumb_0_joint", "right_hand_index_0_joint"]
    entries = [
        ("/joint_states", t, joint_state(at(t), [*JOINTS, *fingers], [*angles(t), t, -t]))
        for t in np.arange(20) / 20
    ]
    take = mapped_take(write_bag(tmp_path / "hand", entries), tmp_path)
    assert take.meta.arms["arm"].joint_names == tuple(JOINTS)
    assert take.channels["joint_states"].names == tuple(fingers)


def test_a_gripper_runs_from_open_to_closed_whatever_its_topics_say(imported):
    gripper = imported[2].arms["arm"].gripper
    rows = gripper.latest([0.3, 1.3, 1.98])
    np.testing.assert_allclose(gripper.position[rows], [0, 1, 0], atol=1e-6)
    np.testing.assert_allclose(gripper.command[rows], [0, 1, 0])


@pytest.mark.parametrize("camera", ["top", "wrist"])
def test_raw_and_compressed_images_become_videos_at_their_own_times(imported, camera):
    dataset, name, take = imported
    frames = list(read_frames(dataset.video(name, camera)))
    numbers = np.round((take.cameras[camera].t + 0.01) * 25).astype(int)
    assert numbers.tolist() == list(range(1, 51))
    assert probe(dataset.video(name, camera)).fps == 25
    for frame, number in zip(frames, numbers, strict=True):
        assert abs(frame[:, 32:].mean() - picture(number)[0, -1, 0]) < 2.5
        assert abs(frame[:, :16].mean(axis=(0, 1)) - (200, 30, 30)).max() < 8


def test_other_numbers_become_channels_unless_the_mapping_lists_its_own(bag, tmp_path):
    gripper = {"topic": "/joint_states", "joint": KNUCKLE, "closed": 0.8}
    channels = mapped_take(bag, tmp_path, {"arms": {"arm": ARM | {"gripper": gripper}}}).channels
    assert channels["joint_states"].names == ("rail_finger",)
    assert channels["battery"].values[:3, 0].tolist() == [24, 23, 22]
    assert channels["forward_position_controller_commands"].values.shape[1] == 4
    chosen = {"channels": {"last": {"topic": COMMANDS, "field": "data[-2:]"}}}
    (channel,) = mapped_take(bag, tmp_path, chosen).channels.values()
    np.testing.assert_allclose(channel.values, angles(channel.t + 0.02)[:, 2:])


@pytest.mark.parametrize(
    ("storage", "compression"),
    [("sqlite3", "none"), ("sqlite3", "file"), ("mcap", "message"), ("mcap", "storage")],
)
def test_every_kind_of_bag_gives_the_same_take(imported, messages, tmp_path, storage, compression):
    other = write_bag(tmp_path / "other", messages, storage, compression)
    (other / "metadata.yaml").unlink()
    source = mapped_source(other, tmp_path)
    joints = source.read("other").arms["arm"].joints
    assert np.array_equal(joints.position, imported[2].arms["arm"].joints.position)
    assert np.array_equal(list(source.frames("other", "top"))[-1], picture(50))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_that_is_cut_off_gives_what_it_has_and_says_so(cli, messages, tmp_path, storage):
    cut = write_bag(tmp_path / "cut", messages, storage)
    (file,) = cut.glob("cut*")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    mapping = saved_mapping(tmp_path, open_bag(cut).details()["mapping"])
    result = cli("dataset", "import", cut, "--mapping", mapping, "--out", tmp_path / "d")
    assert "cut off" in result.stderr
    dataset = DatasetReader(tmp_path / "d")
    meta = dataset.meta(dataset.take_names()[0])
    assert 1 < meta.duration_s < 1.6
    assert meta.problems == (f"{file.name} is damaged or cut off (it ends early)",)
    assert cli("dataset", "validate", cut).exit_code == 1


def test_headers_on_another_clock_are_refused_and_the_proposal_avoids_them(tmp_path):
    other = write_bag(tmp_path / "sim", robot_messages(clock_offset_ns=-at(-5)))
    with pytest.raises(DemoforgeError, match=r"never run together.*time: receive"):
        mapped_take(other, tmp_path, with_arm(command=COMMANDS))
    take = mapped_take(other, tmp_path)
    assert take.meta.started_at.timestamp() == pytest.approx(at(0.003) / 1e9, abs=1e-6)
    assert take.meta.duration_s == 2


def test_a_silence_beyond_the_tolerance_is_a_problem(messages, tmp_path):
    kept = [entry for entry in messages if entry[0] != COMMANDS or not 1 < entry[1] < 1.3]
    other = write_bag(tmp_path / "gap", kept)
    (problem,) = mapped_take(other, tmp_path, with_arm(command=COMMANDS)).meta.problems
    assert problem.startswith(f"{COMMANDS} is silent")
    assert "0.300 s from 0.99 s" in problem
    patient = with_arm(command={"topic": COMMANDS, "tolerance_s": 0.5})
    assert mapped_take(other, tmp_path, patient).meta.problems == ()


def test_two_arms_on_one_topic_are_told_apart(tmp_path):
    names = ["left_a", "left_b", "left_finger", "right_a", "right_b", "right_finger"]
    entries = []
    for t in np.arange(20) / 20:
        widths = 0.04 * (1 - t), 0.04
        state = joint_state(at(t), names, [t, 1, widths[0], -t, 2, widths[1]])
        command = joint_state(at(t), ["right_b", "right_a"], [2, -t - 0.1])
        entries += [("/joint_states", t, state), ("/right/command", t, command)]
    take = mapped_take(write_bag(tmp_path / "two", entries), tmp_path)
    assert take.meta.arms["right"].joint_names == ("right_a", "right_b")
    assert take.arms["left"].command is None
    assert take.arms["right"].command.position[0].tolist() == [-0.1, 2]
    assert take.arms["left"].gripper.position[[0, -1]] == pytest.approx([0, 1])


def test_bad_messages_are_counted_and_the_rest_kept(tmp_path):
    entries = []
    for number, t in enumerate(np.arange(30) / 50):
        position = [np.nan] * 4 if number == 7 else angles(t)
        frame = packed_image(at(0.05 if number == 20 else t), picture(number))
        if number == 9:
            frame.data = frame.data[:-40]
        if number == 12:
            frame = packed_image(at(t), picture(number)[:16])
        entries += [("/joint_states", t, joint_state(at(t), JOINTS, position)), ("/cam", t, frame)]
    other = write_bag(tmp_path / "bad", entries)
    source = mapped_source(other, tmp_path, with_arm() | {"cameras": {"cam": "/cam"}})
    take = source.read("bad")
    said = " ".join(take.meta.problems)
    assert all(cause in said for cause in ("not finite", "whole JPEG", "in size", "out of turn"))
    assert len(take.arms["arm"].joints) == 29
    numbers = [round((image[0, -1, 0] - 20.0) / 4) for image in source.frames("bad", "cam")]
    assert numbers == np.round(take.cameras["cam"].t * 50).tolist()
    assert numbers == [number for number in range(30) if number not in (9, 12, 20)]


def _bayer(rgb):
    mosaic = np.full(rgb.shape[:2], rgb[0, 0, 1])
    mosaic[::2, ::2], mosaic[1::2, 1::2] = rgb[0, 0, 0], rgb[0, 0, 2]
    return mosaic


ORANGE = np.full((6, 10, 3), (250, 120, 10), np.uint8)
GREY = np.full((6, 10, 3), 90, np.uint8)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (raw_image(1, ORANGE[:5, :9].copy(), "rgb8", padding=1), ORANGE[:5, :9]),
        (raw_image(1, np.full((6, 10, 4), (10, 120, 250, 0), np.uint8), "bgra8"), ORANGE),
        (raw_image(1, GREY[..., 0].copy(), "mono8"), GREY),
        (raw_image(1, np.full((6, 10), 90 * 257, "<u2"), "mono16"), GREY),
        (raw_image(1, _bayer(ORANGE), "bayer_rggb8"), ORANGE),
        (raw_image(1, np.tile(np.uint8([[60, 142], [193, 142]]), (6, 5, 1)), "yuv422"), ORANGE),
        (packed_image(1, ORANGE, "png"), ORANGE),
        (packed_image(1, np.full((6, 10), 90 * 257, np.uint16), "png"), GREY),
    ],
    ids=lambda value: getattr(value, "encoding", getattr(value, "format", "")),
)
def test_each_encoding_keeps_its_colours(tmp_path, message, expected):
    other = write_bag(tmp_path / "b", [("/cam", 0, message), ("/cam", 0.04, message)])
    source = mapped_source(other, tmp_path, {"time": "receive", "cameras": {"cam": "/cam"}})
    assert abs(next(source.frames("b", "cam")).astype(int) - expected).max() <= 4


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_memory_does_not_grow_with_the_number_of_images(tmp_path, storage):
    pixels, peaks = np.zeros((240, 320, 3), np.uint8), []
    for count in (15, 15, 90):
        entries = [("/cam", n / 30, raw_image(at(n / 30), pixels, "rgb8")) for n in range(count)]
        other = write_bag(tmp_path / f"b{len(peaks)}", entries, storage)
        tracemalloc.start()
        source = mapped_source(other, tmp_path)
        assert (
            len(source.write_videos(other.name, source.read(other.name), tmp_path).cameras["cam"])
            == count
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 5 * pixels.nbytes


@pytest.mark.parametrize(
    ("mapping", "said"),
    [
        (with_arm(tcp="/tcp"), ["arms.arm.tcp", "no topic '/tcp'", "/tcp_pose_broadcaster/pose"]),
        (with_arm(joint_names=["a", "b"]), ["arms.arm.joints", "none of those", "elbow_joint"]),
        (with_arm(joint_names=["elbow_joint", "knee"]), ["lacks the joints knee"]),
        (with_arm(joint_names=JOINTS[:3], command=COMMANDS), ["4 numbers for 3 joints", "field"]),
        (with_arm(command={"topic": COMMANDS, "field": "dat"}), ["no field 'dat'", "layout, data"]),
        (with_arm(command={"topic": COMMANDS, "field": "__class__"}), ["is not a field"]),
        (with_arm(command={"topic": COMMANDS, "joint_names": ["a"]}), ["the arm has 4"]),
        (with_arm(gripper="/joint_states"), ["arms.arm.gripper", "`joint`"]),
        (with_arm(gripper={"topic": "/battery", "open": 1}), ["must differ"]),
        (with_arm(wrench="/battery"), ["a wrench is 6"]),
        ({"cameras": {"c": "/top/depth"}}, ["cameras.c", "depth"]),
        ({"cameras": {"c": "/battery"}}, ["not Image or CompressedImage"]),
        ({"cameras": {"../c": "/top/image_raw"}}, ["cannot name a topic or a file"]),
        ({"channels": {"c": "/chatter"}}, ["channels.c", "no numbers"]),
        ({"task": "x"}, ["maps nothing"]),
    ],
)
def test_a_mistake_in_a_mapping_is_named(cli, bag, tmp_path, mapping, said):
    path = saved_mapping(tmp_path, mapping)
    result = cli("dataset", "import", bag, "--mapping", path, "--out", tmp_path / "d")
    assert all(text in result.stderr for text in (str(path), *said)), result.stderr
    assert not (tmp_path / "d").exists()


def test_a_topics_name_stays_text(cli, tmp_path):
    topic = "/../\x1b[2J: #[red]"
    other = write_bag(
        tmp_path / "odd", [(topic, t, make("std_msgs/Int32", data=t)) for t in (0, 1)]
    )
    shown = cli("dataset", "inspect", other).stdout
    assert "\x1b" not in shown
    mapping = yaml.safe_load(shown[shown.index("time: header") :])
    assert list(mapped_take(other, tmp_path, mapping).channels) == ["x2J_red"]


def test_a_link_does_not_lead_out_of_a_bag(cli, bag, tmp_path):
    other = shutil.copytree(bag, tmp_path / "linked")
    (other / "more.mcap").symlink_to(next(bag.glob("*.mcap")))
    assert "leads outside" in cli("dataset", "inspect", other).stderr
