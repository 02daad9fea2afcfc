"""A UR and an SO-101 in one rig with a USB camera, against their stand-in and emulators."""

import json
import os
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from std_msgs.msg import String

import so101_arms
import stand_in
from demoforge_control.follower.config import load_follower
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.documents import StatusDocument
from demoforge_core.streams.samples import Mode
from demoforge_data.dataset.reader import DatasetReader
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_leader.arms.feetech.emulator import EmulatedFeetechArm
from demoforge_record.cameras.emulator import CameraEmulator
from demoforge_record.playback.controller_check import command_error
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_ros import topics
from demoforge_ros.topics import Delivery, Topic
from graph import NOT_YET, Graph, find_executable
from real_rig import HOME, LEADER, REST, own_leader

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("MENAGERIE_ROOT" not in os.environ, reason="the SO-101's model is not here"),
]

ARMS = ("left", "right")
PAN = np.eye(5)[0]
POLICY = "def act(observation):\n    return [observation['observation.state']] * 4\n"


def write(folder, name, values):
    (folder / name).write_text(yaml.safe_dump(values))
    return name


def patient_follower(folder, name):
    """A built-in follower and its limits, with watchdogs that a busy machine does not set off."""
    limits = read_yaml(find_config("controller", load_follower(name).limits))
    limits |= {"stale_s": 2, "max_rejection_s": 60, "rate_hz": 50}
    changes = {"stale_s": 2, "rate_hz": 50, "limits": write(folder, f"{name}_limits.yaml", limits)}
    return write(folder, f"{name}.yaml", read_yaml(find_config("follower", name)) | changes)


def start_ur(graph):
    """Start the stand-in in /left_ur, where the follower ur_pair looks for it."""
    ur = load_follower("ur_no_gripper")
    names = ur.joint_states, ur.commands, ur.wrench, ur.program_running, ur.speed_scaling
    names += ur.safety_mode, f"{ur.controller_manager}/list_controllers"
    remaps = [word for name in names for word in ("-r", f"{name}:=/left_ur{name}")]
    options = json.dumps({"gripper": False, "rate_hz": 50})
    return graph.run(sys.executable, stand_in.__file__, options, "--ros-args", *remaps)


