"""A person's session: `teleop_sim` with an emulated GELLO, driven through its services."""

import shutil
import signal

import psutil
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import validate
from demoforge_data.dataset import Dataset
from demoforge_data.owner import DatasetOwner
from demoforge_leader.dialects import load_calibration
from demoforge_leader.emulator import EmulatedGello
from demoforge_record.bags.folders import BagFolders
from demoforge_ros import topics
from graph import Graph, find_executable

NOTES = 'it\'s "$(odd)": <b>007</b>'


class Session:
    def __init__(self, graph, gello):
        self.graph, self.gello = graph, gello
        self.dataset = Dataset(graph.folder / "my data")
        self.states = graph.listen(topics.JOINT_STATES.of("arm"))

    def press(self, service, value=None):
        return self.graph.press(service.format("arm"), value)

    def start(self):
        take = self.press(topics.START)
        self.states.clear()
        self.graph.until(lambda: len(self.states) > 60, "half a second of the take")
        return take

    def set_text(self, **values):
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        request = SetParameters.Request(parameters=parameters)
        reply = self.graph.request("recorder/set_parameters", SetParameters, request)
        assert all(result.successful for result in reply.results)


@pytest.fixture(scope="module")
def session(tmp_path_factory, short_task):
    """Five takes, the last of which is cut off by Ctrl-C."""
    calibration = load_calibration("gello_ur")
    with (
        Graph(tmp_path_factory.mktemp("session"), namespace="/") as graph,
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
        s.press(topics.STOP, True)
        s.set_text(operator="second shift", instruction="Wave", notes=NOTES)
        s.press(topics.RESET)

        s.rejected = s.start()
        graph.until(lambda: s.dataset.metadata().takes, "a take to be built during the next")
        s.while_recording = s.dataset.metadata()
        s.press(topics.STOP, True)
        s.press(topics.REJECT_PREVIOUS)
        s.discarded = s.start()
        s.press(topics.DISCARD)
        s.restored = s.start()
        s.press(topics.DISCARD)
        s.press(topics.UNDO_DISCARD)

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
    dataset = Dataset(shutil.copytree(session.dataset.path, graph.folder / "again"))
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
    dataset = Dataset(graph.folder / "data")
    assert dataset.metadata().status == "recording"
    writer.stop(signal.SIGKILL)
    assert dataset.metadata().status == "interrupted"
