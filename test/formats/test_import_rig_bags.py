"""A bag of every topic of a live session, as `ros2 bag record -a` makes, gives our own takes."""

import json
import shutil
import signal
import time
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from bag_files import make, store, write_serialised
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import read_frames
from demoforge_formats.rosbag2.reader import open_bag
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_ros import topics
from demoforge_ros.messages import decode
from demoforge_ros.messages.qos import message_class, qos_profile
from graph import Graph, find_executable

pytestmark = pytest.mark.slow

SIZE = "64x36"
STRING = topics.TAKE_EVENTS.type
TOPICS = (
    *(topic.of("arm") for topic in topics.RECORDED_FOR_AN_ARM),
    *topics.RECORDED_ONCE,
    topics.DATASET,
    topics.DIAGNOSTICS,
)
SILENT_AT_FIRST = (
    *(topics.CONTROL_SNAPSHOT.of("arm"), topics.TAKE_EVENTS, topics.SCRIPT),
    *(topics.POLICY_ACTION.of("arm"), topics.POLICY_READINESS, topics.GOAL.of("arm")),
    topics.SENSORS.of("arm"),
)
OF_THE_END = {
    *("imported_from", "message_counts", "recorder_counts", "stopped_at", "duration_s"),
    *("problems", "events", "task_success_at_stop"),
}


def listen_to_all(graph):
    heard = []
    for topic in TOPICS:

        def keep(data, topic=topic):
            heard.append(("/" + topic.name.lstrip("/"), topic.type, time.time_ns(), data))

        kind, qos = message_class(topic), qos_profile(topic)
        graph.probe.create_subscription(kind, topic.name, keep, qos, raw=True)
    return heard


@pytest.fixture(scope="module")
def session(tmp_path_factory, short_task, gl):
    """Four takes, on a floor whose texture is installed nowhere."""
    folder, calibration = tmp_path_factory.mktemp("session"), load_calibration("gello_ur")
    task = yaml.safe_load(short_task.read_text())
    texture = shutil.copy(task["floor"]["texture"], tmp_path_factory.mktemp("textures"))
    with open(texture, "ab") as file:  # noqa: PTH123
        file.write(b"another hash")
    task["floor"]["texture"] = texture
    (folder / "task.yaml").write_text(yaml.safe_dump(task))
    s = SimpleNamespace(dataset=DatasetReader(folder / "data"), textures=texture.rpartition("/")[0])
    with (
        Graph(folder, namespace="/") as graph,
        EmulatedGello(calibration, calibration.start_joints) as gello,
    ):
        s.heard = listen_to_all(graph)
        states = graph.listen(topics.JOINT_STATES.of("arm"))

        def press(service, value=None):
            return graph.until(lambda: (r := graph.call(service, value)).success and r.message)

        def go_on():
            """By the stamps, since the probe may be far behind with what it has been sent."""
            due_ns = time.time_ns() + 700_000_000
            graph.until(lambda: states and decode.stamp_ns(states[-1]) > due_ns)

        def take(*ending):
            name = press(topics.START)
            go_on()
            for service in ending:
                press(service, True if service == topics.STOP else None)
            return name

        words = ["task:=task.yaml", f"port:={gello.port}", "out:=data", f"video_size:={SIZE}"]
        process = graph.run(find_executable("demoforge"), "launch", "teleop_sim", *words)
        press(topics.ENGAGE.format("arm"))
        needed = {"/" + topic.name.lstrip("/") for topic in TOPICS if topic not in SILENT_AT_FIRST}
        graph.until(lambda: needed <= {entry[0] for entry in s.heard})
        gello.move([0.1, *calibration.start_joints[1:]], trigger=1.0)
        s.kept = take(topics.STOP, topics.RESET)
        # The reset disengages the arm, and a short take of a resting arm counts as an accident.
        press(topics.ENGAGE.format("arm"))
        s.rejected = take(topics.STOP, topics.REJECT_PREVIOUS)
        s.discarded = take(topics.DISCARD)
        s.restored = take(topics.DISCARD, topics.UNDO_DISCARD)
        go_on()
        graph.until(lambda: any(b'"restore"' in entry[3] for entry in reversed(s.heard)))
        assert process.stop(signal.SIGINT) == 0, process.output
    s.bag = write_serialised(folder / "all", s.heard, "sqlite3", "message")
    return s


def rows_before(dataset, name, end_s):
    return {
        group: {column: values[table["t_rel_s"] < end_s] for column, values in table.items()}
        for group, table in dataset.stored(name).tables.items()
    }


def text_of(entry):
    return store().deserialize_cdr(entry[3], STRING).data


def event_place(session, take, event):
    wanted = f'"event":"{event}","take":"{take}"'.encode()
    return next(place for place, entry in enumerate(session.heard) if wanted in entry[3])


