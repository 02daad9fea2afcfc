"""A person's session: `teleop_sim` with an emulated GELLO, driven through its services."""

import shutil
import signal
import time
from collections import Counter

import psutil
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rosbags.highlevel import AnyReader

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import TakeCheck, TakeEvent
from demoforge_data.checks import validate
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_record.bags.folders import BagFolders
from demoforge_ros import topics
from demoforge_ros.messages import decode
from graph import Graph, find_executable

NOTES = 'it\'s "$(odd)": <b>007</b>'


class Session:
    def __init__(self, graph, gello):
        self.graph, self.gello = graph, gello
        self.dataset = DatasetReader(graph.folder / "my data")
        self.states = graph.listen(topics.JOINT_STATES.of("arm"))
        self._events = graph.listen(topics.TAKE_EVENTS)
        self._checks = graph.listen(topics.TAKE_CHECKS)

    def press(self, service, value=None):
        return self.graph.press(service.format("arm"), value)

    def start(self, seconds=0.6):
        take = self.press(topics.START)
        self.runs(seconds)
        return take

    def runs(self, seconds):
        due_ns = time.time_ns() + seconds * 1e9
        self.graph.until(lambda: self.states and decode.stamp_ns(self.states[-1]) > due_ns)

    def events(self, take):
        found = (TakeEvent.from_json(message.data, "an event") for message in self._events)
        return [event for event in found if event.take == take]

    def check(self, take):
        def find():
            checks = (TakeCheck.from_json(message.data, "a check") for message in self._checks)
            return next((check for check in checks if check.take == take), None)

        return self.graph.until(find, f"the verdict on {take}")

    def set_text(self, **values):
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        request = SetParameters.Request(parameters=parameters)
        reply = self.graph.request("recorder/set_parameters", SetParameters, request)
        assert all(result.successful for result in reply.results)


@pytest.fixture(scope="module")
def session(tmp_path_factory, short_task):
    """If a busy machine damages a take, the session is redone, as an operator would."""
    for _ in range(3):
        played = play_session(tmp_path_factory.mktemp("session"), short_task)
        if "is damaged" not in played.output:
            break
    return played


def play_session(folder, short_task):
    """Five takes, the last of which is cut off by Ctrl-C."""
    calibration = load_calibration("gello_ur")
    with (
        Graph(folder, namespace="/") as graph,
        EmulatedGello(calibration, calibration.start_joints) as gello,
    ):
        s = Session(graph, gello)
        arguments = {"task": short_task, "port": gello.port, "out": s.dataset.path}
        arguments |= {"operator": "007", "video": "false", "seed": 5}
        words = (f"{name}:={value}" for name, value in arguments.items())
        process = graph.run(find_executable("demoforge"), "launch", "teleop_sim", *words)
        s.press(topics.ENGAGE)

        s.first = s.start()
        began = s.states[-1].position[0]
        gello.move([0.1, *calibration.start_joints[1:]], trigger=1.0)
        graph.until(lambda: abs(s.states[-1].position[0] - began) > 0.03, "the arm to follow")
        s.first_reply = s.press(topics.STOP, True)
        s.set_text(operator="second shift", instruction="Wave", notes=NOTES)
        s.press(topics.RESET)

        graph.until(lambda: graph.health("eef_delta_controller").startswith("holding"))
        s.rejected = s.start(seconds=2.1)
        graph.until(lambda: s.dataset.metadata().takes, "a take to be built during the next")
        s.while_recording = s.dataset.metadata()
        s.undriven_reply = s.press(topics.STOP, True)
        s.press(topics.REJECT_PREVIOUS)
        s.discarded = s.start(seconds=0.2)
        s.double_enter_reply = s.press(topics.STOP, True)
        s.restored = s.start()
        s.press(topics.DISCARD)
        s.press(topics.UNDO_DISCARD)

        s.first_check = s.check(s.first)

        s.interrupted = s.start()
        s.family = psutil.Process(process.popen.pid).children(recursive=True)
        s.status = process.stop(signal.SIGINT)
        s.output = process.output
    return s


