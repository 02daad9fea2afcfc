"""The tracked input in a ROS 2 bag, in any one namespace."""

from collections.abc import Iterator
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.tracked_input import TrackedPose
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import decode as decode_record
from demoforge_record.playback.schedule import Heard
from demoforge_ros import topics
from demoforge_ros.messages import decode


def read(path: Path) -> Iterator[Heard]:
    bag = Bag(path)
    if bag.damage:
        raise DemoforgeError(str(bag.damage[0]))
    wanted = [*topics.INPUT_POSES.items(), *topics.INPUT_JOYS.items()]
    parts = {
        name: part
        for name, kind in bag.types.items()
        for part, topic in wanted
        if name.endswith(f"/{topic.name}") and kind == topic.type
    }
    if len(spaces := {name.rpartition("input/")[0] for name in parts}) > 1:
        raise DemoforgeError(f"{path}: holds the input of several rigs: {', '.join(spaces)}.")
    for record in bag.records(parts):
        part, message = parts[record.topic.name], decode_record(record)
        if record.topic.type == topics.INPUT_POSE.type:
            pose = decode.pose(message)
            yield part, TrackedPose(pose.stamp_ns, pose.values, decode.input_frame(message))
            continue
        try:
            yield part, decode.controls(message)
        except decode.BadMessageError:
            continue
