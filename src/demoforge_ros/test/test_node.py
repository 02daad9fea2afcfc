import json
import math
import signal
import sys
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool

from demoforge_ros import topics
from graph import Graph


def start(graph, *words):
    node = Path(__file__).with_name("sample_node.py")
    return graph.run(sys.executable, node, "--ros-args", "-r", f"__ns:={graph.namespace}", *words)


def started(graph, *words):
    node = start(graph, *words)
    graph.until(lambda: "settings" in node.output, "the node to start")
    return node


def settings(graph):
    return json.loads(graph.call("settings").message)


def change(graph, name, value):
    request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
    return graph.request("sample/set_parameters", SetParameters, request).results[0]


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path) as fresh:
        yield fresh


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("node")) as shared:
        start(shared, "-p", "notes:=007", "-p", "rate_hz:=1")
        yield shared


def test_parameters_are_described_and_hold_the_checked_values(running):
    names = ["operator", "notes", "rate_hz"]
    operator, notes, _ = running.request(
        "sample/describe_parameters", DescribeParameters, DescribeParameters.Request(names=names)
    ).descriptors
    assert operator.description == "Who is demonstrating."
    assert (operator.read_only, notes.read_only) == (False, True)
    reply = running.request(
        "sample/get_parameters", GetParameters, GetParameters.Request(names=names)
    )
    assert (reply.values[1].string_value, reply.values[2].double_value) == ("007", 1.0)


def test_a_live_parameter_changes_without_a_restart(running):
    assert change(running, "operator", "Zoë").successful
    assert settings(running)["operator"] == "Zoë"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("notes", "later", "read-only"),
        ("rate_hz", math.nan, "rate_hz: should be a finite number"),
        ("operator", 7, "operator: should be text; got 7. Quote it"),
    ],
)
def test_a_refused_change_gives_its_cause_and_changes_nothing(running, name, value, cause):
    before = settings(running)
    result = change(running, name, value)
    assert not result.successful
    assert cause in result.reason
    assert settings(running) == before


def test_a_services_refusal_is_its_reply(running):
    reply = running.call("quit", False)
    assert (reply.success, reply.message) == (False, "not without a reason.")


def test_diagnostics_name_the_missing_peer_then_a_bad_message_then_recover(running):
    arrays = running.listen(topics.DIAGNOSTICS)
    commands = running.publisher(topics.COMMAND.of("arm"))

    def status(message):
        name = f"{running.namespace}/sample".lstrip("/")
        ours = (s for array in arrays for s in array.status if s.name == name)
        return next((s for s in ours if s.message == message), None)

    waiting = running.until(lambda: status("waiting for the controller (arm/command)"))
    running.until(commands.get_subscription_count)
    commands.publish(JointState(position=[0.5, 0.0]))
    commands.publish(JointState(position=[math.nan, 0.0]))
    cause = "ignoring a message on arm/command: the position of elbow is nan, not finite"
    refused = running.until(lambda: status(cause))
    arrays.clear()
    well = running.until(lambda: status("following"))

    levels = (DiagnosticStatus.WARN, DiagnosticStatus.ERROR, DiagnosticStatus.OK)
    assert (waiting.level, refused.level, well.level) == levels
    assert {v.key: v.value for v in well.values} == {"elbow": "0.5", "messages_ignored": "1"}
    assert cause in running.processes[0].output


def test_text_that_ros_takes_for_another_type_stays_as_typed(graph, tmp_path):
    file = tmp_path / "parameters.yaml"
    file.write_text(f"{graph.namespace}/sample: {{ros__parameters: {{notes: 1e3}}}}")
    node = started(graph, "--params-file", file, "-p", "operator:=Y")
    assert '"operator":"Y","notes":"1e3"' in node.output


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-p", "opreator:=Ann"], "no parameter 'opreator'. Parameters: linger, notes, operator"),
        (["-p", "rate_hz:=fast"], "sample parameters, rate_hz: should be a valid number"),
        (["--params-file", "gone.yaml"], "gone.yaml"),
    ],
)
def test_a_bad_argument_ends_the_node_with_one_message(graph, words, cause):
    node = start(graph, *words)
    assert node.wait() == 1
    (message,) = [line for line in node.output.splitlines() if line.startswith("Error: ")]
    assert cause in message
    assert "Traceback" not in node.output


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_lets_the_node_close_while_ros_is_up(graph, name):
    node = started(graph)
    assert node.stop(signal.Signals[name]) == 0
    assert node.output.endswith("closing, with ROS up: True\n")


def test_a_later_signal_hurries_a_node_that_is_closing(graph):
    node = started(graph, "-p", "linger:=true")
    node.popen.send_signal(signal.SIGINT)
    graph.until(lambda: "closing" in node.output)
    assert node.popen.poll() is None
    graph.until(lambda: node.popen.send_signal(signal.SIGINT) or node.popen.poll() is not None)
    assert node.wait() == 0


def test_a_node_can_end_its_own_process_with_a_status(graph):
    node = start(graph)
    client = graph.probe.create_client(SetBool, "quit")
    graph.until(client.service_is_ready)
    client.call_async(SetBool.Request(data=True))
    assert node.wait() == 3
    assert "closing" in node.output
