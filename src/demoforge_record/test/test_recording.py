import errno
import itertools
import threading
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from bag_reader import read_bag
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import TakeEvent, take_index
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.folders import BagFolders
from demoforge_record.bags.writers import BagTopic
from demoforge_record.bags.writers.mcap_writer import McapWriter
from demoforge_record.recorder.recent_messages import TICKS_A_SECOND, Arrivals, RecentMessages
from demoforge_record.recorder.recording import Recording

NUMBERS = BagTopic("/numbers", "std_msgs/msg/String")
SCENE = BagTopic("/scene", "std_msgs/msg/String", latched=True)
EVENTS = BagTopic("/events", "std_msgs/msg/String", latched=True)


class FakeRecorder:
    """A recording on a clock of its own, with one numbered message a tick."""

    def __init__(self, dataset, writer=McapWriter):
        self.folders = BagFolders(dataset)
        self.events = []
        self.faults = []
        self.sent = 0
        self.arrived, self.lost = [], Counter()
        self.recent = RecentMessages(self.arrivals, self.now_ns)
        self.recording = Recording(
            self.recent, writer, EVENTS, self.announce, self.on_fault, self.now_ns
        )
        self.recording.use_dataset(dataset)
        self.settle()

    def now_ns(self):
        return 1_800_000_000 * 10**9 + self.sent * 10**9 // TICKS_A_SECOND

    def arrivals(self):
        arrivals, self.arrived, self.lost = Arrivals(self.arrived, self.lost), [], Counter()
        return arrivals

    def receive(self, topic, message):
        self.arrived.append((topic, self.now_ns(), serialize_message(message)))

    def announce(self, event):
        self.events.append(event)
        return serialize_message(String(data=event.model_dump_json()))

    def on_fault(self):
        self.faults.append(self.recording.destination.fault)

    def send(self, topic, text):
        self.receive(topic, String(data=text))

    def run(self, seconds, settle=True):
        for _ in range(round(seconds * TICKS_A_SECOND)):
            self.send(NUMBERS, str(self.sent))
            self.sent += 1
            self.recording.tick()
        if settle:
            self.settle()

    def settle(self):
        self.recording.disk.poll(wait=True)

    def take(self, verdict="keep"):
        self.recording.start()
        return self.recording.stop(verdict)

    def finished(self):
        return [bag.name for bag in self.folders.finished()]


def texts(bag, topic):
    return [found.message.data for found in read_bag(bag, {topic.name})]


def numbers(bag):
    return [int(text) for text in texts(bag, NUMBERS)]


def events(bag):
    return [(e.event, e.take) for e in (TakeEvent.from_json(t, "") for t in texts(bag, EVENTS))]


@pytest.fixture
def rig(tmp_path):
    return FakeRecorder(tmp_path)


def test_a_bag_holds_a_pre_roll_the_take_and_a_post_roll(rig):
    rig.run(5)
    rig.recording.start()
    rig.run(2)
    rig.recording.stop("keep")
    rig.settle()
    assert rig.finished() == []
    rig.run(2)
    (bag,) = rig.folders.finished()
    assert numbers(bag) == list(range(4 * TICKS_A_SECOND, int(7.3 * TICKS_A_SECOND)))


def test_the_post_roll_waits_for_a_stream_that_is_behind_the_clock(rig):
    joints = BagTopic("/joints", "sensor_msgs/msg/JointState")
    rig.take()
    stop_ns = rig.now_ns()
    for _ in range(3 * TICKS_A_SECOND):
        message = JointState()
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(rig.now_ns() - 2 * 10**9, 10**9)
        rig.receive(joints, message)
        rig.run(1 / TICKS_A_SECOND)
    (bag,) = rig.folders.finished()
    *_, last = read_bag(bag, {joints.name})
    assert (last.message.header.stamp.sec, last.message.header.stamp.nanosec) == divmod(
        stop_ns, 10**9
    )


@pytest.mark.parametrize("stalled", [False, True])
def test_after_its_own_stall_it_waits_for_what_dds_sends_again(rig, stalled):
    joints, message = BagTopic("/joints", "sensor_msgs/msg/JointState"), JointState()
    message.header.stamp.sec = rig.now_ns() // 10**9
    rig.recording.start()
    rig.receive(joints, message)
    rig.run(0.5)
    rig.sent += stalled * TICKS_A_SECOND
    rig.recording.stop("keep")
    rig.run(3)
    assert rig.recording.busy == stalled
    assert (rig.recent.silence_s(joints) == 0) == stalled
    rig.run(2)
    assert rig.finished()