def test_it_gives_the_recorders_takes_videos_and_assets(cli, session, tmp_path):
    options = ["--assets", session.textures, "--video-size", SIZE, "--out", tmp_path / "d"]
    result = cli("dataset", "import", session.bag, *options)
    assert f"{session.discarded} is left out: it was discarded" in result.stderr
    ours, theirs = session.dataset, DatasetReader(tmp_path / "d")
    assert theirs.take_names() == [session.kept, session.rejected, session.restored]
    assert theirs.meta(session.rejected).verdict == "reject"
    for name in ours.take_names():
        # On a busy machine the last samples come after the recorder has closed its own bag.
        assert theirs.meta(name).duration_s >= ours.meta(name).duration_s
        end_s = ours.meta(name).duration_s - 0.1
        np.testing.assert_equal(rows_before(theirs, name, end_s), rows_before(ours, name, end_s))
        metas = [each.meta(name).model_dump(exclude=OF_THE_END) for each in (theirs, ours)]
        assert metas[0] == metas[1]
        videos = [read_frames(each.video(name, "cam2")) for each in (theirs, ours)]
        assert max(abs(a.astype(int) - b).mean() for a, b in zip(*videos, strict=False)) < 4
    hashes = [{file.name for file in each.assets.folder.iterdir()} for each in (theirs, ours)]
    assert hashes[0] == hashes[1]


def test_an_asset_that_is_nowhere_is_named(cli, session, tmp_path):
    result = cli("dataset", "import", session.bag, "--no-video", "--out", tmp_path / "d")
    assert "1 asset(s)" in result.stderr
    assert "--assets" in result.stderr
    assert not (tmp_path / "d").exists()


@pytest.mark.parametrize(("take", "verdict"), [("rejected", "reject"), ("restored", "keep")])
def test_the_recorders_own_bag_finds_the_rest_in_its_dataset(cli, session, tmp_path, take, verdict):
    name = getattr(session, take)
    bag = session.dataset.path / "bags" / name
    assert cli("dataset", "import", bag, "--no-video", "--out", tmp_path / "d").exit_code == 0
    assert DatasetReader(tmp_path / "d").meta(name).verdict == verdict


def test_a_bag_that_ends_during_a_take_keeps_what_it_has_of_it(session, tmp_path):
    heard = session.heard[: event_place(session, session.rejected, "stop")]
    source = open_bag(write_serialised(tmp_path / "cut", heard))
    assert source.take_names() == [session.kept, session.rejected]
    take, whole = source.read(session.rejected), session.dataset.read(session.rejected)
    assert take.meta.problems[0].startswith("cut off")
    rows = min(len(take.sim.state), len(whole.sim.state))
    assert np.array_equal(take.sim.state.qpos[:rows], whole.sim.state.qpos[:rows])


def test_samples_that_never_came_are_a_problem(session, tmp_path):
    start = event_place(session, session.kept, "start")
    stop = json.loads(text_of(session.heard[event_place(session, session.kept, "stop")]))
    stop["stamp_ns"] += 3600 * 10**9
    late = store().serialize_cdr(make("std_msgs/String", data=json.dumps(stop)), STRING)
    heard = [e for n, e in enumerate(session.heard) if e[0] != "/take/events" or n == start]
    bag = write_serialised(tmp_path / "b", [*heard, ("/take/events", STRING, heard[-1][2], late)])
    assert "lack the take's last" in open_bag(bag).read(session.kept).meta.problems[-1]


def test_takes_from_before_the_bag_began_are_left_out(session, tmp_path):
    """Latched topics deliver their past to a recorder that starts late."""
    latched = {f"/{topic.name}" for topic in TOPICS if topic.latched}
    place = event_place(session, session.restored, "start")
    began_ns = session.heard[place][2]
    past = [(*e[:2], began_ns, e[3]) for e in session.heard[:place] if e[0] in latched]
    source = open_bag(write_serialised(tmp_path / "late", past + session.heard[place:]))
    assert source.take_names() == [session.restored]
    assert f"{session.kept} is left out: it was over before the bag began." in source.warnings()
    assert source.read(session.restored).sim.scene.resets == 1


def test_without_its_events_the_graph_is_mapped_like_any_robot(session, tmp_path):
    bag = write_serialised(tmp_path / "b", (e for e in session.heard if e[0] != "/take/events"))
    mapping = open_bag(bag).details()["mapping"]
    arm = {k: v["topic"] if isinstance(v, dict) else v for k, v in mapping["arms"]["arm"].items()}
    assert (arm["command"], arm["leader"]) == ("/arm/command", "/arm/leader/joint_states")
    assert (arm["tcp"], arm["wrench"]) == ("/arm/tcp_pose", "/arm/wrench")
    (file := tmp_path / "m.yaml").write_text(json.dumps(mapping))
    assert open_bag(bag, file).read("b").arms["arm"].gripper.command.max() > 0.9


def test_a_cameras_name_does_not_lead_out_of_the_dataset(cli, session, tmp_path):
    def renamed(topic, kind, received_ns, data):
        if topic == "/sim/scene":
            text = store().deserialize_cdr(data, kind).data.replace("cam1", "../../../cam1")
            data = store().serialize_cdr(make("std_msgs/String", data=text), kind)
        return topic, kind, received_ns, data

    heard = session.heard[: event_place(session, session.rejected, "start")]
    bag = write_serialised(tmp_path / "b", (renamed(*entry) for entry in heard))
    result = cli("dataset", "import", bag, "--assets", session.textures, "--out", tmp_path / "d")
    assert "cannot name a camera" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["b"]
