"""gello_leader as a process, reading an emulated GELLO."""

import itertools
import math
import signal

import numpy as np
import pytest
import yaml

from demoforge_core.config.installed_files import find_config
from demoforge_core.streams.documents import LeaderDocument
from demoforge_core.task import load_task
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.messages.qos import message_class
from graph import find_executable

NAMES = load_task("carrot_in_pot").robot.arms["arm"].joints
CALIBRATION = load_calibration("gello_ur")
POSE = np.array([0.3, -1.4, 1.7, -2.2, -1.5, -0.3])
TICK = math.tau / 4096


def wait_for(graph, health):
    graph.until(lambda: health in graph.health("gello_leader"), f"the leader to say {health}")


def publishers(graph):
    names = (topic.of("arm").name for topic in (topics.LEADER, topics.LEADER_INFO))
    return sum(graph.probe.count_publishers(f"{graph.namespace}/{name}") for name in names)


def wait_for_pose(graph, messages, joints):
    def reached():
        return messages and np.allclose(messages[-1].position[:-1], joints, atol=TICK)

    graph.until(reached, f"the leader to publish {joints}")
    return decode.joints(messages[-1], NAMES)


def test_it_publishes_only_what_it_reads_and_outlasts_every_fault(graph, tmp_path):
    port = tmp_path / "gello"
    messages = graph.listen(topics.LEADER.of("arm"))
    process = graph.start("gello_leader", port=port)
    wait_for(graph, f"{port}: no such port")
    assert not messages
    assert not publishers(graph)

    with EmulatedGello(CALIBRATION, POSE, port) as gello:
        wait_for_pose(graph, messages, POSE)
        gello.move(POSE + 0.2, 1)
        assert wait_for_pose(graph, messages, POSE + 0.2).gripper == 1
        assert any(min(message.velocity[:-1]) > 0 for message in messages)
        assert messages[-1].header.frame_id == f"{graph.namespace[1:]}/arm/leader"

        gello.silent = {3}
        wait_for(graph, "servo 3 is silent")
        published = len(messages)
        gello.requests.clear()
        graph.until(lambda: len(gello.requests) > 4, "more attempts")
        assert len(messages) == published
        gello.move(POSE + 0.4, 0)
        gello.silent = set()
        wait_for_pose(graph, messages, POSE + 0.4)

    wait_for(graph, "no such port")
    graph.until(lambda: not publishers(graph), "the lost leader's publishers to go")
    with EmulatedGello(CALIBRATION, POSE, port):
        wait_for_pose(graph, messages, POSE)
        infos = graph.listen(topics.LEADER_INFO.of("arm"))
        info = LeaderDocument.from_json(graph.until(lambda: infos)[0].data, "the leader's info")

    assert info.calibration_sha256 == CALIBRATION.sha256()
    assert all(a < b for a, b in itertools.pairwise(map(decode.stamp_ns, messages)))
    assert process.stop(signal.SIGTERM) == 0
    assert "servo 3 is silent" in process.output
    assert "Traceback" not in process.output


def test_a_leader_that_comes_late_and_goes_early_is_no_error(graph, tmp_path):
    process = graph.start("gello_leader", port=tmp_path / "gello")
    wait_for(graph, "no such port")
    with EmulatedGello(CALIBRATION, POSE, tmp_path / "gello"):
        wait_for(graph, "reading")
    wait_for(graph, "Plug")
    assert process.stop() == 0
    logged = [line for line in process.output.splitlines() if "Plug" in line]
    assert len(logged) >= 2
    assert not any("ERROR" in line for line in logged)


@pytest.mark.parametrize("node", ["gello_leader", "teleop_input"])
def test_a_built_in_calibration_is_kept_from_a_real_arm_whoever_starts_it(graph, node):
    messages = graph.listen(topics.LEADER.of("arm"))
    with EmulatedGello(CALIBRATION, POSE) as gello:
        graph.start(node, profile="gello_ur", port=gello.port)
        wait_for_pose(graph, messages, POSE)
        graph.publisher(topics.FOLLOWER_READINESS.of("arm"))
        graph.until(lambda: "leader calibrate --out" in graph.health(node), "the refusal")
        graph.until(lambda: not publishers(graph), "its publishers to go")


