"""The graph under upstream's own tools. Each test skips where its tool is absent."""

import re
import shutil
import signal
import subprocess

import numpy as np
import pytest

from demoforge_data.dataset.reader import DatasetReader
from demoforge_record.take_builder.rig_bag import RigBag
from demoforge_ros import topics
from graph import Graph

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="ros2 is not installed")

# Each one's package, what it says when it is alone, and its parameters.
NODES = {
    "gello_leader": ("leader", "no such port", "port:=./absent"),
    "teleop_keys": ("leader", "no keys are read"),
    "teleop_input": ("leader", "moving the right hand", "profile:=ik"),
    "joy_device": ("leader", "Plug it in", "device:=./absent"),
    "deadman_switch": ("leader", "Plug it in", "deadman:=./absent"),
    "rig_guard": ("control", "holding the namespace"),
    "eef_delta_controller": ("control", "waiting for sim_bridge"),
    "teleop_controller": ("control", "waiting for sim_bridge", "profile:=ik"),
    "arm_bridge": ("control", "is the driver running?"),
    "sim_bridge": ("sim", "waiting for the controller"),
    "recorder": ("record", "waiting for metadata_writer"),
    "metadata_writer": ("record", "waiting for recorder"),
    "scripted_operator": ("rollout", "waiting for sim_bridge"),
    "studio": ("studio", "waiting for", "port:=0"),
}


@pytest.mark.parametrize("node", NODES)
def test_each_node_runs_alone_under_ros2_run(graph, node):
    package, health, *parameters = NODES[node]
    options = ["--ros-args", "-r", f"__ns:={graph.namespace}"]
    options += [word for parameter in parameters for word in ("-p", parameter)]
    process = graph.run("ros2", "run", f"demoforge_{package}", node, *options)
    graph.until(lambda: health in graph.health(node), f"{node} to say {health}")
    assert process.stop(signal.SIGINT) == 0
    assert "Traceback" not in process.output


@pytest.fixture(scope="class")
def live(tmp_path_factory, short_task):
    """The demo under `ros2 launch`, going on and on."""
    with Graph(tmp_path_factory.mktemp("live"), namespace="/") as graph:
        arguments = (f"task:={short_task}", "takes:=1000", "video:=false", "out:=data")
        graph.run("ros2", "launch", "demoforge_bringup", "demo.launch.yaml", *arguments)
        graph.until(lambda: graph.health("recorder").startswith("recording"), "a take")
        yield graph


class TestUnderRos2Launch:
    def test_rqt_graph_draws_the_nodes_and_their_topics(self, live):
        dotcode = pytest.importorskip("rqt_graph.dotcode", reason="rqt_graph is not installed")
        from qt_dotgraph.pydotfactory import PydotFactory
        from rqt_graph.rosgraph2_impl import Graph as RosGraph

        seen = RosGraph(live.probe)
        seen.update()
        generator = dotcode.RosGraphDotcodeGenerator(live.probe)
        dot = generator.generate_dotcode(seen, "", "", dotcode.NODE_NODE_GRAPH, PydotFactory())
        edges = set(re.findall(r"n___(\w+) -> n___(\w+)", dot))
        assert edges >= {
            ("gello_leader", "eef_delta_controller"),
            ("eef_delta_controller", "sim_bridge"),
            ("sim_bridge", "recorder"),
            ("recorder", "metadata_writer"),
        }

    def test_rqt_topic_reads_the_arms_state(self, live):
        module = pytest.importorskip("rqt_topic.topic_info", reason="rqt_topic is not installed")
        info = module.TopicInfo(live.probe, "/arm/joint_states", topics.JOINT_STATES.type)
        info.start_monitoring()
        assert live.until(lambda: info.last_message).name[-1] == "gripper"

        info.stop_monitoring()

    # Last, as it is long and heavy: a launch that dies under it would fail the others too.
    def test_ros2_bag_record_gives_the_same_take_as_our_recorder(self, live):
        bag, bags = live.folder / "plain", live.folder / "data" / "bags"
        recorder = live.run("ros2", "bag", "record", "-a", "-s", "mcap", "-o", bag)
        needed = {*(t.of("arm") for t in topics.RECORDED_FOR_AN_ARM), *topics.RECORDED_ONCE}
        # It leaves out a topic that has no publisher.
        needed -= {
            topics.POLICY_ACTION.of("arm"),
            topics.POLICY_READINESS,
            topics.SENSORS.of("arm"),
        }
        live.until(
            lambda: all(f"Subscribed to topic '/{t.name}'" in recorder.output for t in needed)
        )
        # The one in progress began too early, and so may the next one's pre-roll.
        for _ in range(2):
            take = live.health("recorder")
            live.until(lambda: live.health("recorder") not in (take, "ready"))  # noqa: B023
        first = live.health("recorder").removeprefix("recording ")
        # It may fail and be discarded. And on a busy machine, a bag waits long to be built.
        name = live.until(
            lambda: min((b.name for b in bags.glob("take_*") if b.name >= first), default=""),
            f"a bag from {first} on",
        )
        assert recorder.stop() == 0

        theirs, ours = RigBag(bag).take(name), RigBag(bags / name).take(name)
        assert np.array_equal(theirs.sim.state.qpos, ours.sim.state.qpos)
        assert np.array_equal(
            theirs.arms["arm"].command.position, ours.arms["arm"].command.position
        )


def test_ros2_bag_info_and_play_take_a_recorded_bag(tmp_path, short_task):
    with Graph(tmp_path, namespace="/") as graph:
        arguments = (f"task:={short_task}", "takes:=1", "video:=false", "out:=data")
        launch = graph.run(
            "ros2", "launch", "demoforge_bringup", "demo.launch.yaml", *arguments, "writer:=rosbag2"
        )
        assert launch.wait() == 0
        (name,) = DatasetReader(tmp_path / "data").take_names()
        bag = tmp_path / "data" / "bags" / name
        info = subprocess.run(
            ["ros2", "bag", "info", bag], capture_output=True, text=True, check=True
        )
        count = int(re.search(r"/arm/command \|.*?Count: (\d+)", info.stdout)[1])
        commands = graph.listen(topics.COMMAND.of("arm"))
        graph.run("ros2", "bag", "play", bag, "--delay", 3)
        graph.until(lambda: len(commands) == count > 400, "every command to be played")
