import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import Writer as PlainWriter
from mcap_ros2.writer import Writer

from bag_reader import BagError, bag_topics, read_bag

UPSTREAM = Path(__file__).resolve().parents[4] / "shared/data/rosbag2/mcap"
upstream = pytest.mark.skipif(not UPSTREAM.is_dir(), reason="../shared/data/rosbag2 is absent")


def write_file(path, values, type_name="std_msgs/msg/Int32", definition="int32 data", topic="/n"):
    with path.open("wb") as file, Writer(file) as writer:
        schema = writer.register_msgdef(type_name, definition)
        for time_ns, value in enumerate(values):
            writer.write_message(topic, schema, {"data": value}, time_ns, time_ns)
    return path


def values(folder, topics=None):
    return [found.message.data for found in read_bag(folder, topics)]


@upstream
@pytest.mark.parametrize("name", ["cdr_test", "talker", "wbag"])
def test_upstream_bags_read_as_their_metadata_says(name):
    metadata = yaml.safe_load((UPSTREAM / name / "metadata.yaml").read_text())
    listed = metadata["rosbag2_bagfile_information"]["topics_with_message_count"]
    types = {entry["topic_metadata"]["name"]: entry["topic_metadata"]["type"] for entry in listed}
    read = [found.topic for found in read_bag(UPSTREAM / name)]
    assert bag_topics(UPSTREAM / name) == types
    assert [read.count(topic) for topic in types] == [entry["message_count"] for entry in listed]


@upstream
def test_a_missing_part_of_a_split_bag_is_named(tmp_path):
    shutil.copytree(UPSTREAM / "wbag", tmp_path / "bag", ignore=lambda *_: ["wbag_3.mcap"])
    with pytest.raises(BagError, match=r"wbag_3\.mcap"):
        list(read_bag(tmp_path / "bag"))


def test_split_files_are_read_in_the_order_of_their_numbers(tmp_path):
    for number in range(12):
        write_file(tmp_path / f"bag_{number}.mcap", [number])
    assert values(tmp_path) == list(range(12))


def test_each_file_is_decoded_with_its_own_schemas(tmp_path):
    write_file(tmp_path / "bag_0.mcap", [7])
    write_file(tmp_path / "bag_1.mcap", ["seven"], "std_msgs/msg/String", "string data", "/text")
    assert values(tmp_path) == [7, "seven"]
    assert values(tmp_path, {"/text"}) == ["seven"]
    assert values(tmp_path, ()) == []


def test_a_topic_that_cannot_be_decoded_matters_only_if_asked_for(tmp_path):
    with (tmp_path / "bag_0.mcap").open("wb") as file:
        writer = PlainWriter(file)
        writer.start()
        writer.add_message(writer.register_channel("/odd", "json", 0), 1, b"{}", 1)
        writer.finish()
    assert values(tmp_path, {"/n"}) == []
    with pytest.raises(BagError, match=r"bag_0\.mcap: /odd"):
        values(tmp_path)


@pytest.mark.parametrize("read", [values, bag_topics])
def test_what_is_not_a_bag_is_named(tmp_path, read):
    with pytest.raises(BagError, match="absent: no such bag"):
        read(tmp_path / "absent")
    with pytest.raises(BagError, match=r"holds no \.mcap"):
        read(tmp_path)
    (tmp_path / "metadata.yaml").write_text("[")
    with pytest.raises(BagError, match=r"metadata\.yaml: damaged"):
        read(tmp_path)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = write_file(tmp_path_factory.mktemp("bag") / "bag_0.mcap", range(50))
    return path, path.read_bytes()


@given(data=st.data())
def test_a_file_cut_anywhere_is_refused_by_name(whole, data):
    path, content = whole
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    for read in (values, bag_topics):
        with pytest.raises(BagError, match=r"bag_0\.mcap"):
            read(path.parent)


@given(data=st.data(), flip=st.integers(1, 255))
def test_a_changed_byte_never_changes_what_is_read(whole, data, flip):
    path, content = whole
    changed = bytearray(content)
    changed[data.draw(st.integers(0, len(content) - 1))] ^= flip
    path.write_bytes(changed)
    try:
        read = values(path.parent)
    except BagError:
        return
    assert read == list(range(50))


def test_reading_imports_no_ros():
    code = "import sys, demoforge_record.bags.bag; sys.exit('rclpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
