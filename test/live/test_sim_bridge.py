"""sim_bridge as a process, with the probe as its only peer."""

import io
import math
import os
import signal

import numpy as np
import pytest
from PIL import Image
from rcl_interfaces.srv import DescribeParameters

from demoforge_core.geometry.poses import unflatten
from demoforge_core.streams.documents import SceneDocument, TakeEvent
from demoforge_core.streams.samples import JointSample
from demoforge_core.task import load_task
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from graph import Graph, find_executable

ARM = load_task("carrot_in_pot").robot.arms["arm"]
HOME = np.array(ARM.home)
PERIOD_NS = 8_000_000


class Bridge:
    def __init__(self, graph):
        self.graph = graph
        self.process = graph.start("sim_bridge", seed=5)
        self.states = graph.listen(topics.SIM_STATE)
        self.scenes = graph.listen(topics.SIM_SCENE)
        self.commands = graph.publisher(topics.COMMAND.of("arm"))
        graph.until(lambda: self.states and self.commands.get_subscription_count(), "the bridge")

    @property
    def state(self):
        return decode.sim_state(self.states[-1])

    @property
    def scene(self):
        return SceneDocument.from_json(self.scenes[-1].data, "the scene")

    def says(self, health):
        self.graph.until(lambda: health in self.graph.health("sim_bridge"), health)

    def send_until(self, message, condition):
        timer = self.graph.probe.create_timer(0.02, lambda: self.commands.publish(message))
        self.graph.until(condition, "the bridge to answer a command")
        self.graph.probe.destroy_timer(timer)

    def move(self, joints):
        self.send_until(command(joints), lambda: np.array_equal(self.state.ctrl[:6], joints))

    def reset(self):
        reply = self.graph.call(topics.RESET)
        assert reply.success, reply.message
        attempt = int(reply.message.split()[-1])
        self.graph.until(lambda: self.scenes and self.state.resets == self.scene.resets == attempt)
        return reply.message


def command(joints):
    return encode.joints(JointSample(0, joints, 0.0), ARM.joints, "arm/base")


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("bridge")) as graph:
        running = Bridge(graph)
        yield running
        assert running.process.stop(signal.SIGINT) == 0
        assert "Traceback" not in running.process.output


def test_alone_it_names_the_peer_it_waits_for_and_describes_its_parameters(bridge):
    bridge.says("waiting for the controller (arm/command)")
    request = DescribeParameters.Request(
        names=["task", "layout", "seed", "servo", "viewer", "preview_hz"]
    )
    reply = bridge.graph.request("sim_bridge/describe_parameters", DescribeParameters, request)
    assert [d.name for d in reply.descriptors if d.description] == request.names


def test_all_streams_share_one_exact_grid_even_through_a_reset(bridge):
    frames = {topics.JOINT_STATES: "base", topics.TCP_POSE: "base", topics.WRENCH: "flange"}
    streams = {topic: bridge.graph.listen(topic.of("arm")) for topic in frames}
    bridge.graph.until(lambda: all(streams.values()), "every stream")
    bridge.reset()
    since_ns = bridge.state.stamp_ns
    everything = (bridge.states, *streams.values())
    bridge.graph.until(lambda: min(decode.stamp_ns(s[-1]) for s in everything) > since_ns)

    # Ticks tell a lost state from a stall of this machine, after which the bridge skips ahead.
    states = [decode.sim_state(message) for message in bridge.states]
    ticks, stamps = np.array([(state.tick, state.stamp_ns) for state in states]).T
    assert all((np.diff(ticks) == 4) | (ticks[1:] == 4))
    assert not (np.diff(stamps) % PERIOD_NS).any()
    assert np.diff(stamps).min() == np.median(np.diff(stamps)) == PERIOD_NS
    for topic, messages in streams.items():
        own = [stamp for stamp in map(decode.stamp_ns, messages) if stamp <= since_ns]
        assert own == [stamp for stamp in stamps if own[0] <= stamp <= since_ns]
        assert messages[-1].header.frame_id == f"{bridge.graph.namespace[1:]}/arm/{frames[topic]}"


def test_a_reset_draws_the_next_layout_and_ignores_commands_for_the_old_pose(bridge):
    bridge.move(HOME + 0.001)
    bridge.move(HOME - 0.2)
    before, attempt = bridge.state, bridge.scene.layout_attempt + 1
    assert bridge.reset() == f"layout narrow, seed 5, attempt {attempt}"
    assert (bridge.scene.layout_seed, bridge.scene.layout_attempt) == (5, attempt)
    assert abs(bridge.state.object_poses - before.object_poses).max() > 0.01
    bridge.send_until(command(HOME - 0.2), lambda: "holding until" in bridge.process.output)
    assert bridge.state.qpos[:6] == pytest.approx(HOME, abs=0.005)