def test_a_take_is_built_while_the_next_is_recorded(session):
    assert session.while_recording.status == "recording"
    assert [take.name for take in session.while_recording.takes] == [session.first]


def test_metadata_ends_true(session):
    s, metadata = session, session.dataset.metadata()
    verdicts = {s.first: "keep", s.rejected: "reject", s.restored: "keep", s.interrupted: "keep"}
    assert {take.name: take.verdict for take in metadata.takes} == verdicts
    assert metadata.status == "complete"
    assert [bag.name for bag in BagFolders(s.dataset.path).discarded()] == [s.discarded]
    assert validate(s.dataset).issues == []


def test_a_sound_take_is_kept_and_its_verdict_is_given(session):
    assert session.first_reply == f"kept {session.first}"
    assert [(e.event, e.damaged) for e in session.events(session.first)] == [
        ("start", False),
        ("stop", False),
    ]
    assert session.first_check.issues == ()
    assert f"{session.first} is valid" in session.output


def test_a_take_without_a_driven_arm_is_discarded_if_short_and_else_says_so(session):
    assert session.double_enter_reply.startswith(f"discarded {session.discarded}: it lasted ")
    assert "no arm was driven" in session.double_enter_reply
    assert session.undriven_reply == f"kept {session.rejected}, but no arm was driven"
    assert session.dataset.meta(session.rejected).problems == ("no arm was driven",)


def test_a_clean_start_and_stop_log_no_error(session):
    assert [line for line in session.output.splitlines() if "ERROR" in line] == []


def test_every_message_of_every_bag_decodes_in_rosbags_and_in_mcap_ros2(session):
    decoded = set()
    for bag in BagFolders(session.dataset.path).finished():
        with AnyReader([bag]) as reader:
            counts = {connection.topic: connection.msgcount for connection in reader.connections}
            for connection, _, data in reader.messages():
                message = reader.deserialize(data, connection.msgtype)
                size = len(reader.typestore.serialize_cdr(message, connection.msgtype))
                assert len(data) - size <= 3, f"{connection.topic} has surplus bytes"
                assert not any(data[size:]), f"{connection.topic} ends in bytes that nobody set"
        (file,) = bag.glob("*.mcap")
        with file.open("rb") as opened:
            found = make_reader(opened, decoder_factories=[DecoderFactory()])
            assert Counter(m.channel.topic for m in found.iter_decoded_messages()) == counts
        decoded |= set(counts)
    recorded = {topic.of("arm") for topic in topics.RECORDED_FOR_AN_ARM + topics.RECORDED_ONCE}
    of_other_rigs = topics.GOAL, topics.POLICY_ACTION, topics.POLICY_READINESS, topics.SCRIPT
    recorded -= {topic.of("arm") for topic in (*of_other_rigs, topics.SENSORS)}
    assert decoded == {f"/{topic.name}" for topic in recorded}


@pytest.mark.slow
def test_a_stall_is_told_at_once_and_its_verdict_comes_before_any_video(graph, short_task, gl):
    calibration = load_calibration("gello_ur")
    with EmulatedGello(calibration, calibration.start_joints) as gello:
        s = Session(graph, gello)
        simulator = graph.start("sim_bridge", task=short_task, preview_hz=0)
        graph.start("gello_leader", task=short_task, port=gello.port)
        graph.start("eef_delta_controller", task=short_task)
        recorder = graph.start("recorder", task=short_task)
        writer = graph.start("metadata_writer", task=short_task, out=s.dataset.path)
        s.press(topics.ENGAGE)
        take = s.start()
        simulator.popen.send_signal(signal.SIGSTOP)
        resume_s = time.monotonic() + 1.2
        try:
            graph.until(lambda: any(e.event == "problem" for e in s.events(take)), "a problem")
            graph.until(lambda: time.monotonic() > resume_s)
        finally:
            simulator.popen.send_signal(signal.SIGCONT)
        s.runs(2)
        reply = s.press(topics.STOP, True)
        issues = s.check(take).issues
    assert reply.startswith(f"damaged {take}: ")
    assert "kept" not in reply + recorder.output
    stop = next(event for event in s.events(take) if event.event == "stop")
    assert (stop.verdict, stop.damaged) == ("keep", True)
    assert any("damaged: sim_bridge or the arm's driver went silent" in text for text in issues)
    assert s.dataset.take_names() == []
    graph.until(lambda: f"{take} is invalid: " in graph.health("metadata_writer"))

    # It makes way for the next launch while it is still rendering.
    name = f"{graph.namespace}/{topics.DATASET.name}"
    writer.interrupt()
    graph.until(lambda: not graph.probe.count_publishers(name), "the dataset to be withdrawn")
    assert writer.popen.poll() is None
    graph.retry(lambda: writer.interrupt() or writer.popen.poll() is not None, "it to hurry")
    assert s.dataset.meta(take).verdict == "keep"
    assert {issue.take for issue in validate(s.dataset).issues} == {take}


