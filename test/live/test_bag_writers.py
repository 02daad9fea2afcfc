"""One set of tests for every writer, and upstream's own tools on what they write."""

import importlib.util
import random
import re
import resource
import shutil
import subprocess
import sys

import pytest
import yaml
from mcap.reader import NonSeekingReader, make_reader
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from bag_reader import bag_topics, read_bag
from demoforge_core.errors import DemoforgeError
from demoforge_record.bags.definitions import message_definition
from demoforge_record.bags.writers import WRITERS, BagTopic, find_writer
from demoforge_ros import topics
from demoforge_ros.messages.qos import message_class

START_NS = 1_800_000_000_000_000_000
STEP_NS = 4_000_000
COUNT = 50

needs_ros2 = pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 is not installed")


@pytest.fixture(params=WRITERS)
def writer(request):
    if request.param == "rosbag2" and not importlib.util.find_spec("rosbag2_py"):
        pytest.skip("rosbag2_py is not installed")
    return find_writer(request.param)


def messages(namespace=""):
    scene = BagTopic(f"{namespace}/sim/scene", topics.SIM_SCENE.type, latched=True, depth=1)
    joints = BagTopic(f"{namespace}/arm/joint_states", topics.JOINT_STATES.type)
    yield scene, START_NS, serialize_message(String(data="a scène"))
    for number in range(COUNT):
        message = JointState(name=["elbow"], position=[float(number)])
        yield joints, START_NS + (number + 1) * STEP_NS, serialize_message(message)


def write(writer, folder, content):
    content = list(content)
    bag = writer(folder)
    bag.write(content[:10])
    bag.flush()
    bag.write(content[10:])
    bag.close()
    return folder


@pytest.fixture
def bag(writer, tmp_path):
    return write(writer, tmp_path / "take_01", messages())


def test_what_is_written_reads_back_in_order(bag):
    scene, *joints = read_bag(bag)
    assert (scene.topic, scene.type) == ("/sim/scene", "std_msgs/msg/String")
    assert (scene.received_ns, scene.message.data) == (START_NS, "a scène")
    assert [found.message.position[0] for found in joints] == list(range(COUNT))
    assert joints[-1].received_ns == START_NS + COUNT * STEP_NS
    assert bag_topics(bag) == {scene.topic: scene.type, joints[0].topic: joints[0].type}


def test_every_recorded_type_decodes_from_the_bag_alone(writer, tmp_path):
    kinds = {kind.type: kind for kind in (*topics.RECORDED_FOR_AN_ARM, *topics.RECORDED_ONCE)}
    sent = {name: message_class(kind)() for name, kind in kinds.items()}
    trajectory = sent[topics.SIM_STATE.type]
    point = message_class(topics.Topic("", "trajectory_msgs/msg/JointTrajectoryPoint"))
    trajectory.points = [point(positions=[1.5])]
    content = [(BagTopic(f"/{n}", n), START_NS, serialize_message(m)) for n, m in sent.items()]
    read = {m.type: m.message for m in read_bag(write(writer, tmp_path / "bag", content))}
    assert read.keys() == sent.keys()
    assert list(read[topics.SIM_STATE.type].points[0].positions) == [1.5]
    assert read[topics.TCP_POSE.type].pose.orientation.w == 1


def test_the_metadata_gives_counts_times_hashes_and_latching(bag):
    about = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert about["message_count"] == COUNT + 1
    assert about["starting_time"]["nanoseconds_since_epoch"] == START_NS
    assert about["duration"]["nanoseconds"] == COUNT * STEP_NS
    assert about["relative_file_paths"] == ["take_01_0.mcap"]
    for entry in about["topics_with_message_count"]:
        topic = entry["topic_metadata"]
        offered = topic["offered_qos_profiles"]
        (qos,) = yaml.safe_load(offered) if about["version"] <= 8 else offered
        is_scene = topic["name"] == "/sim/scene"
        assert (qos["durability"] in (1, "transient_local")) == is_scene
        assert entry["message_count"] == (1 if is_scene else COUNT)
        assert re.fullmatch("RIHS01_[0-9a-f]{64}", topic["type_description_hash"])