def test_a_bag_holds_the_scene_in_force_before_each_change(rig):
    for scene, seconds in (("stale", 2), ("before", 60), ("in the pre-roll", 0.5)):
        rig.send(SCENE, scene)
        rig.run(seconds)
    rig.recording.start()
    rig.send(SCENE, "in the take")
    rig.recording.stop("keep")
    rig.run(1)
    (bag,) = rig.folders.finished()
    assert texts(bag, SCENE) == ["before", "in the pre-roll", "in the take"]
    times = [found.received_ns for found in read_bag(bag)]
    assert times == sorted(times)
    assert times[-1] - times[0] < 2e9


def test_a_discard_can_be_undone_after_a_restart(rig, tmp_path):
    rig.recording.start()
    name = rig.recording.discard()
    rig.recording.finish()
    again = FakeRecorder(tmp_path)
    assert again.recording.undo_discard() == name
    assert take_index(again.take()) == 2
    again.run(1)
    assert again.finished()[0] == name
    with pytest.raises(DemoforgeError, match="no discarded take"):
        again.recording.undo_discard()


def test_a_second_reject_does_not_walk_back_through_good_takes(rig):
    with pytest.raises(DemoforgeError, match="no previous take"):
        rig.recording.reject_previous()
    rig.take()
    second = rig.take()
    assert rig.recording.reject_previous() == second
    with pytest.raises(DemoforgeError, match=f"{second} is already rejected"):
        rig.recording.reject_previous()
    assert [event.take for event in rig.events if event.event == "reject"] == [second]
    rig.recording.finish()


@pytest.mark.parametrize("fate", ["rejected", "discarded"])
def test_a_reject_does_not_skip_a_bad_take_to_reach_a_good_one(rig, fate):
    rig.take()
    rig.recording.start()
    bad = rig.recording.stop("reject") if fate == "rejected" else rig.recording.discard()
    with pytest.raises(DemoforgeError, match=f"{bad} is already {fate}"):
        rig.recording.reject_previous()
    rig.recording.finish()


def test_an_undo_that_fails_can_be_tried_again(rig, tmp_path):
    rig.recording.start()
    name = rig.recording.discard()
    rig.run(1)
    (tmp_path / "bags" / name).touch()
    rig.recording.undo_discard()
    rig.settle()
    assert rig.faults[0].startswith(f"{name} was not restored")
    (tmp_path / "bags" / name).unlink()
    rig.recording.undo_discard()
    rig.settle()
    assert rig.finished() == [name]


def test_a_take_stays_in_the_dataset_that_it_began_in(tmp_path):
    rig = FakeRecorder(tmp_path / "first")
    first = rig.recording.start()
    rig.recording.use_dataset(tmp_path / "second")
    rig.recording.stop("keep")
    rig.run(1)
    second = rig.take()
    rig.recording.finish()
    assert rig.finished() == [first]
    assert BagFolders(tmp_path / "second").finished() == [tmp_path / "second/bags" / second]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["start", "stop", "discard", "undo", 0.05, 0.5]), max_size=20))
def test_any_order_of_keys_leaves_whole_bags_in_the_right_places(tmp_path_factory, keys):
    rig = FakeRecorder(tmp_path_factory.mktemp("dataset"))
    recording, sent_at = rig.recording, {}
    actions = {
        "start": recording.start,
        "stop": lambda: recording.stop("keep"),
        "discard": recording.discard,
        "undo": recording.undo_discard,
    }
    for key in [*keys, "stop"]:
        try:
            name = actions[key]() if key in actions else rig.run(key, settle=False)
        except DemoforgeError:
            continue
        sent_at.setdefault(name, []).append(rig.sent)
    recording.finish()
    last = {event.take: event.event for event in rig.events}
    assert rig.folders.open() == []
    assert rig.finished() == [take for take, event in last.items() if event != "discard"]
    assert len(rig.folders.discarded()) == list(last.values()).count("discard")
    for bag in rig.folders.finished() + rig.folders.discarded():
        own = [(event.event, event.take) for event in rig.events if event.take == bag.name]
        assert events(bag) == own[:2]
        assert all(b == a + 1 for a, b in itertools.pairwise(numbers(bag)))
        assert set(range(*sent_at[bag.name][:2])) <= set(numbers(bag))


def test_a_stalled_disk_holds_up_no_call_and_loses_nothing(tmp_path):
    moving = threading.Event()

    class Stalling(McapWriter):
        def flush(self):
            moving.wait(60)
            super().flush()

    rig = FakeRecorder(tmp_path, Stalling)
    rig.recording.start()
    rig.run(3, settle=False)
    rig.recording.stop("keep")
    assert rig.recording.disk.depth >= 3 * TICKS_A_SECOND
    moving.set()
    rig.recording.finish()
    assert rig.recording.disk.depth == 0
    assert numbers(rig.folders.finished()[0]) == list(range(rig.sent))


