"""ROS 1 bags, written by an independent library."""

import numpy as np
import pytest
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from bag_files import JOINTS, angles, at, mapped_take, picture, saved_mapping
from demoforge_data.dataset.reader import DatasetReader
from demoforge_formats.rosbag2.reader import open_bag

TIMES = np.arange(40) / 20


def write_ros1(path, offset=0.0, compression=None):
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("uint8 IDLE=0\nfloat64[2] O_T_EE", "arm_msgs/msg/State"))
    writer, connections = Writer(path), {}
    if compression:
        writer.set_compression(Writer.CompressionFormat[compression])

    def write(topic, kind, t, **fields):
        if topic not in connections:
            connections[topic] = writer.add_connection(topic, kind, typestore=store)
        message = store.types[kind](**fields)
        writer.write(connections[topic], at(t), store.serialize_ros1(message, kind))

    with writer:
        for t in TIMES:
            seconds, nanoseconds = divmod(at(t), 10**9)
            stamp = store.types["builtin_interfaces/msg/Time"](seconds, nanoseconds)
            header = store.types["std_msgs/msg/Header"](7, stamp, "")
            joints = {"name": JOINTS, "position": angles(t) + offset}
            rates = dict.fromkeys(("velocity", "effort"), np.zeros(0))
            write(
                "/joint_states", "sensor_msgs/msg/JointState", t, header=header, **joints, **rates
            )
            write("/state", "arm_msgs/msg/State", t, O_T_EE=np.array([t, 2.0]))
            image = {"height": 32, "width": 48, "step": 144, "data": picture(0).ravel()}
            image |= {"encoding": "rgb8", "is_bigendian": 0}
            write("/top/image_raw", "sensor_msgs/msg/Image", t, header=header, **image)
    return path


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_bag_gives_its_joints_images_and_own_types(tmp_path, compression):
    take = mapped_take(write_ros1(tmp_path / "demo.bag", compression=compression), tmp_path)
    assert take.meta.problems == ()
    np.testing.assert_allclose(take.arms["arm"].joints.position, angles(TIMES))
    assert len(take.cameras["top"]) == len(TIMES)
    assert take.channels["state"].names == ("o_t_ee_0", "o_t_ee_1")


def test_each_bag_of_a_folder_becomes_a_take(cli, tmp_path):
    (folder := tmp_path / "demos").mkdir()
    first, _ = (write_ros1(folder / f"episode_{n}.bag", offset=n / 100) for n in (9, 10))
    mapping = saved_mapping(tmp_path, open_bag(first).details()["mapping"])
    result = cli("dataset", "import", folder, "--mapping", mapping, "--out", tmp_path / "d")
    assert result.exit_code == 0, result.stderr
    dataset = DatasetReader(tmp_path / "d")
    starts = [dataset.read(name).arms["arm"].joints.position[0, 0] for name in dataset.take_names()]
    assert starts == [0.09, 0.1]


def test_a_bag_that_is_cut_off_is_refused_with_the_fix(cli, tmp_path):
    bag = write_ros1(tmp_path / "demo.bag")
    bag.write_bytes(bag.read_bytes()[:100_000])
    assert "rosbag reindex" in cli("dataset", "inspect", bag).stderr


def test_it_is_never_played(cli, tmp_path):
    assert "ROS 1 bag" in cli("teleop", "replay", write_ros1(tmp_path / "demo.bag")).stderr
