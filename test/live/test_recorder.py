"""The recorder as a process, fed numbered messages over DDS."""

import importlib.util
import itertools
import resource
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import String

from bag_reader import BagError, read_bag
from demoforge_core.streams.documents import TakeEvent, take_index
from demoforge_core.task import load_task
from demoforge_record.bags.folders import BagFolders
from demoforge_record.bags.writers import WRITERS
from demoforge_record.recorder.stop_reply import MIN_TAKE_S
from demoforge_ros import topics
from demoforge_ros.messages.qos import message_class
from demoforge_ros.node.polled import Polled
from demoforge_ros.node.recorder_watch import RecorderWatch

JOINT_STATES, COMMAND = topics.JOINT_STATES.of("arm"), topics.COMMAND.of("arm")


class Stream:
    """Publishes numbered messages whenever the graph waits."""

    def __init__(self, graph, topic, names=()):
        self.sent, self._names = 0, list(names)
        self._graph, self._topic = graph, topic
        self._publisher = graph.publisher(topic)
        self.timer = graph.probe.create_timer(0.004, self.publish)

    def publish(self):
        message = message_class(self._topic)(name=self._names, position=[float(self.sent)])
        self._publisher.publish(message)
        self.sent += 1

    def close(self):
        self.timer.cancel()
        self._graph.probe.destroy_publisher(self._publisher)

    def send(self, count):
        goal = self.sent + count
        self._graph.until(lambda: self.sent >= goal)

    def assert_in(self, bag, first, end):
        name = f"{self._graph.namespace}/{self._topic.name}"
        numbers = [int(found.message.position[0]) for found in read_bag(bag, {name})]
        assert all(b == a + 1 for a, b in itertools.pairwise(numbers))
        assert numbers[0] < first < end <= numbers[-1] + 1


def wait_for(graph, health):
    graph.until(lambda: health in graph.health("recorder"), f"the recorder to say {health}")


def succeed(graph, service, value=None):
    reply = graph.call(service, value)
    assert reply.success, reply.message
    return reply.message


def refusal(graph, service, value=None):
    reply = graph.call(service, value)
    assert not reply.success, reply.message
    return reply.message


def texts(graph, bag, topic):
    return [found.message.data for found in read_bag(bag, {f"{graph.namespace}/{topic.name}"})]


def salvage(graph, bag):
    """The numbers that can be read from a bag that has no end."""
    with suppress(BagError):
        for found in read_bag(bag, {f"{graph.namespace}/{JOINT_STATES.name}"}):
            yield int(found.message.position[0])


def parsed(events):
    """Without the problems, which a busy machine may add by holding up the test's streams."""
    found = (TakeEvent.from_json(text, "an event") for text in events)
    return [event for event in found if event.event != "problem"]


def stop_after_a_while(graph):
    """Keep a take that is too long for a double Enter."""
    due_s = time.monotonic() + MIN_TAKE_S
    graph.until(lambda: time.monotonic() > due_s)
    return succeed(graph, topics.STOP, True)


def ready_recorder(graph, dataset, **parameters):
    process = graph.start("recorder", out=dataset, **parameters)
    streams = Stream(graph, JOINT_STATES), Stream(graph, COMMAND)
    wait_for(graph, "ready")
    return process, streams


