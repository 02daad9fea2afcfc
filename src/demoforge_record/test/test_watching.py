"""What the recorder makes of a running take, on a clock of the test's own."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from rclpy.serialization import serialize_message

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import ControllerDocument
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import NS, Mode
from demoforge_record.bags.writers import BagTopic
from demoforge_record.bags.writers.mcap_writer import McapWriter
from demoforge_record.recorder.dataset_choice import DatasetChoice
from demoforge_record.recorder.recent_messages import TICKS_A_SECOND, Arrivals, RecentMessages
from demoforge_record.recorder.recording import Recording
from demoforge_record.recorder.stop_reply import MIN_UNDRIVEN_TAKE_S, describe_stop, why_accidental
from demoforge_record.recorder.watch.raw import raw_positions
from demoforge_record.recorder.watch.stream import StreamKind, WatchedStream
from demoforge_record.recorder.watch.tick_counter import TickCounter
from demoforge_record.take_builder.events import AnnouncedTakes
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.messages.cdr import string_message

EPOCH_NS = 1_800_000_000 * NS
EVENTS = BagTopic("/events", "std_msgs/msg/String", latched=True)


def watched(name, kind, peer, message_type=topics.JOINT_STATES.type, **more):
    return WatchedStream(BagTopic(f"/{name}", message_type), kind, peer, name, **more)


ARM = {"arm": "arm", "joints": ("j",)}
JOINTS = watched("joints", StreamKind.JOINTS, "the arm", **ARM)
COMMAND = watched("command", StreamKind.COMMAND, "the controller", **ARM)
CONTROL = watched("control", StreamKind.CONTROL_STATE, "the controller", **ARM)
SNAPSHOT = watched("snapshot", StreamKind.SNAPSHOT, "", EVENTS.type, **ARM)
LEADER = watched("leader", StreamKind.LEADER, "the leader", **ARM)
CAMERA = watched("camera", StreamKind.COLOUR, "the camera", topics.COMPRESSED_IMAGE, rate_hz=30)
RATES_HZ = {JOINTS: 125, COMMAND: 50, CONTROL: 50, LEADER: 30, CAMERA: 30}


def named(stamp_ns, **positions):
    return serialize_message(encode.named(stamp_ns, positions, [list(positions.values())]))


class WatchedRig:
    """The arm's stamps are on a grid, and the others jitter. The leader always rests."""

    def __init__(self, dataset):
        self.now_ns, self.events = EPOCH_NS, []
        self.rates_hz, self.mode, self.speed = dict(RATES_HZ), Mode.ENGAGED, 0.2
        self.silent, self.frozen, self.stuck_stamps = set(), set(), set()
        self.arrived, self.lost = [], Counter()
        self._rng, self._position = np.random.default_rng(0), 0.0
        self._due_ns, self._shown, self._stamps = dict.fromkeys(RATES_HZ, EPOCH_NS), {}, {}
        self.recent = RecentMessages(self._arrivals, lambda: self.now_ns)
        self.recording = Recording(
            self.recent, McapWriter, EVENTS, self._announce, pytest.fail, lambda: self.now_ns
        )
        self.recording.use_dataset(dataset)
        self.recording.disk.poll(wait=True)
        self.run(1)
        self.recording.start(streams=[*RATES_HZ, SNAPSHOT])
        self.watch = self.recording.watch()
        snapshot = ControllerDocument(
            stamp_ns=0, controller="eef_delta", config={"rate_hz": 50}, chain={}, state={}
        )
        self.arrived.append(
            (SNAPSHOT.topic, self.now_ns, string_message(snapshot.model_dump_json()))
        )

    def run(self, seconds, recorder_runs=True):
        for _ in range(round(seconds * TICKS_A_SECOND)):
            self.now_ns += NS // TICKS_A_SECOND
            self._position += self.speed / TICKS_A_SECOND
            for stream, rate_hz in self.rates_hz.items():
                while (due_ns := self._due_ns[stream]) <= self.now_ns:
                    self._due_ns[stream] += round(NS / rate_hz)
                    if stream not in self.silent:
                        self.arrived.append((stream.topic, due_ns, self._message(stream, due_ns)))
            if recorder_runs:
                self.recording.tick()

    def stop(self):
        """Return the reply."""
        take = self.recording.stop("keep")
        self.run(2)
        return describe_stop(take, True, self.watch)

    def problems(self):
        return [text for e in self.events if e.event == "problem" for text in e.problems]

    def noted(self):
        """What the take will say."""
        heard = AnnouncedTakes()
        for event in self.events:
            heard.add(event, event.stamp_ns)
        (take,) = heard.takes.values()
        return take.noted([CAMERA.topic.name])

    def _message(self, stream, stamp_ns):
        if stream != JOINTS:
            stamp_ns -= int(self._rng.integers(3_000_000))
        if stream not in self.stuck_stamps:
            self._stamps[stream] = stamp_ns
        if stream not in self.frozen:
            self._shown[stream] = 0.0 if stream == LEADER else self._position
        stamp_ns, shown = self._stamps[stream], self._shown[stream]
        if stream == CAMERA:
            # Without what rclpy leaves after a message, which differs each time.
            return serialize_message(encode.jpeg(b"", stamp_ns, ""))[:12] + repr(shown).encode()
        return named(stamp_ns, mode=self.mode) if stream == CONTROL else named(stamp_ns, j=shown)

    def _arrivals(self):
        arrivals, self.arrived, self.lost = Arrivals(self.arrived, self.lost), [], Counter()
        return arrivals

    def _announce(self, event):
        self.events.append(event)
        return string_message(event.model_dump_json())