def test_the_users_own_calibration_drives_a_real_arm_in_place_of_the_profiles(graph, tmp_path):
    own = CALIBRATION.model_copy(update={"joint_signs": (-1,) * 6})
    graph.publisher(topics.FOLLOWER_READINESS.of("arm"))
    with EmulatedGello(own, POSE) as gello:
        values = own.model_dump(mode="json") | {"port": gello.port}
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(values))
        graph.start("teleop_input", profile="gello_ur", leader="mine.yaml", real=True)
        wait_for_pose(graph, graph.listen(topics.LEADER.of("arm")), POSE)


@pytest.mark.parametrize("words", [[], ["profile:=gello_ur"]])
@pytest.mark.slow
def test_a_real_launch_fails_without_the_users_own_calibration(graph, words):
    words = [*words, f"namespace:={graph.namespace}", "port:=./absent", "out:=data"]
    launch = graph.run(find_executable("demoforge"), "launch", "teleop_real", *words)
    assert launch.wait() == 1
    assert "demoforge leader calibrate --out my_gello.yaml --robot ur7e" in launch.output


def test_two_leaders_work_at_once_from_one_file(graph, tmp_path):
    arm = yaml.safe_load(find_config("robot", "ur7e").read_text())["arms"]["arm"]
    robot = {"name": "pair", "arms": {"left": arm, "right": arm}}
    (tmp_path / "t.yaml").write_text(
        yaml.safe_dump({"name": "t", "instruction": "Fold", "robot": robot})
    )
    block = {"num_arm_joints": 6, "joint_signs": [1] * 6, "assembly_offsets": [0] * 6}
    blocks = {side.upper(): block | {"com_port": str(tmp_path / side)} for side in robot["arms"]}
    (tmp_path / "duo.yaml").write_text(yaml.safe_dump(blocks))
    leader = load_calibration(tmp_path / "duo.yaml", "left")
    with (
        EmulatedGello(leader, POSE, tmp_path / "left"),
        EmulatedGello(leader, -POSE, tmp_path / "right"),
    ):
        for side in robot["arms"]:
            graph.start("gello_leader", task="t.yaml", config="duo.yaml", arm=side)
        for side, pose in (("left", POSE), ("right", -POSE)):
            wait_for_pose(graph, graph.listen(topics.LEADER.of(side)), pose)


def test_it_waits_for_simulated_time_and_stamps_with_it(graph):
    messages = graph.listen(topics.LEADER.of("arm"))
    with EmulatedGello(CALIBRATION, POSE) as gello:
        process = graph.start("gello_leader", port=gello.port, use_sim_time=True)
        wait_for(graph, "waiting for simulated time")
        assert not messages
        clock = graph.publisher(topics.CLOCK)
        now = message_class(topics.CLOCK)(clock=encode.time(5_000_000_007))
        graph.probe.create_timer(0.02, lambda: clock.publish(now))
        assert wait_for_pose(graph, messages, POSE).stamp_ns == 5_000_000_007
        assert process.stop() == 0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"config": "short.yaml"}, "short.yaml: 1 joint_ids, but ur7e's arm has 6 joints"),
        ({"config": "gello_ur", "real": True}, "a real arm needs your own leader's calibration"),
        ({"rate_hz": 0}, "rate_hz: should be greater than or equal to 1"),
    ],
)
def test_a_wrong_setting_ends_it_with_one_message(graph, tmp_path, parameters, message):
    one_joint = {"joint_ids": [1], "joint_offsets": [0], "joint_signs": [1], "start_joints": [0]}
    values = CALIBRATION.model_dump(mode="json") | one_joint
    (tmp_path / "short.yaml").write_text(yaml.safe_dump(values))
    process = graph.start("gello_leader", port=tmp_path / "gello", **parameters)
    assert process.wait() == 1
    assert message in process.output
    assert "Traceback" not in process.output