@pytest.mark.parametrize("writer", WRITERS)
def test_takes_back_to_back_miss_no_message(graph, tmp_path, writer):
    if writer == "rosbag2" and not importlib.util.find_spec("rosbag2_py"):
        pytest.skip("rosbag2_py is not installed")
    folders = BagFolders(tmp_path / "dataset")
    (folders.dataset / "takes/take_06_20261225_101512").mkdir(parents=True)
    scene = graph.publisher(topics.SIM_SCENE)
    scene.publish(String(data="the scene"))
    published = graph.listen(topics.TAKE_EVENTS)
    process, streams = ready_recorder(graph, folders.dataset, writer=writer, operator="first shift")
    takes = []
    for keep in (True, False):
        name = succeed(graph, topics.START)
        first = [stream.sent for stream in streams]
        wait_for(graph, f"recording {name}")
        assert name in refusal(graph, topics.START)
        changes = {"operator": "second shift", "instruction": "Again", "notes": "dim light"}
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in changes.items()]
        request = SetParameters.Request(parameters=parameters)
        graph.request("recorder/set_parameters", SetParameters, request)
        streams[0].send(200)
        takes.append((name, first, [stream.sent for stream in streams]))
        succeed(graph, topics.STOP, keep)
    graph.until(lambda: len(parsed(m.data for m in published)) == 4, "the events")

    events = parsed(message.data for message in published)
    for bag, (name, first, end) in zip(folders.finished(), takes, strict=True):
        assert bag.name == name
        for stream, *span in zip(streams, first, end, strict=True):
            stream.assert_in(bag, *span)
        assert texts(graph, bag, topics.SIM_SCENE) == ["the scene"]
        own = [event for event in events if event.take == name]
        assert parsed(texts(graph, bag, topics.TAKE_EVENTS)) == own
    assert [take_index(name) for name, *_ in takes] == [7, 8]
    assert [(e.operator, e.instruction, e.notes) for e in events[::2]] == [
        ("first shift", load_task("carrot_in_pot").instruction, ""),
        ("second shift", "Again", "dim light"),
    ]
    assert [event.verdict for event in events[1::2]] == ["keep", "reject"]
    assert process.stop() == 0
    assert sorted((folders.dataset / "bags").iterdir()) == folders.finished()


def test_a_start_is_refused_in_the_name_of_the_peer_that_is_missing(graph, tmp_path):
    def is_refused_for(peer):
        wait_for(graph, peer)
        assert peer in refusal(graph, topics.START)

    info = graph.publisher(topics.LEADER_INFO.of("arm"))
    graph.publisher(topics.CONTROL_SNAPSHOT.of("arm"))
    graph.start("recorder")
    is_refused_for("metadata_writer (take/dataset)")
    graph.publisher(topics.DATASET).publish(String(data=str(tmp_path)))
    is_refused_for("(arm/joint_states)")
    Stream(graph, JOINT_STATES)
    is_refused_for("controller (arm/command)")
    command = Stream(graph, COMMAND)
    is_refused_for("leader (arm/leader/info)")
    info.publish(String(data="{}"))
    wait_for(graph, "ready")
    command.timer.cancel()
    is_refused_for("controller (arm/command)")


def test_a_latched_message_is_left_out_once_its_publisher_has_gone(graph, tmp_path):
    folders = BagFolders(tmp_path)
    script = graph.publisher(topics.SCRIPT)
    script.publish(String(data="a script"))
    ready_recorder(graph, tmp_path)

    def scripts_in_a_take():
        bag = tmp_path / "bags" / succeed(graph, topics.START)
        stop_after_a_while(graph)
        graph.until(lambda: bag in folders.finished(), "the bag")
        return texts(graph, bag, topics.SCRIPT)

    assert scripts_in_a_take() == ["a script"]
    graph.probe.destroy_publisher(script)
    graph.until(lambda: not scripts_in_a_take(), "a take without the script")


def test_a_take_is_discarded_restored_and_rejected(graph, tmp_path):
    folders = BagFolders(tmp_path)
    published = graph.listen(topics.TAKE_EVENTS)
    ready_recorder(graph, tmp_path)
    for service in (topics.DISCARD, topics.UNDO_DISCARD, topics.REJECT_PREVIOUS):
        refusal(graph, service)
    assert "no take" in refusal(graph, topics.STOP, True)
    name = succeed(graph, topics.START)
    succeed(graph, topics.DISCARD)
    graph.until(folders.discarded, "a discarded bag")
    assert folders.finished() == []
    assert name in succeed(graph, topics.UNDO_DISCARD)
    assert name in succeed(graph, topics.REJECT_PREVIOUS)
    assert "already rejected" in refusal(graph, topics.REJECT_PREVIOUS)
    graph.until(lambda: folders.finished() and len(parsed(m.data for m in published)) == 4)
    events = [(event.event, event.take) for event in parsed(m.data for m in published)]
    assert events == [(event, name) for event in ("start", "discard", "restore", "reject")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_take_keeps_it(graph, tmp_path, number):
    process, (joints, _) = ready_recorder(graph, tmp_path)
    succeed(graph, topics.START)
    first = joints.sent
    joints.send(100)
    assert process.stop(number) == 0
    assert "Traceback" not in process.output
    (bag,) = BagFolders(tmp_path).finished()
    joints.assert_in(bag, first, joints.sent)
    _, stop = parsed(texts(graph, bag, topics.TAKE_EVENTS))
    assert (stop.event, stop.verdict) == ("stop", "keep")
    assert stop.problems[0].startswith("interrupted: ")


def test_a_disk_that_fills_ends_the_take_and_keeps_what_was_written(graph, tmp_path):
    process, (joints, _) = ready_recorder(graph, tmp_path)
    name = succeed(graph, topics.START)
    first, bag = joints.sent, tmp_path / "bags/open" / name
    joints.send(50)
    end = joints.sent
    graph.until(lambda: max(salvage(graph, bag), default=0) >= end, "the messages to be flushed")
    # The kernel now refuses to let a file grow, as it does on a full disk.
    (size,) = (file.stat().st_size + 100 for file in bag.iterdir())
    resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, (size, size))
    wait_for(graph, f"{name} was not finished")
    assert "File too large" in refusal(graph, topics.STOP, True)
    assert "stays in bags/open" in refusal(graph, topics.START)
    assert set(range(first, end)) <= set(salvage(graph, bag))
    assert "Traceback" not in process.output