def test_operator_instruction_and_notes_change_without_a_restart(session):
    first, second = map(session.dataset.meta, (session.first, session.rejected))
    assert (first.operator, first.instruction, first.notes) == ("007", "Pinch the air", "")
    assert (second.operator, second.instruction, second.notes) == ("second shift", "Wave", NOTES)
    assert first.source == "teleop"


def test_each_take_stores_its_own_layout(session):
    first, second = (session.dataset.read(name) for name in (session.first, session.rejected))
    scenes = (first.sim.scene, second.sim.scene)
    assert [(scene.layout_seed, scene.layout_attempt) for scene in scenes] == [(5, 0), (5, 1)]
    assert abs(first.objects["pot"].values[0] - second.objects["pot"].values[0]).max() > 0.01


def test_ctrl_c_keeps_the_open_take_and_leaves_no_process(session):
    assert session.status == 0, session.output
    assert session.dataset.meta(session.interrupted).problems[0].startswith("interrupted")
    assert len(session.family) >= 6
    assert not [process for process in session.family if process.is_running()]
    assert "Traceback" not in session.output


def test_a_take_of_a_held_arm_replays_too(session, cli):
    result = cli("take", "replay", session.dataset.take_folder(session.interrupted))
    assert "command differs by at most 0 rad" in result.stdout


def test_the_next_owner_builds_what_is_left_and_names_a_damaged_bag(session, graph, short_task):
    dataset = DatasetReader(shutil.copytree(session.dataset.path, graph.folder / "again"))
    shutil.rmtree(dataset.take_folder(session.first))
    shutil.rmtree(dataset.take_folder(session.restored))
    (damaged,) = (dataset.path / "bags" / session.restored).glob("*.mcap")
    damaged.write_bytes(damaged.read_bytes()[:3000])

    writer = graph.start("metadata_writer", task=short_task, out=dataset.path, video=False)
    graph.until(lambda: "no take could be built" in graph.health("metadata_writer"))
    with pytest.raises(DemoforgeError, match="being written by another process"):
        DatasetOwner(dataset.path, "pinch", "teleop")
    assert writer.stop(signal.SIGTERM) == 1
    assert "damaged or cut off" in writer.output
    metadata = dataset.metadata()
    assert metadata.status == "failed"
    assert [t.name for t in metadata.takes] == [
        session.first,
        session.rejected,
        session.interrupted,
    ]
    assert damaged.exists()


def test_a_writer_alone_waits_for_the_recorder_and_leaves_no_empty_dataset(graph):
    writer = graph.start("metadata_writer", video=False)
    graph.until(lambda: graph.health("metadata_writer").startswith("waiting for recorder"))
    assert len(list(graph.folder.glob("datasets/*/metadata.json"))) == 1
    assert writer.stop(signal.SIGINT) == 0
    assert not list(graph.folder.glob("datasets/*"))


def test_a_killed_writers_dataset_reads_as_interrupted(graph):
    writer = graph.start("metadata_writer", out=graph.folder / "data", video=False)
    graph.until(lambda: graph.health("metadata_writer"))
    dataset = DatasetReader(graph.folder / "data")
    assert dataset.metadata().status == "recording"
    writer.stop(signal.SIGKILL)
    assert dataset.metadata().status == "interrupted"
