"""deadman_switch and joy_device as processes, reading the kernel's events from a pipe."""

import os
import signal

import numpy as np
import pytest

from demoforge_core.streams.samples import JointSample
from demoforge_core.task import load_task
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_ros import topics
from demoforge_ros.messages import encode
from input_files import cap_event, pad_at_rest, pad_event

ARM = load_task("carrot_in_pot").robot.arms["arm"]
DOWN, UP = (cap_event("key", 48, value) for value in (1, 0))


def plug(path):
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)


def wait_for(graph, node, health):
    graph.until(lambda: health in graph.health(node), f"{node} to say {health}")


def says(graph, messages, held):
    messages.clear()
    graph.until(lambda: messages and messages[-1].data == held, f"the deadman to say {held}")


def test_a_gello_moves_the_arm_only_while_the_pedal_is_down_plugged_in_and_read(graph, tmp_path):
    follower, pedal = graph.publisher(topics.JOINT_STATES.of("arm")), tmp_path / "event5"
    messages = graph.listen(topics.DEADMAN.of("arm"))

    def publish():
        sample = JointSample(graph.probe.get_clock().now().nanoseconds, np.array(ARM.home), 0.0)
        follower.publish(encode.joints(sample, ARM.joints, "arm/base"))

    def engage():
        wait_for(graph, "deadman_switch", "reading")
        os.write(wire, UP + DOWN)
        says(graph, messages, True)
        graph.retry(lambda: graph.call("arm/engage").success, "engaging")
        wait_for(graph, "eef_delta_controller", "engaged")

    graph.probe.create_timer(0.02, publish)
    wire = plug(pedal)
    with EmulatedGello(load_calibration("gello_ur"), ARM.home) as gello:
        graph.start("gello_leader", port=gello.port)
        graph.start("eef_delta_controller", deadman=True)
        switch = graph.start("deadman_switch", deadman=pedal)
        graph.retry(lambda: "deadman_released" in graph.call("arm/engage").message, "a refusal")
        engage()
        os.write(wire, UP)
        wait_for(graph, "eef_delta_controller", "holding; deadman_released")

        engage()
        pedal.unlink()
        os.close(wire)
        wait_for(graph, "eef_delta_controller", "holding; deadman_released")
        wait_for(graph, "deadman_switch", "Plug it in")

        wire = plug(pedal)
        engage()
        switch.stop(signal.SIGKILL)
        wait_for(graph, "eef_delta_controller", "holding; deadman_released")
    os.close(wire)


@pytest.mark.parametrize("is_the_input", [True, False])
def test_a_pads_button_serves_every_arm_unless_another_node_publishes_too(
    graph, tmp_path, is_the_input
):
    wire = plug(pad := tmp_path / "js0")
    left, right = (graph.listen(topics.DEADMAN.of(arm)) for arm in ("left", "right"))
    kind = "gamepad" if is_the_input else "keyboard"
    graph.start("deadman_switch", profile="gello_pair", deadman="gamepad", input=kind, device=pad)
    if is_the_input:
        graph.start("joy_device", device=pad)
    os.write(wire, pad_at_rest())
    wait_for(graph, "deadman_switch", "reading")
    for held in (True, False, True):
        os.write(wire, pad_event(4, int(held), button=True))
        says(graph, left, held)
        says(graph, right, held)
    graph.publisher(topics.DEADMAN.of("left"))
    wait_for(graph, "deadman_switch", "second_publisher")
    says(graph, right, False)
    os.close(wire)


def test_a_profiles_controller_requires_the_deadman_when_told_to(graph):
    graph.start("teleop_controller", profile="ik", deadman=True)
    follower = graph.publisher(topics.JOINT_STATES.of("arm"))

    def is_refused():
        sample = JointSample(graph.probe.get_clock().now().nanoseconds, np.array(ARM.home), 0.0)
        follower.publish(encode.joints(sample, ARM.joints, "arm/base"))
        return graph.call("arm/home").message.startswith("deadman_released")

    assert graph.retry(is_refused, "a refusal")


def test_joy_device_publishes_only_while_it_has_a_device_and_no_one_else_does(graph, tmp_path):
    def publishers():
        return graph.probe.count_publishers(f"{graph.namespace}/{topics.JOY.name}")

    graph.start("joy_device", device=tmp_path / "js0")
    wait_for(graph, "joy_device", "waiting for the gamepad")
    assert not publishers()
    os.write(wire := plug(tmp_path / "js0"), pad_at_rest())
    graph.until(publishers, "its publisher")
    graph.publisher(topics.JOY)
    wait_for(graph, "joy_device", "standing by")
    graph.until(lambda: publishers() == 1, "its publisher to go")
    os.close(wire)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"deadman": "pedal"}, "no deadman 'pedal'. Give gamepad, spacemouse, or a pedal's event"),
        ({"deadman": "gamepad", "joystick": "mine.yaml"}, "mine.yaml: name the button to hold"),
    ],
)
def test_a_deadman_that_cannot_be_held_ends_the_node(graph, tmp_path, parameters, message):
    (tmp_path / "mine.yaml").write_text("device: ./absent\naxes: {}")
    process = graph.start("deadman_switch", **parameters)
    assert process.wait() == 1
    assert message in process.output