def test_a_silent_node_is_named_and_an_overflow_is_counted_to_the_message(graph, tmp_path):
    process, (joints, command) = ready_recorder(graph, tmp_path, low_space_mb=1e12)
    wait_for(graph, "ready; low space")
    bag = tmp_path / "bags" / succeed(graph, topics.START)
    command.timer.cancel()
    wait_for(graph, "the controller went silent (arm/command)")
    process.popen.send_signal(signal.SIGSTOP)
    for _ in range(3000):
        joints.publish()
    process.popen.send_signal(signal.SIGCONT)
    joints.send(50)
    wait_for(graph, "messages were lost")
    assert succeed(graph, topics.STOP, True).startswith(f"damaged {bag.name}: ")
    assert "[WARN]" in next(line for line in process.output.splitlines() if "is damaged" in line)

    topic = f"{graph.namespace}/{JOINT_STATES.name}"
    numbers = [int(found.message.position[0]) for found in read_bag(bag, {topic})]
    events = [TakeEvent.from_json(text, "") for text in texts(graph, bag, topics.TAKE_EVENTS)]
    missing = numbers[-1] - numbers[0] + 1 - len(numbers)
    assert sum(event.lost.get(topic, 0) for event in events) == missing > 0
    assert any("went silent" in text for event in events for text in event.problems)


def test_a_double_enter_is_set_aside_and_can_be_brought_back(graph, tmp_path):
    folders = BagFolders(tmp_path)
    ready_recorder(graph, tmp_path)

    def press_twice():
        """A busy machine may stretch the take."""
        name = succeed(graph, topics.START)
        reply = succeed(graph, topics.STOP, True)
        return reply.startswith(f"discarded {name}: it lasted only 0.") and name

    name = graph.until(press_twice, "a short take")
    assert [bag.name for bag in folders.discarded()] == [name]
    assert succeed(graph, topics.UNDO_DISCARD) == f"restored {name}"
    graph.until(lambda: folders.place(name).exists(), "the bag")


def test_a_take_waits_for_the_inputs_since_the_last_snapshot_also_after_a_restart(graph, tmp_path):
    ready_recorder(graph, tmp_path)
    topic = topics.LEADER.of("arm")
    for _ in ("first start", "restart"):
        leader = Stream(graph, topic)
        leader.timer.cancel()
        wait_for(graph, "waiting for the leader")
        leader.timer.reset()
        bag = tmp_path / "bags" / graph.press(topics.START)
        succeed(graph, topics.STOP, False)
        heard_ns = next(read_bag(bag, {f"{graph.namespace}/{topic.name}"})).received_ns
        start = parsed(texts(graph, bag, topics.TAKE_EVENTS))[0]
        assert start.stamp_ns - heard_ns > topics.SNAPSHOT_PERIOD_S * 1e9
        leader.close()
        wait_for(graph, "waiting for the leader")