def test_a_take_tares_the_wrench_and_bars_resets_until_it_ends_or_its_recorder_does(bridge):
    graph, events = bridge.graph, bridge.graph.publisher(topics.TAKE_EVENTS)

    def announce(event, take):
        events.publish(encode.document(TakeEvent(event=event, take=take, stamp_ns=0)))

    def start(take):
        tare = bridge.state.wrench_tare
        announce("start", take)
        announce("problem", take)
        graph.until(lambda: not np.array_equal(bridge.state.wrench_tare, tare), "a new tare")
        reply = graph.call(topics.RESET)
        assert not reply.success
        assert reply.message == f"{take} is being recorded. Stop or discard it first."

    start("take_01")
    announce("stop", "take_01")
    graph.until(lambda: graph.call(topics.RESET).success, "a reset after the stop")
    bridge.reset()
    start("take_02")
    graph.probe.destroy_publisher(events)
    graph.until(lambda: graph.call(topics.RESET).success, "a reset without the recorder")


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        ([*(HOME + 0.04)], "it has 6 positions for 7 joints"),
        ([*(HOME + 0.04), math.nan], "the position of gripper is nan, not finite"),
    ],
)
def test_a_bad_command_is_named_and_the_arm_holds(bridge, positions, cause):
    bridge.reset()
    bridge.move(HOME + 0.001)
    message, first = command(HOME), len(bridge.states)
    message.position = [float(value) for value in positions]
    health = f"ignoring a message on arm/command: {cause}"
    bridge.send_until(message, lambda: bridge.graph.health("sim_bridge") == health)
    assert health in bridge.process.output
    for state in map(decode.sim_state, bridge.states[first:]):
        assert state.qpos[:6] == pytest.approx(HOME, abs=0.005)


def test_a_subscriber_gets_jpeg_previews_stamped_as_their_state(bridge):
    previews = bridge.graph.listen(topics.PREVIEW.of("cam1"))
    preview = bridge.graph.until(lambda: previews, "a preview")[0]
    image = Image.open(io.BytesIO(preview.data))
    assert (image.format, image.size) == ("JPEG", (640, 360))
    assert preview.header.frame_id == f"{bridge.graph.namespace[1:]}/cam1"
    red, _, blue = np.asarray(image, int).reshape(-1, 3).T
    assert (blue > 2 * red).sum() > 500, "the blue pot is not in the picture"
    bridge.graph.until(lambda: bridge.state.stamp_ns >= decode.stamp_ns(preview))
    assert decode.stamp_ns(preview) in map(decode.stamp_ns, bridge.states)
    bridge.graph.probe.destroy_subscription(list(bridge.graph.probe.subscriptions)[-1])


def test_tf_leads_from_the_world_to_the_tool_the_objects_and_the_cameras(bridge):
    pytest.importorskip("tf2_msgs", reason="tf2_msgs is not installed")
    messages = bridge.graph.listen(topics.TF)
    transforms = bridge.graph.until(lambda: messages, "/tf")[0].transforms
    for each in transforms:
        rig, _, each.child_frame_id = each.child_frame_id.partition("/")
        parent_rig, _, each.header.frame_id = each.header.frame_id.partition("/")
        assert rig == parent_rig == bridge.graph.namespace[1:]
    assert {t.child_frame_id: t.header.frame_id for t in transforms} == {
        **dict.fromkeys(("carrot", "pot", "cam1", "arm/base"), "world"),
        **dict.fromkeys(("arm/flange", "arm/tcp"), "arm/base"),
        "cam2": "arm/flange",
    }
    poses = {}
    for each in transforms:
        p, q = each.transform.translation, each.transform.rotation
        poses[each.child_frame_id] = unflatten(np.array([p.x, p.y, p.z, q.x, q.y, q.z, q.w]))
    assert poses["arm/flange"] @ (*ARM.tool, 1) == pytest.approx(poses["arm/tcp"][:, 3], abs=1e-6)
    look = np.subtract((0.45, 0, 0), (0.7, 0, 0.571))
    assert poses["cam1"][:3, 2] == pytest.approx(look / np.linalg.norm(look))


def test_without_gl_it_previews_and_gives_the_clock_until_sigterm(graph):
    clock, states = graph.listen(topics.CLOCK), graph.listen(topics.SIM_STATE)
    previews = graph.listen(topics.PREVIEW.of("cam2"))
    arguments = ["--ros-args", "-r", f"__ns:={graph.namespace}", "-p", "use_sim_time:=true"]
    no_gl = os.environ | {"MUJOCO_GL": "disable"}
    process = graph.run(find_executable("sim_bridge"), *arguments, env=no_gl)
    graph.until(lambda: previews, "a live image")
    graph.until(lambda: "waiting for the controller" in graph.health("sim_bridge"), "a warning")
    states.clear()
    graph.until(lambda: states and clock, "more states")
    now_ns = clock[-1].clock.sec * 10**9 + clock[-1].clock.nanosec
    assert (now_ns - decode.stamp_ns(states[0])) % PERIOD_NS == 0
    assert process.stop(signal.SIGTERM) == 0
    assert "Traceback" not in process.output


def test_a_wrong_setting_ends_it_with_one_message(graph, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    processes = {
        "no layout 'huge'. Layouts: narrow, wide.": graph.start("sim_bridge", layout="huge"),
        "the viewer needs a display": graph.start("sim_bridge", viewer=True),
    }
    for message, process in processes.items():
        assert process.wait() == 1
        assert process.output.startswith(f"Error: {message}")
        assert process.output.count("\n") == 1