@pytest.fixture
def rig(tmp_path):
    yield (made := WatchedRig(tmp_path))
    made.recording.finish()


def test_nothing_fires_on_a_rig_that_rests_moves_and_rests_again(rig):
    for rig.speed in (0, 2.0, 0.01, 0):
        rig.run(4)
    assert rig.stop().startswith("kept take_01_")
    assert [(event.event, event.damaged) for event in rig.events] == [
        ("start", False),
        ("stop", False),
    ]


@pytest.mark.parametrize(
    ("streams", "seconds", "told"),
    [
        ({JOINTS}, 0.05, "the arm stalled for 0.06 s, and 6 sample(s) are missing (joints)"),
        ({JOINTS, COMMAND}, 1.2, "the arm went silent (joints)"),
        ({COMMAND, CONTROL}, 1.2, "the controller went silent (command)"),
        ({LEADER}, 0.7, "the leader went silent (leader)"),
        ({CAMERA}, 0.2, "the camera stalled for 0.23 s (camera)"),
    ],
)
def test_stalls_are_told_once_while_the_take_runs_and_damage_it(rig, streams, seconds, told):
    for _ in range(3):
        rig.run(1)
        rig.silent = streams
        rig.run(seconds)
        rig.silent = set()
        rig.run(0.05)
        assert rig.problems() == [told]
    reply = rig.stop()
    assert reply.startswith("damaged take_01_")
    assert told in reply
    assert (rig.events[-1].event, rig.events[-1].verdict) == ("stop", "keep")
    assert rig.events[-1].damaged
    assert rig.noted()[0].startswith(f"damaged: {told}, at 1.")


@pytest.mark.parametrize(("stream", "seconds"), [(LEADER, 0.4), (CONTROL, 0.3), (CAMERA, 0.05)])
def test_a_hiccup_that_validate_allows_is_no_trouble(rig, stream, seconds):
    rig.run(1)
    rig.silent = {stream}
    rig.run(seconds)
    rig.silent = set()
    rig.run(2)
    assert rig.stop().startswith("kept")


def test_a_stall_of_the_whole_machine_is_one_trouble(rig):
    rig.run(1)
    rig.silent = set(RATES_HZ)
    rig.run(1.5, recorder_runs=False)
    rig.silent = set()
    rig.run(3)
    rig.stop()
    assert rig.problems() == ["the recorder, or the whole machine, stalled for 1.55 s"]


def test_a_controller_that_skips_a_third_of_its_ticks_is_told_within_seconds_of_a_long_take(rig):
    rig.run(30)
    rig.rates_hz[CONTROL] = 50 * 2 / 3
    rig.run(3)
    (problem,) = rig.problems()
    assert problem.startswith("the controller ran at 4")
    assert problem.endswith("not 50 Hz (control)")
    rig.stop()


@pytest.mark.parametrize("seconds", [1, 5])
def test_a_slow_camera_damages_a_short_take_and_is_told_during_a_long_one(rig, seconds):
    rig.rates_hz[CAMERA] = 25
    rig.run(seconds)
    assert bool(rig.problems()) == (seconds == 5)
    assert "the camera ran at 25." in rig.stop().replace("24.9", "25.0")
    assert rig.events[-1].damaged


@pytest.mark.parametrize(
    ("stream", "told"),
    [
        (JOINTS, "the readings of arm are frozen while its command moves (joints)"),
        (CAMERA, "the camera is frozen on one frame while the arm moves (camera)"),
    ],
)
def test_a_frozen_stream_is_told_only_once_it_should_have_moved(rig, stream, told):
    rig.speed, rig.frozen = 0, {stream}
    rig.run(3)
    assert rig.problems() == []
    rig.speed = 0.2
    rig.run(1)
    assert rig.problems() == [told]
    rig.stop()


