"""Bags of a made-up robot with a UR driver's topics, written by an independent library."""

from functools import cache
from io import BytesIO

import numpy as np
import yaml
from PIL import Image
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from demoforge_formats.rosbag2.reader import open_bag

START_NS = 1_800_000_000 * 10**9
JOINTS = ["shoulder_pan_joint", "shoulder_lift_joint", "elbow_joint", "wrist_joint"]
KNUCKLE = "robotiq_85_left_knuckle_joint"
DELAY_NS = 3_000_000


@cache
def store():
    return get_typestore(Stores.ROS2_JAZZY)


def make(kind, **fields):
    package, name = kind.split("/")
    return store().types[f"{package}/msg/{name}"](**fields)


def at(t):
    return START_NS + round(t * 1e9)


def header(stamp_ns, frame=""):
    stamp = make("builtin_interfaces/Time", sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9)
    return make("std_msgs/Header", stamp=stamp, frame_id=frame)


def joint_state(stamp_ns, names, position, velocity=(), effort=(), frame=""):
    arrays = {"position": position, "velocity": velocity, "effort": effort}
    arrays = {key: np.array(values, dtype=float) for key, values in arrays.items()}
    stamped = header(stamp_ns, frame)
    return make("sensor_msgs/JointState", header=stamped, name=list(names), **arrays)


def float_array(values):
    layout = make("std_msgs/MultiArrayLayout", dim=[], data_offset=0)
    return make("std_msgs/Float64MultiArray", layout=layout, data=np.array(values, dtype=float))


def trajectory(stamp_ns, names, points):
    """`points` are pairs of seconds from the start and positions."""
    unset = dict.fromkeys(("velocities", "accelerations", "effort"), np.zeros(0))
    made = [
        make(
            "trajectory_msgs/JointTrajectoryPoint",
            positions=np.array(positions, dtype=float),
            time_from_start=make(
                "builtin_interfaces/Duration", sec=int(t), nanosec=round(t % 1 * 1e9)
            ),
            **unset,
        )
        for t, positions in points
    ]
    kind = "trajectory_msgs/JointTrajectory"
    return make(kind, header=header(stamp_ns), joint_names=list(names), points=made)


def pose(stamp_ns, x, w, frame="base"):
    position = make("geometry_msgs/Point", x=x, y=0.2, z=0.3)
    orientation = make("geometry_msgs/Quaternion", x=0.0, y=0.0, z=0.0, w=w)
    inner = make("geometry_msgs/Pose", position=position, orientation=orientation)
    return make("geometry_msgs/PoseStamped", header=header(stamp_ns, frame), pose=inner)


def raw_image(stamp_ns, pixels, encoding, padding=0):
    height, width = pixels.shape[:2]
    rows = np.pad(pixels.reshape(height, -1).view(np.uint8), ((0, 0), (0, padding)))
    size = {"height": height, "width": width, "step": rows.shape[1], "is_bigendian": 0}
    return make(
        "sensor_msgs/Image", header=header(stamp_ns), encoding=encoding, data=rows.ravel(), **size
    )


def packed_image(stamp_ns, pixels, kind="jpeg"):
    Image.fromarray(pixels).save(file := BytesIO(), kind)
    data = np.frombuffer(file.getvalue(), np.uint8)
    return make("sensor_msgs/CompressedImage", header=header(stamp_ns), format=kind, data=data)


def angles(t):
    return np.array([0.0, -1.5, 1.0, 2.5]) + 0.2 * np.sin(np.multiply.outer(t, [1, 2, 3, 4]))


def picture(number):
    """Red on the left. On the right, a grey that tells the frame's number."""
    pixels = np.full((32, 48, 3), 20 + 4 * number, np.uint8)
    pixels[:, :24] = (200, 30, 30)
    return pixels


def robot_messages(clock_offset_ns=0):
    """Two seconds, as (topic, seconds, message). The driver sorts its joints by name."""
    order = np.argsort(JOINTS)
    for t in np.arange(201) / 100:
        stamp_ns = at(t) + clock_offset_ns
        names, nans = np.array(JOINTS)[order].tolist(), [np.nan] * 4
        yield "/joint_states", t, joint_state(stamp_ns, names, angles(t)[order], order, nans)
        yield "/forward_position_controller/commands", t, float_array(angles(t + 0.02))
        yield "/tcp_pose_broadcaster/pose", t, pose(stamp_ns, t / 10, 1.0 if t < 1 else -1.0)
    for number, t in enumerate(np.arange(51) / 25):
        stamp_ns = at(t) + clock_offset_ns
        knuckle = 0.8 * np.clip(t - 0.6, 0, 0.5) / 0.5 - 0.8 * np.clip(t - 1.5, 0, 0.4) / 0.4
        yield "/joint_states", t, joint_state(stamp_ns, [KNUCKLE, "rail_finger"], [knuckle, t])
        yield "/top/image_raw", t, raw_image(stamp_ns, picture(number)[..., ::-1].copy(), "bgr8", 4)
        other_view = picture(number)
        other_view[:, 20:28] = 255
        yield "/wrist/image_raw/compressed", t, packed_image(stamp_ns, other_view)
        yield "/battery", t, make("std_msgs/Float32", data=24.0 - number)
    yield "/gripper/target_width", 0.6, make("std_msgs/Float32", data=0.0)
    yield "/gripper/target_width", 1.5, make("std_msgs/Float32", data=1.0)
    yield "/chatter", 1.0, make("std_msgs/String", data="hello")
    yield "/top/depth", 1.0, raw_image(at(1), np.ones((32, 48), np.uint16), "16UC1")


def saved_mapping(folder, mapping):
    (path := folder / "mapping.yaml").write_text(yaml.safe_dump(mapping))
    return path


def mapped_source(bag, folder, mapping=None):
    """Open a bag with a mapping, or with the one that is proposed for it."""
    return open_bag(bag, saved_mapping(folder, mapping or open_bag(bag).details()["mapping"]))


def mapped_take(bag, folder, mapping=None):
    return mapped_source(bag, folder, mapping).read(bag.name)


def write_bag(path, messages, storage="mcap", compression="none"):
    ordered = sorted(messages, key=lambda entry: entry[1])
    return write_serialised(
        path,
        (
            (topic, m.__msgtype__, at(t) + DELAY_NS, store().serialize_cdr(m, m.__msgtype__))
            for topic, t, m in ordered
        ),
        storage,
        compression,
    )


def write_serialised(path, entries, storage="mcap", compression="none"):
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if compression != "none":
        writer.set_compression(CompressionMode[compression.upper()], CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, kind, received_ns, data in entries:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store())
            writer.write(connections[topic], received_ns, data)
    return path