def launch_arguments(folder, gello, leader, follower):
    # Turning its base would swing the SO-101 into the UR's gripper.
    beside = Kinematics(measure_chain(stand_in.ARM)).forward(HOME)[:3, 3] + (-0.2, 0.17, -0.12)
    arms = {"left": {"like": "ur7e"}, "right": {"like": "so101", "base_position": beside.tolist()}}
    sides = {
        arm: {"enabled": True, "settings": {"robot_path": arm, "mode": "joint_delta"}}
        for arm in ARMS
    }
    so101_arms.write(folder / "leader.json", so101_arms.LEADER)
    so101_arms.write(folder / "follower.json", so101_arms.FOLLOWER)
    (folder / "still.py").write_text(POLICY)
    arguments = {
        "task": write(folder, "wipe.yaml", {"name": "wipe", "instruction": "Wipe"}),
        "robot": write(folder, "mixed.yaml", {"name": "mixed", "arms": arms}),
        "profile": write(folder, "profile.yaml", {"gello": sides}),
        "cameras": write(folder, "cameras.yaml", {"front": {"device": "./cam", "size": "160x120"}}),
        "leader": f"{own_leader(folder, gello)},leader.json",
        "port": f"{gello.port},{leader.port}",
        "follower": ",".join(patient_follower(folder, name) for name in ("ur_pair", "so101")),
        "follower_port": f",{follower.port}",
        "follower_calibration": ",follower.json",
        "policy": "still:act",
        "max_age_s": 3,
        "max_latency_s": 5,
        "out": "data",
        "keys": "false",
    }
    return [f"{name}:={value}" for name, value in arguments.items()]


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """A take in which the arms meet, a fault of each, and a rollout that loses its camera."""
    folder, home = tmp_path_factory.mktemp("pair"), np.array(load_robot("so101").arms["arm"].home)
    day, noise = SimpleNamespace(dataset=DatasetReader(folder / "data")), np.random.default_rng(0)
    with ExitStack() as stack:
        gello = stack.enter_context(EmulatedGello(LEADER, REST))
        leader = stack.enter_context(EmulatedFeetechArm(so101_arms.LEADER, home))
        follower = stack.enter_context(EmulatedFeetechArm(so101_arms.FOLLOWER, home))
        camera = stack.enter_context(CameraEmulator(folder / "cam", (160, 120)))
        camera.play(lambda: noise.integers(100, 110, (120, 160, 3), np.uint8), delay_s=0.06)
        graph = stack.enter_context(Graph(folder, namespace="/"))
        statuses = {arm: graph.listen(topics.CONTROL_STATUS.of(arm)) for arm in ARMS}
        settings = graph.publisher(Topic("/stand_in/set", topics.SETUP.type, Delivery.HISTORY))

        def ask_both(service, once_past=()):
            def accepted(arm):
                reply = graph.call(service.format(arm))
                passing = (*NOT_YET, "not_ready", "other_arm", *once_past)
                assert reply.success or reply.message.startswith(passing), reply.message
                return reply.success

            for arm in ARMS:
                graph.retry(lambda arm=arm: accepted(arm), service)

        def until_held(arm, note):
            def held():
                status = StatusDocument.from_json(statuses[arm][-1].data, "")
                return status.mode in (Mode.HOLD, Mode.FAULT) and note in status.note

            graph.until(held, f"{arm} to hold for {note}")

        ur, words = start_ur(graph), launch_arguments(folder, gello, leader, follower)
        launch = graph.run(find_executable("demoforge"), "launch", "policy_real", *words)

        def is_ready():
            assert launch.popen.poll() is None, launch.output
            return all(graph.health(node) == "ready" for node in ("recorder", "policy_runner"))

        graph.until(is_ready, "the rig")
        ask_both(topics.ENGAGE)
        day.meeting = graph.press(topics.START)
        gello.move(REST + np.eye(6)[5] * 0.05, trigger=0.0)
        leader.move(home + 0.8 * PAN, trigger=0.0)
        graph.until(lambda: "too_near" in graph.health("teleop_controller"), "the arms to meet")
        day.stopped_at_rad = follower.pose()[0][0]
        leader.move(home, trigger=0.0)
        graph.until(lambda: follower.pose()[0][0] < 0.03, "the arms to part")
        graph.press(topics.STOP, True)

        settings.publish(String(data=json.dumps({"stopped": True})))
        until_held("right", "other_arm: left has a fault (protective_stop")
        settings.publish(String(data=json.dumps({"stopped": False})))
        ask_both(topics.ENGAGE, ["protective_stop"])
        follower.ideal.temperature_c[1] = 90
        until_held("left", "other_arm: right has a fault (servo_fault")
        follower.ideal.temperature_c[1] = 25

        ask_both(topics.RUN_POLICY, ["servo_fault"])
        graph.press(topics.START)
        camera.unplug()
        graph.until(lambda: "the camera front went silent" in graph.health("recorder"), "damage")
        graph.until(lambda: "plug" in graph.health("usb_cameras").lower(), "the camera's fault")
        day.blind = graph.press(topics.STOP, True)
        camera.plug_in()
        graph.until(lambda: graph.health("usb_cameras") == "capturing", "the camera to come back")
        graph.until(lambda: graph.health("recorder") == "ready", "the recorder to hear it")
        day.status = launch.stop()
    day.output = launch.output + ur.output
    return day


def test_every_node_ends_cleanly(day):
    assert day.status == 0, day.output
    assert "Traceback" not in day.output
    assert "a command jumped" not in day.output


def test_the_so101_stops_short_of_the_ur_and_both_controllers_replay(day):
    assert 0.05 < day.stopped_at_rad < 0.6
    take = day.dataset.read(day.meeting)
    assert take.arms["right"].joints.position[:, 0].max() == pytest.approx(
        day.stopped_at_rad, abs=0.02
    )
    for arm in ARMS:
        assert command_error(day.dataset.path / "bags" / day.meeting, take, arm) == 0


def test_a_take_has_the_cameras_capture_times_and_one_that_lost_it_is_damaged(day):
    frames = day.dataset.read(day.meeting).cameras["front"]
    assert np.diff(frames.t) == pytest.approx(1 / 30, abs=1e-3)
    assert "damaged" in day.blind
    assert "the camera front" in day.output