@pytest.mark.parametrize("step", ["write", "flush", "close"])
def test_a_full_disk_ends_the_take_and_the_next_starts_when_there_is_room(
    tmp_path, monkeypatch, step
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    rig = FakeRecorder(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(McapWriter, step, full)
        name = rig.recording.start()
        rig.run(1)
        if step == "close":
            rig.recording.stop("keep")
            rig.run(1)
    assert [event.event for event in rig.events] == ["start", "stop"]
    with pytest.raises(DemoforgeError, match=f"{name} was not finished.*No space left") as refusal:
        rig.recording.start()
    assert rig.faults == [str(refusal.value)]
    with pytest.raises(DemoforgeError, match="no previous take"):
        rig.recording.reject_previous()
    assert [bag.name for bag in rig.folders.open()] == [name]
    rig.run(4)
    following = rig.take()
    rig.recording.finish()
    assert rig.finished() == [following]


def test_an_unwritable_dataset_is_refused_until_it_is_mended(tmp_path):
    (tmp_path / "bags").touch()
    rig = FakeRecorder(tmp_path)
    rig.run(4)
    with pytest.raises(DemoforgeError, match="Not a directory"):
        rig.recording.start()
    (tmp_path / "bags").unlink()
    rig.run(4)
    name = rig.take()
    rig.recording.finish()
    assert rig.finished() == [name]


def test_a_second_recorder_is_refused_until_the_first_has_gone(rig, tmp_path):
    first, second = rig.take(), FakeRecorder(tmp_path)
    with pytest.raises(DemoforgeError, match="another process is writing bags"):
        second.recording.start()
    rig.recording.finish()
    second.run(4)
    assert take_index(second.take()) == take_index(first) + 1
    second.recording.finish()


def test_a_stop_is_answered_only_when_the_whole_bag_is_on_the_disk(rig):
    name, answers = rig.recording.start(), []
    rig.recording.stop("keep", saved=lambda fault: answers.append((fault, rig.finished())))
    rig.settle()
    assert not answers
    rig.run(1)
    assert answers == [("", [name])]


def test_a_kill_would_cost_less_than_the_last_second(rig):
    name = rig.recording.start()
    for _ in range(3 * TICKS_A_SECOND):
        rig.run(1 / TICKS_A_SECOND)
        on_disk = Bag(rig.folders.dataset / "bags/open" / name).counts[NUMBERS.name]
        assert rig.sent - on_disk <= TICKS_A_SECOND / 2
    rig.recording.stop("keep")
    rig.recording.finish()


def test_every_drop_is_counted_in_the_bag(rig, monkeypatch):
    rig.recording.start()
    rig.lost[NUMBERS.name] = 7
    rig.run(1)
    with monkeypatch.context() as patch:
        patch.setattr("demoforge_record.recorder.recording.MAX_BACKLOG_BYTES", -1)
        rig.send(SCENE, "latched, so kept")
        rig.run(1)
    rig.recording.stop("keep")
    rig.run(1)
    (bag,) = rig.folders.finished()
    told = [TakeEvent.from_json(text, "").lost for text in texts(bag, EVENTS)]
    assert sum(map(Counter, told), Counter()) == {NUMBERS.name: 7 + TICKS_A_SECOND}
    assert not set(numbers(bag)) & set(range(TICKS_A_SECOND, 2 * TICKS_A_SECOND))
    assert texts(bag, SCENE) == ["latched, so kept"]


def test_a_disk_that_runs_low_warns_and_then_stops_the_take_with_its_bag_whole(rig, monkeypatch):
    def leave(megabytes):
        monkeypatch.setattr(BagFolders, "free_bytes", lambda _: megabytes * 10**6)
        rig.run(1)
        rig.run(1)

    leave(1000)
    assert rig.recording.destination.is_low
    name = rig.recording.start()
    leave(100)
    assert rig.finished() == [name]
    assert (rig.events[-1].verdict, rig.events[-1].problems[0][:9]) == ("reject", "disk full")
    for press in (rig.recording.start, lambda: rig.recording.stop("keep")):
        with pytest.raises(DemoforgeError, match="the disk is full"):
            press()
    leave(5000)
    assert take_index(rig.take()) == 2
    rig.recording.finish()


def test_a_topics_silence_is_counted_in_ticks(rig):
    assert not rig.recent.has_delivered(SCENE)
    rig.send(SCENE, "once")
    rig.run(0.5)
    assert rig.recent.has_delivered(SCENE)
    assert rig.recent.silence_s(SCENE) == 0.5


def test_memory_does_not_grow_with_the_messages_of_a_take(rig):
    def held_after(seconds):
        for _ in range(seconds):
            rig.send(SCENE, "x" * 100_000)
            rig.run(1)
        return tracemalloc.get_traced_memory()[0]

    rig.recording.start()
    tracemalloc.start()
    try:
        early, late = held_after(5), held_after(40)
    finally:
        tracemalloc.stop()
    rig.recording.stop("keep")
    rig.recording.finish()
    assert late - early < 400_000