def test_chunks_are_compressed(bag):
    with (bag / "take_01_0.mcap").open("rb") as file:
        chunks = make_reader(file).get_summary().chunk_indexes
    assert {chunk.compression for chunk in chunks} == {"zstd"}


def test_a_bag_holds_no_absolute_path(bag, tmp_path):
    for file in bag.iterdir():
        for path in (tmp_path.parent, sys.prefix, "/tmp/"):
            assert str(path).encode() not in file.read_bytes()


def test_an_existing_folder_is_not_overwritten(writer, bag):
    with pytest.raises(OSError, match="exists"):
        writer(bag)
    assert len(list(read_bag(bag))) == COUNT + 1


def test_a_bag_that_did_not_fit_never_passes_for_complete(writer, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    bag = writer(tmp_path / "bag")
    noise = serialize_message(String(data=random.Random(0).randbytes(10**6).hex()))

    def fill():
        # The kernel refuses to let a file grow past this, as it does on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
        try:
            bag.write([(BagTopic("/noise", "std_msgs/msg/String"), START_NS, noise)])
            bag.close()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.raises(OSError, match=r"too large|cut off"):
        fill()
    bag.abandon()


def test_flushed_messages_are_on_disk_before_the_bag_is_closed(tmp_path):
    bag = find_writer("mcap")(tmp_path / "bag")
    # Made once: CDR's padding holds whatever was in memory.
    content = list(messages())
    bag.write(content)
    bag.flush()
    with (tmp_path / "bag/bag_0.mcap").open("rb") as file:
        records = NonSeekingReader(file).iter_messages(log_time_order=False)
        assert [next(records)[2].data for _ in range(COUNT + 1)] == [m[2] for m in content]
    bag.abandon()


def test_an_unknown_or_absent_writer_is_refused_with_the_fix(monkeypatch):
    with pytest.raises(DemoforgeError, match="Writers: mcap, rosbag2"):
        find_writer("sqlite")
    monkeypatch.setitem(sys.modules, "rosbag2_py", None)
    with pytest.raises(DemoforgeError, match=r"needs rosbag2_py.*writer:=mcap"):
        find_writer("rosbag2")


def test_a_type_that_is_not_installed_is_named():
    with pytest.raises(DemoforgeError, match="absent_msgs/msg/Thing"):
        message_definition("absent_msgs/msg/Thing")


@needs_ros2
def test_ros2_bag_info_counts_every_topic(bag):
    info = subprocess.run(["ros2", "bag", "info", bag], capture_output=True, text=True, check=True)
    assert f"/arm/joint_states | Type: sensor_msgs/msg/JointState | Count: {COUNT} " in info.stdout
    assert "/sim/scene | Type: std_msgs/msg/String | Count: 1 " in info.stdout


@needs_ros2
def test_ros2_bag_play_sends_every_message_and_latches_the_scene(writer, graph, tmp_path):
    content = list(messages(graph.namespace))
    # These keep the player, and so its latched scene, alive. It heeds a signal only between two.
    pulse = BagTopic(f"{graph.namespace}/pulse", "std_msgs/msg/String")
    content += [(pulse, START_NS + n * 10**8, serialize_message(String())) for n in range(3, 2000)]
    bag = write(writer, tmp_path / "bag", content)
    joints = graph.listen(topics.JOINT_STATES.of("arm"))
    name = f"__ns:={graph.namespace}"
    options = ["--start-paused", "--disable-keyboard-controls", "--remap", name]
    graph.run("ros2", "bag", "play", bag, *options)
    (subscription,) = (s for s in graph.probe.subscriptions if "joint_states" in s.topic_name)
    graph.until(subscription.get_publisher_count, "the player")
    resume = importlib.import_module("rosbag2_interfaces.srv").Resume
    graph.request("rosbag2_player/resume", resume, resume.Request())
    graph.until(lambda: len(joints) == COUNT, "every message")
    assert [message.position[0] for message in joints] == list(range(COUNT))
    scenes = graph.listen(topics.SIM_SCENE)
    assert graph.until(lambda: scenes, "the latched scene")[0].data == "a scène"
