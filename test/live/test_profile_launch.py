"""Every shipped profile, launched with one of the inputs, and the take that it yields."""

import json
import os
import time
from contextlib import ExitStack

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import Twist
from std_msgs.msg import Float32, String

from demoforge_core.config.installed_files import built_in_configs, find_config
from demoforge_core.config.rig import RigConfig
from demoforge_core.geometry.poses import flatten, make_pose
from demoforge_core.profile import load_profile
from demoforge_core.streams.samples import NS
from demoforge_core.streams.tracked_input import MOTION, Controls, TrackedPose
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.problems import invalidates
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_leader.arms.robot_calibration import calibration_for
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.node.polled import Polled
from demoforge_ros.topics import Topic
from graph import Graph, Process, find_executable
from input_files import cap_event, controller, pad_at_rest, pad_event, write_isaac_mcap

slow = pytest.mark.slow


class Session(ExitStack):
    """Its watchdogs are patient, so that a busy machine does not set them off."""

    def __init__(self, folder, profile):
        super().__init__()
        self.folder, self.profile = folder, str(profile)
        self.graph = self.enter_context(Graph(folder, namespace="/"))
        self.robot = RigConfig(profile=self.profile).load_brief().robot
        self.hands = [name for name, arm in self.robot.arms.items() if arm.gripper]
        self.dataset = DatasetReader(folder / "data")
        newest = {arm: topics.JOINT_STATES.of(arm).newest() for arm in self.robot.arms}
        self._states = {arm: Polled(self.graph.probe, topic) for arm, topic in newest.items()}

    def launch(self, **arguments):
        usual = "eef_delta" if load_profile(self.profile).gellos() else "tracked"
        limits = yaml.safe_load(find_config("controller", usual).read_text())
        patient = limits | {"stale_s": 3, "max_following_error_rad": 1}
        (self.folder / "limits.yaml").write_text(yaml.safe_dump(patient))
        arguments |= {
            "profile": self.profile,
            "controller": "limits.yaml",
            "out": self.dataset.path,
        }
        words = [f"{name}:={value}" for name, value in arguments.items()]
        words += ["video:=false", "keys:=false", "preview_hz:=0"]
        self.process = self.graph.run(find_executable("demoforge"), "launch", "teleop_sim", *words)

    def begin(self):
        for arm in self.robot.arms:
            self.graph.press(topics.ENGAGE.format(arm))
        self.settles()
        self.graph.press(topics.START)

    def settles(self):
        """While the other nodes start, the simulation may fall behind the clock."""
        self.graph.until(lambda: self.graph.health("recorder") == "ready", "the recorder")
        self.graph.until(lambda: time.time_ns() - self.joints(self.hands[0]).stamp_ns < NS // 20)

    def end(self):
        self.graph.press(topics.STOP, True)
        assert self.process.stop() == 0, self.process.output

    def joints(self, arm):
        ((_, data),) = self.graph.until(self._states[arm].take, "a reading")
        return decode.joints(self._states[arm].parse(data), self.robot.arms[arm].joints)

    def moves(self, arm, push=lambda: None):
        start = self.joints(arm).position
        moved = lambda: push() or abs(self.joints(arm).position - start).max() > 0.06  # noqa: E731
        self.graph.retry(moved, f"{arm} to move")

    def grips(self, arm, pull, release, closed=0.97):
        pull()
        self.graph.until(lambda: self.joints(arm).gripper > closed, f"{arm} to close")
        release()
        self.graph.until(lambda: self.joints(arm).gripper < 0.02, f"{arm} to open")

    def demoforge(self, *words):
        process = Process(
            [find_executable("demoforge"), *words], self.folder / "said", cwd=self.folder
        )
        self.graph.until(lambda: process.popen.poll() is not None, "the command")
        return process.popen.returncode, process.output

    def check(self, cli):
        (name,) = self.dataset.take_names()
        validated = cli("dataset", "validate", self.dataset.path)
        assert validated.exit_code == 0, validated.stdout + validated.stderr
        replayed = json.loads(
            cli("take", "replay", self.dataset.path / "takes" / name, "--json").stdout
        )
        assert (replayed["valid"], replayed["physics_error"]) == (True, 0), replayed
        assert replayed["command_error_rad"] == 0
        out = self.folder / "export"
        options = "--to", "lerobot", "--include-failed", "--out", out
        converted = cli("dataset", "convert", self.dataset.path, *options)
        assert converted.exit_code == 0, converted.stderr
        columns = json.loads((out / "meta/info.json").read_text())["features"]["action"]["names"]
        arms = self.robot.arms.values()
        assert len(columns) == sum(len(a.joints) + bool(a.gripper) + len(a.fingers) for a in arms)
        take = self.dataset.read(name)
        for arm in self.robot.arms:
            assert np.ptp(take.arms[arm].joints.position, axis=0).max() > 0.04
        return take


def unstalled(folder, profile, perform):
    """If the machine stalls, the take says so, and is redone as an operator would."""
    for attempt in "abc":
        (folder / attempt).mkdir(parents=True)
        with Session(folder / attempt, profile) as session:
            perform(session)
        problems = session.dataset.meta(*session.dataset.take_names()).problems
        stalled = any(word in " ".join(problems) for word in ("stalled", "went silent"))
        if not (stalled or any(map(invalidates, problems))):
            break
    return session


def with_keys(session, push=None):
    keys = session.graph.publisher(topics.INPUT_KEYS)

    def press(action):
        return lambda: keys.publish(String(data=action))

    session.begin()
    session.graph.until(keys.get_subscription_count)
    for arm in session.robot.arms:
        session.moves(arm, push or press("up"))
        if arm in session.hands:
            session.grips(arm, press("grip"), press("grip"))
        press("switch")()


def keyboard(session):
    session.launch()
    with_keys(session)


def twist(session):
    session.launch(input="twist")
    outlet, message = session.graph.publisher(Topic("cmd_vel", "geometry_msgs/msg/Twist")), Twist()
    message.linear.z = 0.5
    with_keys(session, lambda: outlet.publish(message))


def plugged(session, name, kind):
    os.mkfifo(path := session.folder / name)
    session.callback(os.close, wire := os.open(path, os.O_RDWR))
    session.launch(input=kind, device=path)
    return lambda *events: lambda: os.write(wire, b"".join(events))


def gamepad(session):
    send = plugged(session, "js0", "gamepad")
    send(pad_at_rest())()
    session.graph.until(lambda: session.graph.health("teleop_input") == "moving the right hand")
    session.begin()
    for arm in session.robot.arms:
        send(pad_event(5, 0, button=True), pad_event(4, -32767))()
        session.moves(arm)
        send(pad_event(4, 0))()
        if arm in session.hands:
            session.grips(arm, send(pad_event(5, 32767)), send(pad_event(5, -32767)))
        send(pad_event(5, 1, button=True))()
        chosen = "left hand" if arm == "right" else "base" if arm == "left" else "right hand"
        session.graph.until(lambda chosen=chosen: chosen in session.graph.health("teleop_input"))


def spacemouse(session):
    send = plugged(session, "event3", "spacemouse")
    session.graph.until(lambda: session.graph.health("teleop_input") == "moving the right hand")
    session.begin()
    send(cap_event("abs", 2, -350))()
    session.moves("arm")
    for closed in (1, 0):
        send(cap_event("abs", 2, 0), cap_event("key", 0x100, 1))()
        session.graph.until(
            lambda closed=closed: abs(session.joints("arm").gripper - closed) < 0.03
        )
        send(cap_event("key", 0x100, 0))()
        due_ns = session.joints("arm").stamp_ns + NS // 4
        session.graph.until(lambda due_ns=due_ns: session.joints("arm").stamp_ns > due_ns)


def external(session):
    """As a headset would, with the button for a take."""
    graph, height, controls = session.graph, [0.0], {"left": {}, "right": {}}
    poses = {side: graph.publisher(topics.INPUT_POSES[side]) for side in controls}
    joys = {side: graph.publisher(topics.INPUT_JOYS[side]) for side in controls}

    def publish():
        now_ns = graph.probe.get_clock().now().nanoseconds
        for side, values in controls.items():
            pose = TrackedPose(now_ns, flatten(make_pose((0, 0, height[0]))), MOTION)
            poses[side].publish(encode.tracked(pose))
            joys[side].publish(encode.tracked(Controls(now_ns, **values)))

    def hold(side, **values):
        return lambda: controls.update({side: values})

    graph.probe.create_timer(0.02, publish)
    session.launch(input="external")
    for arm in session.robot.arms:
        graph.press(topics.ENGAGE.format(arm))
    graph.until(lambda: graph.health("teleop_input"))
    session.settles()
    hold("left", secondary=True)()
    graph.until(lambda: graph.health("recorder").startswith("recording"), "the button's take")
    session.moves("right", lambda: height.append(height.pop() + 0.01))
    session.grips("left", hold("left", trigger=1), hold("left"))
    # The thumb goes only part of its way, as in Isaac Sim.
    session.grips("right", hold("right", trigger=1, squeeze=1), hold("right"), closed=0.83)
    poses["right"].publish(encode.tracked(TrackedPose(1, np.zeros(7), MOTION)))
    graph.until(lambda: "quaternion is zero" in graph.health("teleop_controller"))
    assert graph.values("teleop_controller")["messages_ignored"] == "1"


def gellos(session):
    leaders = {}
    for settings in load_profile(session.profile).gellos():
        calibration = calibration_for(settings.config, session.robot, arm := settings.robot_path)
        home = np.array(session.robot.arms[arm].home)
        leaders[arm] = session.enter_context(EmulatedGello(calibration, home)), home
    session.launch(port=",".join(str(gello.port) for gello, _ in leaders.values()))
    session.begin()
    for arm, (gello, home) in leaders.items():
        turned = home + 0.15 * np.eye(len(home))[0]
        gello.move(turned, 1.0)
        session.moves(arm)
        session.grips(arm, lambda: None, lambda gello=gello, turned=turned: gello.move(turned, 0.0))


DRIVERS = {
    "floating": spacemouse,
    "floating_pair": twist,
    "floating_pair_retargeted": external,
    "ik": keyboard,
    "ik_arm": keyboard,
    "ik_pair": keyboard,
    "ik_pair_velocity": gamepad,
    "gello_ur": gellos,
    "gello_franka": gellos,
    "gello_pair": gellos,
}


@slow
# The SO-101's leader and two real arms have live tests of their own.
@pytest.mark.parametrize("name", [n for n in built_in_configs("profile") if n != "so101_pair"])
def test_it_moves_its_robot_and_yields_a_take_that_validates_replays_and_converts(
    name, cli, tmp_path
):
    def perform(session):
        DRIVERS[name](session)
        session.end()

    assert unstalled(tmp_path, name, perform).check(cli).meta.profile == name


@slow
def test_a_profile_is_tuned_mid_take_saved_and_records_its_extras(cli, tmp_path):
    profile = yaml.safe_load(find_config("profile", "floating").read_text())
    mass = {"kind": "body", "name": "red_cube", "attribute": "mass"}
    profile["record"] = {"topics": ["/scale", "/absent"], "attributes": [mass]}
    path, text = tmp_path / "mine.yaml", yaml.safe_dump(profile)
    path.write_text(text)

    def perform(session):
        path.write_text(text)
        scale = session.graph.publisher(Topic("/scale", "std_msgs/msg/Float32"))
        session.graph.probe.create_timer(0.1, lambda: scale.publish(Float32(data=2.5)))
        session.launch()
        session.graph.until(scale.get_subscription_count)
        keys = session.graph.publisher(topics.INPUT_KEYS)
        session.begin()
        status, said = session.demoforge("profile", "tune", "floating.right.settings.pos_kp=8")
        assert (status, said) == (0, "Changed 1 value(s). `profile save` keeps them.\n")
        session.moves("arm", lambda: keys.publish(String(data="up")))
        session.graph.press(topics.STOP, True)
        status, said = session.demoforge("profile", "tune", "floating.right.settings.prim_path=x")
        assert (status, "Floating grippers: arm." in said) == (1, True)
        assert "exists" in session.graph.call(topics.SAVE_PROFILE, False).message
        assert path.read_text() == text
        assert session.demoforge("profile", "save", "--force") == (0, f"saved {path}\n")
        assert session.process.stop() == 0

    session = unstalled(tmp_path, path, perform)
    profile["floating"]["right"]["settings"]["pos_kp"] = 8
    assert yaml.safe_load(path.read_text()) == profile
    take = session.check(cli)
    assert take.meta.problems == ("no message on /absent",)
    assert set(take.channels["scale"].values.flat) == {2.5}
    assert take.channels["sim_attributes"].names == ("red_cube_mass",)
    assert take.channels["sim_attributes"].values[0] == pytest.approx(0.064)
    assert np.ptp(take.channels["input_right_motion"].values[:, 2]) > 0.04


@slow
def test_an_isaac_mcap_and_then_our_own_bag_of_it_each_play_to_one_take_and_exit(cli, tmp_path):
    def record(t):
        pose = (0, 1.2 + 0.05 * t, -0.45, 0, 0, 0, 1)
        return "controllers/right_controller", round((1 + t) * NS), controller(pose, trigger=t > 1)

    recording = write_isaac_mcap(tmp_path / "in.mcap", map(record, np.linspace(0, 2, 121)))

    def perform(session):
        session.launch(input="replay", recording=recording, auto_record="true")
        assert session.process.wait() == 0, session.process.output

    for folder in (tmp_path / "first", tmp_path / "second"):
        session = unstalled(folder, "floating", perform)
        take = session.check(cli)
        np.testing.assert_allclose(take.arms["arm"].tcp.values[-1, :3], (0.45, 0, 0.35), atol=0.01)
        assert take.arms["arm"].gripper.position[-1] > 0.97
        (recording,) = session.dataset.path.glob("bags/take_*")
