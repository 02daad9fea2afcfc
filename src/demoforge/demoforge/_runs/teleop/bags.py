"""`teleop record` and `replay`: `ros2 bag` where it exists, and our own nodes otherwise."""

import importlib.util
import os
import re
from collections.abc import Sequence
from pathlib import Path

from demoforge._doctor.catalog import package_prefix
from demoforge._runs.job import OWN_PATIENCE_S, BackgroundJob, NewDataset, module_command, slug
from demoforge._runs.teleop.ros2 import Ros2, local_discovery, require_ros2, sourced_ros2
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_data.dataset.catalog import find_dataset, new_path
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.session import session_bag
from demoforge_data.files.confinement import confined
from demoforge_data.video.h264 import Size
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_record.bags.listing import METADATA, is_bag, list_bag
from demoforge_record.bags.session import UNRECORDED
from demoforge_record.bags.storage import ROS1_SUFFIX
from demoforge_record.playback.leader_cues import leader_namespace

_TOPIC = re.compile(r"(/[A-Za-z_][A-Za-z0-9_]*)+")
_MAX_TOPIC = 247
_EXTRA = ", or install the `ros` extra (pip install 'demoforge[ros]')"


def recording_job(
    name: str,
    out: Path | None,
    force: bool,
    video_size: str | None,
    topics: Sequence[str],
    extra: Sequence[str],
) -> BackgroundJob:
    """Make the job that records topics into a new dataset, and then builds its takes."""
    if video_size is not None:
        Size.parse(video_size)
    out = (out or new_path(slug(name))).absolute()
    folder = DatasetOutput(out, force).location
    names, bag = _topic_names(topics), session_bag(folder)
    if {"-o", "--output"} & {word.partition("=")[0] for word in extra}:
        raise DemoforgeError("the bag goes into the dataset. Name that one with --out.")
    if ros2 := _ros2_bag():
        chosen = ("--topics", *names) if names else ("-a",)
        # It takes only the last of these, so a user's own still holds.
        unrecorded = () if names else ("--exclude-regex", UNRECORDED)
        command = (ros2.program, "bag", "record", *chosen, "-o", str(bag), *unrecorded, *extra)
    else:
        _refuse(extra, "record")
        command = module_command("demoforge_record.nodes.topic_recorder", bag, *names)
    build_takes = module_command(
        "demoforge_formats.rosbag2.session_takes", folder, video_size or ""
    )
    return BackgroundJob(
        name,
        "bag",
        command,
        "ros2" if ros2 else "demoforge",
        environment=ros2.environment if ros2 else local_discovery(),
        dataset=NewDataset(out, name, "teleop", "recording", {"topics": names}, force),
        ready=bag,
        afterwards=build_takes,
        patience_s=OWN_PATIENCE_S,
    )


def replay_job(
    query: str, rate: float, loop: bool, leader: bool, topics: Sequence[str], extra: Sequence[str]
) -> BackgroundJob:
    bag, names = _find_bag(query), _topic_names(topics)
    if list_bag(bag).files[0].suffix == ROS1_SUFFIX:
        raise DemoforgeError(f"{bag} is a ROS 1 bag, which can be imported but not played.")
    if names or leader:
        held = Bag(bag)
        for name in set(names) - set(held.types):
            raise DemoforgeError(f"{bag}: {UnknownNameError('topic', name, sorted(held.types))}")
        if leader:
            leader_namespace(held)
    words = [*(["--rate", str(rate)] if rate != 1 else ()), *(["--loop"] if loop else ())]
    words += ["--topics", *names] if names else ()
    # `ros2 bag play` calls no services, and refuses the folder that a killed recorder leaves.
    beyond_ros2 = leader or (bag.is_dir() and not (bag / METADATA).exists())
    if not beyond_ros2 and (ros2 := _ros2_bag()):
        command = (ros2.program, "bag", "play", str(bag), *words, *extra)
        return BackgroundJob("replay", "replay", command, "ros2", environment=ros2.environment)
    _refuse(extra, "play")
    if not importlib.util.find_spec("rclpy"):
        raise DemoforgeError(f"this needs rclpy; source a ROS 2 distro first{_EXTRA}.")
    module = f"demoforge_record.nodes.{'leader' if leader else 'bag'}_player"
    command = module_command(module, bag.absolute(), *words)
    return BackgroundJob("replay", "replay", command, environment=local_discovery())


def _ros2_bag() -> Ros2 | None:
    """Find `ros2 bag`. It is None if our own nodes are to do the work."""
    lacks_the_verb = package_prefix("ros2cli") and not package_prefix("ros2bag")
    if not lacks_the_verb and (ros2 := sourced_ros2()):
        return ros2
    return None if importlib.util.find_spec("rclpy") else require_ros2(_EXTRA)


def _refuse(extra: Sequence[str], verb: str) -> None:
    if extra:
        raise DemoforgeError(
            f"{extra[0]!r} is not an option of demoforge's, and `ros2 bag {verb}` is not in use "
            "here to take it. Leave it out; a topic goes after -t."
        )


def _topic_names(topics: Sequence[str]) -> list[str]:
    names = {topic if topic.startswith("/") else f"/{topic}": topic for topic in topics}
    for name, given in names.items():
        if len(name) > _MAX_TOPIC or not _TOPIC.fullmatch(name):
            raise DemoforgeError(
                f"{given!r} is not a topic's name, such as /arm/joint_states. Give -t for each."
            )
    return list(names)


def _find_bag(query: str) -> Path:
    """Find the bag that a query names: a bag, a dataset that holds one, or a recorded take."""
    path = expand_home(query)
    if query and is_bag(path):
        return path
    try:
        dataset = find_dataset(query)
    except DemoforgeError as error:
        if os.path.exists(path):  # noqa: PTH110 (pathlib raises for a name that is too long)
            raise DemoforgeError(f"{path} is neither a bag nor a dataset.") from None
        hint = "" if "/" in query else f" {error}"
        raise DemoforgeError(f"Bag '{query}' not found.{hint}") from None
    return _only_bag(dataset)


def _only_bag(dataset: DatasetReader) -> Path:
    bags = BagFolders(dataset.path).finished()
    takes = dataset.take_names()
    bags = [bag for bag in bags if [bag.name] == takes] or bags
    if len(bags) == 1:
        return confined(dataset.path, "bags", bags[0].name)
    names = ", ".join(map(str, bags[:10]))
    problem = f"holds {len(bags)} bags. Name one: {names}" if bags else "holds no bag"
    raise DemoforgeError(f"{dataset.path} {problem}.")