def test_a_camera_that_is_frozen_from_before_the_takes_first_reading_is_told(rig):
    rig.frozen = {CAMERA}
    rig.watch.hear([(CAMERA.topic, rig.now_ns, rig._message(CAMERA, rig.now_ns))], rig.now_ns)
    rig.run(1.5)
    assert rig.problems() == ["the camera is frozen on one frame while the arm moves (camera)"]
    rig.stop()


def test_the_recorders_refusals_carry_their_codes(rig):
    def code(request):
        with pytest.raises(DemoforgeError) as refused:
            request()
        return Refusal.from_text(str(refused.value)).code

    assert code(rig.recording.start) is RefusalCode.ALREADY_RECORDING
    rig.stop()
    assert code(rig.recording.discard) is RefusalCode.NOT_RECORDING
    assert code(rig.recording.undo_discard) is RefusalCode.NO_SUCH_TAKE


def test_a_stream_that_repeats_its_stamp_is_told_while_the_take_runs(rig):
    rig.run(1)
    rig.stuck_stamps = {CAMERA}
    rig.run(0.7)
    (problem,) = rig.problems()
    assert problem.startswith("the camera stalled for 0.5")
    rig.stop()


def test_a_stream_that_ends_just_before_the_stop_changes_the_reply(rig):
    rig.run(1)
    rig.silent = {JOINTS}
    rig.run(0.4)
    assert "the arm went silent 0.40 s before the stop" in rig.stop()
    assert rig.noted()[0].startswith("damaged: ")


def test_what_happens_after_the_stop_or_at_a_shutdown_does_not_count(rig, tmp_path):
    rig.run(1)
    rig.silent = set(RATES_HZ)
    assert rig.stop().startswith("kept")
    other = WatchedRig(tmp_path / "other")
    other.run(1)
    other.silent = set(RATES_HZ)
    other.run(0.4)
    other.recording.interrupt(("interrupted",))
    other.run(2)
    other.recording.finish()
    assert other.problems() == []


def test_losses_are_told_once_and_counted_in_full_and_a_dropped_frame_is_no_damage(rig):
    rig.lost[CAMERA.topic.name] = 1
    rig.run(1)
    assert [event.event for event in rig.events] == ["start"]
    for _ in range(5):
        rig.lost[JOINTS.topic.name] = 2
        rig.run(1)
    assert "messages were lost on /joints" in rig.stop()
    assert [event.event for event in rig.events] == ["start", "problem", "stop"]
    assert rig.noted() == ["dropped: 1 message(s) on /camera", "lost: 10 message(s) on /joints"]


@pytest.mark.parametrize(
    ("mode", "seconds", "outcome"),
    [
        (Mode.HOLD, 0.2, "it lasted 0.2 s, and no arm was driven"),
        (Mode.HOMING, 1.5, "it lasted 1.5 s, and no arm was driven"),
        (Mode.ENGAGED, 0.2, "it lasted only 0.2 s"),
        (Mode.ENGAGED, 0.6, ""),
        (Mode.POLICY, 0.6, ""),
        (Mode.HOLD, 2.5, ""),
    ],
)
def test_a_double_enter_is_told_from_a_take(rig, mode, seconds, outcome):
    rig.mode = mode
    rig.run(seconds)
    assert why_accidental(rig.watch, seconds, MIN_UNDRIVEN_TAKE_S) == outcome
    assert rig.stop().endswith("but no arm was driven") == (mode in (Mode.HOLD, Mode.HOMING))


def test_without_sequence_numbers_a_controllers_losses_are_counted_by_its_ticks():
    counter = TickCounter()
    batches = [(5, 10), (5, 15), (3, 25), (4, 4), (2, 6), (1, math.inf)]
    missing = [counter.count_missing(count, named(0, tick=tick)) for count, tick in batches]
    assert missing == [0, 0, 7, 0, 0, 0]


def test_a_cut_off_message_has_no_positions():
    data = named(1, a=1.5, longer_name=-2.0)
    assert raw_positions(data) == {"a": 1.5, "longer_name": -2.0}
    assert not any(raw_positions(data[:size]) for size in range(64))


def test_a_dataset_is_not_followed_if_its_rig_shows_itself_a_moment_later():
    choice = DatasetChoice()
    choice.hear(Path("/ours"), contested=False)
    choice.hear(Path("/theirs"), contested=False)
    for _ in range(TICKS_A_SECOND):
        choice.tick(contested=False)
    choice.tick(contested=True)
    assert (choice.chosen, choice.candidate) == (Path("/ours"), None)


def test_a_recorder_that_starts_between_two_rigs_chooses_neither():
    choice = DatasetChoice()
    for path in ("/one", "/other"):
        choice.hear(Path(path), contested=True)
    assert choice.chosen is None
