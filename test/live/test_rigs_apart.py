"""Two launches on one machine: the second is refused, or runs apart in a namespace of its own."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import yaml

from bag_files import write_serialised
from demoforge_core.streams.documents import TakeEvent
from demoforge_data.dataset.reader import DatasetReader
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import decode, plain_bytes
from demoforge_ros import topics
from demoforge_ros.claims import LAUNCH_ID, ClaimedError, claim
from graph import Graph, find_executable

CLAIM = "import sys, demoforge_ros.claims as c; c.claim(*sys.argv[1:]); print(flush=True); input()"
# ROS's own, which are global by convention. Their entries carry each node's full name.
GLOBAL_TOPICS = {"/rosout", "/parameter_events", "/diagnostics", "/tf"}


def launch(graph, name, *arguments):
    words = "launch", name, f"namespace:={graph.namespace}", "video:=false", *arguments
    return graph.run(find_executable("demoforge"), *words)


def admitted(graph, **parameters):
    guard = graph.start("rig_guard", **parameters)
    graph.until(lambda: graph.health("rig_guard"), "the guard")
    return guard


def test_a_claim_names_its_holder_and_dies_with_it():
    name = f"a test's {os.getpid()}"
    command = [sys.executable, "-c", CLAIM, name, "Zoë's rig"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(ClaimedError) as refusal:
            claim(name, "another")
        holder.kill()
    assert refusal.value.holder == "Zoë's rig"
    claim(name, "another")


def test_a_node_of_a_launch_stays_off_the_graph_until_it_is_admitted(graph, monkeypatch):
    monkeypatch.setenv(LAUNCH_ID, graph.namespace)
    graph.start("joy_device", device="absent")
    monkeypatch.setenv(LAUNCH_ID, "a launch that is never admitted")
    waiting = graph.start("teleop_keys")
    monkeypatch.setenv(LAUNCH_ID, graph.namespace)
    admitted(graph)
    graph.until(lambda: graph.health("joy_device"), "the admitted node")
    assert ("teleop_keys", graph.namespace) not in graph.probe.get_node_names_and_namespaces()
    assert (waiting.stop(), waiting.output) == (0, "")


def test_a_second_rig_on_the_same_driver_is_refused_whatever_its_namespace(graph, tmp_path):
    commands = f"{graph.namespace}/driver/commands"
    (follower := tmp_path / "f.yaml").write_text(f"joint_states: /js\ncommands: {commands}")
    admitted(graph, follower=follower, task="stack")
    with Graph(tmp_path) as elsewhere:
        second = elsewhere.start("rig_guard", follower=follower)
        assert second.wait() == 1
    assert f"another rig is publishing {commands}: a real ur7e doing stack" in second.output


@pytest.mark.slow
def test_a_rig_that_holds_no_claim_here_is_found_on_the_graph(graph):
    """As is one on another machine, or one that was started by hand."""
    graph.start("eef_delta_controller")
    graph.until(lambda: graph.health("eef_delta_controller"), "the controller")
    # Given a network's time for discovery, which a busy machine may need too.
    guard = graph.run(
        *(find_executable("rig_guard"), "--ros-args", "-r", f"__ns:={graph.namespace}"),
        env=os.environ | {"ROS_STATIC_PEERS": "127.0.0.1"},
    )
    assert guard.wait() == 1
    assert f"eef_delta_controller, running in {graph.namespace}" in guard.output
    assert "namespace:=NAME" in guard.output


@pytest.fixture(scope="module")
def side_by_side(tmp_path_factory):
    """Two rigs, each with a take open while a third launch tries the first one's namespace."""
    folder = tmp_path_factory.mktemp("rigs")
    with ExitStack() as stack:
        graphs = [stack.enter_context(Graph(folder)) for _ in range(2)]
        arguments = "profile:=ik", "keys:=false", "controller:=patient.yaml"
        (folder / "patient.yaml").write_text(yaml.safe_dump({"stale_s": 5}))
        launches = [launch(graph, "teleop_sim", *arguments) for graph in graphs]
        events = [graph.listen(topics.TAKE_EVENTS) for graph in graphs]
        for graph in graphs:
            graph.press(topics.ENGAGE.format("arm"))
        takes = [graph.press(topics.START) for graph in graphs]
        intruder = launch(graphs[0], "demo", "out:=demo")
        graphs[0].until(lambda: intruder.popen.poll() is not None, "the refusal")
        published = [published_by(graph) for graph in graphs]
        for graph, heard in zip(graphs, events, strict=True):
            graph.press(topics.STOP, True)
            graph.until(lambda heard=heard: '"stop"' in heard[-1].data, "the stop")
        assert [each.stop() for each in launches] == [0, 0]
    return SimpleNamespace(
        folder=folder,
        namespaces=[graph.namespace for graph in graphs],
        datasets=[
            DatasetReader(folder / each.output.partition("INFO: dataset: ")[2].splitlines()[0])
            for each in launches
        ],
        events=[TakeEvent.from_json(message.data, "").event for message in events[0]],
        takes=takes,
        intruder=intruder,
        published=published,
    )