@pytest.mark.parametrize("first_to_leave", ["ours", "theirs"])
@pytest.mark.slow
def test_it_never_follows_another_rigs_dataset(graph, tmp_path, first_to_leave):
    def writer(folder):
        publisher = graph.publisher(topics.DATASET)
        publisher.publish(String(data=str(tmp_path / folder)))
        return publisher

    def dataset_of_a_take():
        name = graph.press(topics.START)
        stop_after_a_while(graph)
        (bag,) = tmp_path.glob(f"*/bags/{name}")
        return bag.parents[1].name

    writers = {"ours": writer("ours")}
    graph.start("recorder")
    Stream(graph, JOINT_STATES), Stream(graph, COMMAND)
    assert dataset_of_a_take() == "ours"

    open_take = graph.press(topics.START)
    writers["theirs"] = writer("theirs")
    wait_for(graph, "second_publisher")
    reply = stop_after_a_while(graph)
    assert reply.startswith(f"damaged {open_take}: ")
    assert "take/dataset has 2 publishers" in reply
    for service in (topics.START, topics.REJECT_PREVIOUS, topics.UNDO_DISCARD):
        assert refusal(graph, service).startswith("second_publisher")

    graph.probe.destroy_publisher(writers.pop(first_to_leave))
    wait_for(graph, f"ready; not recording into {tmp_path / 'theirs'}")
    assert dataset_of_a_take() == "ours"
    assert not (tmp_path / "theirs").exists()

    graph.probe.destroy_publisher(*writers.values())
    writer("restarted")
    wait_for(graph, "waiting for metadata_writer")
    assert dataset_of_a_take() == "restarted"


@pytest.mark.slow
def test_a_new_node_learns_when_the_recorder_hears_it_or_that_there_is_none(graph, tmp_path):
    actions = graph.publisher(topics.POLICY_ACTION.of("arm"))
    unrecorded = graph.publisher(topics.POLICY_ACTION.of("another_arm"))
    watch = RecorderWatch(graph.probe, [actions])
    assert not watch.misses_nothing()
    graph.until(watch.misses_nothing, "discovery to find no recorder")

    ready_recorder(graph, tmp_path)
    bag = tmp_path / "bags" / succeed(graph, topics.START)
    graph.probe.destroy_publisher(actions)
    actions = graph.publisher(topic := topics.POLICY_ACTION.of("arm"))
    graph.until(RecorderWatch(graph.probe, [actions]).misses_nothing, "the recorder to hear it")
    actions.publish(message_class(topic)(position=[1.0]))
    assert not RecorderWatch(graph.probe, [unrecorded]).misses_nothing()
    stop_after_a_while(graph)
    assert len(list(read_bag(bag, {f"{graph.namespace}/{topic.name}"}))) == 1


def test_without_sequence_numbers_it_counts_ticks_and_says_what_it_cannot_count(graph, tmp_path):
    script = Path(__file__).parents[1] / "support/unnumbered_dds.py"
    graph.start([sys.executable, script], out=tmp_path)
    Stream(graph, JOINT_STATES), Stream(graph, COMMAND)
    control = Stream(graph, topics.CONTROL_STATE.of("arm"), names=["tick"])
    bag = tmp_path / "bags" / graph.press(topics.START)
    graph.until(lambda: "no sequence numbers" in graph.values("recorder")["lost_messages"])
    control.send(50)
    control.sent += 7
    wait_for(graph, "messages were lost")
    stop_after_a_while(graph)
    events = [TakeEvent.from_json(text, "") for text in texts(graph, bag, topics.TAKE_EVENTS)]
    assert [e.lost for e in events if e.lost] == [{f"{graph.namespace}/arm/control_state": 7}]
    (remark,) = next(event for event in events if event.event == "stop").problems
    assert remark.startswith("this DDS gives no sequence numbers")


def test_dds_can_be_asked_for_the_messages_that_it_has_lost(graph):
    polled, stream = Polled(graph.probe, JOINT_STATES), Stream(graph, JOINT_STATES)
    graph.until(polled.take, "a message")
    assert (polled.is_numbered, polled.reported_losses()) == (True, 0)
    stream.close()
    polled.close()


def test_an_unknown_writer_is_refused_at_start_up(graph):
    process = graph.start("recorder", writer="sqlite")
    assert process.wait() == 1
    assert "Error: no writer 'sqlite'. Writers: mcap, rosbag2." in process.output