def published_by(graph):
    nodes = [n for n in graph.probe.get_node_names_and_namespaces() if n[1] == graph.namespace]
    offered = (graph.probe.get_publisher_names_and_types_by_node(*node) for node in nodes)
    return {topic for each in offered for topic, _ in each}


def bags_of(rigs):
    pairs = zip(rigs.datasets, rigs.takes, strict=True)
    return [Bag(dataset.path / "bags" / take) for dataset, take in pairs]


@pytest.mark.slow
def test_a_second_launch_is_refused_and_the_first_ones_take_is_untouched(side_by_side):
    rigs, said = side_by_side, side_by_side.intruder.output
    assert rigs.intruder.wait() == 1
    assert f"using the namespace {rigs.namespaces[0]}: a simulated ur7e doing stack" in said
    assert "INFO" not in said
    assert not (rigs.folder / "demo").exists()
    assert [event for event in rigs.events if event != "problem"] == ["start", "stop"]
    take = rigs.datasets[0].read(rigs.takes[0])
    assert take.arms["arm"].control.engaged.all()
    assert not [problem for problem in take.meta.problems if "publisher" in problem]


@pytest.mark.slow
def test_two_namespaces_share_no_topic_frame_or_dataset(side_by_side):
    rigs = side_by_side
    assert rigs.published[0] & rigs.published[1] <= GLOBAL_TOPICS
    assert rigs.datasets[0].path != rigs.datasets[1].path
    for namespace, bag in zip(rigs.namespaces, bags_of(rigs), strict=True):
        stamped = [name for name, kind in bag.types.items() if kind != topics.SETUP.type]
        frames = {decode(next(bag.records([name]))).header.frame_id for name in stamped}
        assert len(frames) >= 5
        assert all(f"/{frame}".startswith(f"{namespace}/") for frame in frames), frames


@pytest.mark.slow
def test_import_picks_one_rig_from_a_common_bag(side_by_side, cli, tmp_path):
    rigs = side_by_side
    heard = [
        (record.topic.name, record.topic.type, record.received_ns, plain_bytes(record))
        for bag in bags_of(rigs)
        for record in bag.records(bag.types)
    ]
    bag = write_serialised(tmp_path / "both", sorted(heard, key=lambda entry: entry[2]))
    for choice in ((), ("--namespace", "nowhere")):
        refused = cli("dataset", "import", bag, *choice, "--out", tmp_path / "none")
        assert "--namespace" in refused.stderr
        assert ", ".join(sorted(rigs.namespaces)) in refused.stderr
    for namespace, dataset, name in zip(rigs.namespaces, rigs.datasets, rigs.takes, strict=True):
        options = "--namespace", namespace[1:], "--no-video", "--out", tmp_path / namespace[1:]
        found = json.loads(cli("dataset", "import", bag, *options, "--json").stdout)
        imported = DatasetReader(tmp_path / namespace[1:]).read(name)
        assert found["takes"] == [{"name": name}]
        assert (imported.sim.state.qpos == dataset.read(name).sim.state.qpos).all()
