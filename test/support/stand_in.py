"""Usage: stand_in.py [JSON options]. A UR, a Robotiq and two cameras, as their drivers show them.

Its joints lag their targets, and a target that jumps causes a protective stop, as on the robot.
Its currents are noisy. `slider` is the pendant's speed slider, from 0 to 1. While `frozen`, the
driver has lost the robot: the arm stands still, and its last reading repeats under new stamps.
What needs control_msgs, controller_manager_msgs or ur_dashboard_msgs is there where those are.
Given `fps`, it is the cameras alone, whose drivers are processes of their own.
Faults are set by a JSON message on /stand_in/set, which may change any option.
"""

import io
import json
import math
import signal
import sys
import time
from array import array
from collections import deque
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import PIL.Image
import rclpy
from geometry_msgs.msg import WrenchStamped
from rclpy.action import ActionServer
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Bool, Float32, Float64, Float64MultiArray, Header, String

from demoforge_core.robot.description import load_robot
from demoforge_core.streams.samples import VectorSample
from demoforge_ros.messages import encode
from demoforge_ros.node.raw_publisher import RawPublisher
from demoforge_ros.rclpy_internals import make_executor

ARM = load_robot("ur7e").arms["arm"]
PUBLISHED_ORDER = [2, 1, 0, 3, 4, 5]
NAMES = [ARM.joints[i] for i in PUBLISHED_ORDER]
CURRENT_A = 2.0
KNUCKLE, CLOSED = "robotiq_85_left_knuckle_joint", 0.7929
WIDTH, HEIGHT, DEPTH_MM = 160, 120, 1234
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
OPTIONS = {
    "rate_hz": 500,
    "playing": True,
    "active": True,
    "stopped": False,
    "blocked": False,
    "publishing": True,
    "frozen": False,
    "slider": 1.0,
    "gripper": True,
    "simulator": False,
    "away_rad": 0.0,
    "fps": {},
    "bumped_px": 0,
    "focal": 150.0,
    "aligned": True,
}


def header(stamp_ns, frame="stand_in"):
    return Header(stamp=encode.time(stamp_ns), frame_id=frame)


def packed(pixels, kind):
    PIL.Image.fromarray(pixels).save(content := io.BytesIO(), kind)
    return content.getvalue()


class Camera:
    """cam1 has compressed colour and raw depth, and cam2 the reverse."""

    def __init__(self, node, name):
        self._name, self._next_ns = name, time.time_ns()
        coarse = np.random.default_rng(int(name[-1])).integers(40, 220, (30, 60, 3), np.uint8)
        self._wall = coarse.repeat(4, 0).repeat(4, 1)
        colour, depth = f"/{name}/{name}/color/", f"/{name}/{name}/aligned_depth_to_color/"
        self._raw = node.create_publisher(Image, colour + "image_raw", 100)
        if name == "cam1":
            self._jpeg = node.create_publisher(
                CompressedImage, colour + "image_raw/compressed", 100
            )
            self._depth = node.create_publisher(Image, depth + "image_raw", 100)
        else:
            topic = depth + "image_raw/compressedDepth"
            self._depth = node.create_publisher(CompressedImage, topic, 100)
        self._infos = [
            node.create_publisher(CameraInfo, each + "camera_info", qos_profile_sensor_data)
            for each in (colour, depth)
        ]
        self._png = bytes(12) + packed(np.full((HEIGHT, WIDTH), DEPTH_MM, np.uint16), "PNG")
        self._metres = np.full((HEIGHT, WIDTH), DEPTH_MM / 1000, "<f4").tobytes()

    def catch_up(self, now_ns, options, joints):
        fps = options.fps.get(self._name, 0)
        while self._next_ns <= now_ns:
            if fps:
                self._publish(self._next_ns, options, joints)
            self._next_ns += round(1e9 / (fps or 30))

    def _publish(self, stamp_ns, options, joints):
        stamped = header(stamp_ns, f"{self._name}_color_optical_frame")
        deep = stamped if options.aligned else header(stamp_ns, f"{self._name}_depth_optical_frame")
        left = 40 - options.bumped_px * (self._name == "cam1")
        pixels = self._wall[:, left : left + WIDTH].copy()
        column = round(joints.sum() * 600) % (WIDTH - 12)
        pixels[50:70, column : column + 12] = 255
        size = {"header": stamped, "width": WIDTH, "height": HEIGHT}
        if self._raw.get_subscription_count():
            data = array("B", pixels.tobytes())
            self._raw.publish(Image(**size, encoding="rgb8", step=3 * WIDTH, data=data))
        if self._name == "cam1":
            jpeg, metres = array("B", packed(pixels, "JPEG")), array("B", self._metres)
            self._jpeg.publish(CompressedImage(header=stamped, format="jpeg", data=jpeg))
            layout = size | {"header": deep, "encoding": "32FC1", "step": 4 * WIDTH}
            self._depth.publish(Image(**layout, data=metres))
        else:
            kind, png = "16UC1; compressedDepth", array("B", self._png)
            self._depth.publish(CompressedImage(header=deep, format=kind, data=png))
        k = [options.focal, 0.0, 80.0, 0.0, options.focal, 60.0, 0.0, 0.0, 1.0]
        for info in self._infos:
            info.publish(CameraInfo(**size, k=k, d=[0.1] * 5, distortion_model="plumb_bob"))


class StandIn(Node):
    def __init__(self, options):
        super().__init__("stand_in")
        self._options = options = SimpleNamespace(**OPTIONS | options)
        self._joints = self._target = np.array(ARM.home) + options.away_rad
        self._noise = np.random.default_rng(0).normal(0, 0.02, (101, 6))
        self._recent = deque([self._joints], maxlen=options.rate_hz // 10)
        self._grip = self._grip_target = 0.0
        self._cycle, self._began_ns = 0, time.time_ns()
        self._cameras = [Camera(self, name) for name in options.fps]
        self._states = self.create_publisher(JointState, "/joint_states", 1000)
        self.create_subscription(String, "/stand_in/set", self._on_set, LATCHED)
        self._safety = self._running = None
        self._knuckles = []
        if self._cameras:
            self.create_subscription(JointState, "/arm/joint_states", self._on_seen, 1)
        elif options.simulator:
            self._clock_topic = self.create_publisher(Clock, "/clock", 1)
            self.create_subscription(JointState, "/joint_command", self._on_named, 100)
        else:
            self._be_a_ur()
        self.create_timer(0.01 if self._cameras else 0.004, self._catch_up)

    def _be_a_ur(self):
        publisher, status = self.create_publisher, "/io_and_status_controller/"
        wrench = publisher(WrenchStamped, "/force_torque_sensor_broadcaster/wrench", 1000)
        self._wrench = RawPublisher(wrench, "tool0_controller")
        self._arm_states = RawPublisher(self._states, "base_link")
        self._scaling = publisher(Float64, "/speed_scaling_state_broadcaster/speed_scaling", 1)
        self._running = publisher(Bool, status + "robot_program_running", LATCHED)
        commands = "/forward_position_controller/commands"
        self.create_subscription(Float64MultiArray, commands, lambda m: self._aim(m.data), 1000)
        if self._options.gripper:
            self._be_a_robotiq()
        with suppress(ImportError):
            from ur_dashboard_msgs.msg import SafetyMode

            self._safety = publisher(SafetyMode, status + "safety_mode", LATCHED)
        with suppress(ImportError):
            from controller_manager_msgs.msg import ControllerState
            from controller_manager_msgs.srv import ListControllers

            def answer(_, reply):
                state = "active" if self._options.active else "inactive"
                reply.controller = [
                    ControllerState(name="forward_position_controller", state=state)
                ]
                return reply

            self.create_service(ListControllers, "/controller_manager/list_controllers", answer)
        self._said_playing = False
        self._announce()

    def _be_a_robotiq(self):
        """In each of the ways in which one may be started."""
        percent = "/robotiq_gripper/command_percent"
        self.create_subscription(Float32, percent, lambda m: self._close(m.data * CLOSED), 10)
        apart = self.create_publisher(JointState, "/robotiq/joint_states", 10)
        self._knuckles = [RawPublisher(each, "") for each in (self._states, apart)]
        with suppress(ImportError):
            from control_msgs.action import GripperCommand, ParallelGripperCommand

            for kind, name in (
                (ParallelGripperCommand, "robotiq"),
                (ParallelGripperCommand, "robotiq/robotiq"),
                (GripperCommand, "humble"),
            ):

                def execute(goal, kind=kind):
                    self._close(np.ravel(goal.request.command.position)[0])
                    goal.succeed()
                    return kind.Result()

                ActionServer(self, kind, f"/{name}_gripper_controller/gripper_cmd", execute)

    def _on_set(self, message):
        vars(self._options).update(json.loads(message.data))
        self._target = self._joints if self._options.stopped else self._target
        self._announce()

    def _announce(self):
        if self._running and self._options.playing != self._said_playing:
            self._said_playing = self._options.playing
            self._running.publish(Bool(data=self._options.playing))
        if self._safety:
            self._safety.publish(self._safety.msg_type(mode=3 if self._options.stopped else 1))

    def _on_seen(self, message):
        self._joints = self._target = np.array(message.position[:-1])

    def _on_named(self, message):
        named = dict(zip(message.name, message.position, strict=True))
        self._aim([named[joint] for joint in ARM.joints])
        self._close(named.get("finger_joint", self._grip_target))

    def _close(self, position):
        self._grip_target = float(position)

    def _aim(self, values):
        options, target = self._options, np.array(values)
        if options.stopped or not (options.playing and options.active):
            self._target = self._joints
        elif all(abs(target - q).max() > math.pi * 0.002 for q in (self._target, *self._recent)):
            print("a command jumped", flush=True)
            options.stopped = True
            self._announce()
        else:
            self._target = target

    def _catch_up(self):
        options, now_ns = self._options, time.time_ns()
        for camera in self._cameras:
            camera.catch_up(now_ns, options, self._joints)
        if self._cameras:
            return
        period_ns = 10**9 // options.rate_hz
        while (elapsed_ns := self._cycle * period_ns) <= now_ns - self._began_ns:
            if not options.frozen:
                self._advance(period_ns / 1e9)
            if options.publishing:
                self._publish(elapsed_ns + (10**9 if options.simulator else self._began_ns))
            self._cycle += 1

    def _speed_scaling(self):
        options = self._options
        return options.slider if options.playing and not options.stopped else 0.0

    def _advance(self, period_s):
        gain = 0 if self._options.blocked else 25 * self._speed_scaling()
        velocity = (self._target - self._joints) * gain
        self._joints = self._joints + velocity * period_s
        self._recent.append(self._joints)
        self._grip += (self._grip_target - self._grip) * 10 * period_s
        self._force = self._noise[self._cycle % len(self._noise)]
        columns = (self._joints, velocity, CURRENT_A + self._force)
        self._reading = [each[PUBLISHED_ORDER].tolist() for each in columns]

    def _publish(self, stamp_ns):
        if self._options.simulator:
            stamped = header(stamp_ns)
            self._clock_topic.publish(Clock(clock=stamped.stamp))
            names, position = ["finger_joint", *NAMES], [self._grip, *self._reading[0]]
            self._states.publish(JointState(header=stamped, name=names, position=position))
            return
        self._arm_states.joints(stamp_ns, NAMES, self._reading)
        self._wrench.vector(VectorSample(stamp_ns, self._force))
        if self._cycle % 5 == 0:
            for knuckle in self._knuckles:
                knuckle.joints(stamp_ns, [KNUCKLE], [[self._grip]])
            self._scaling.publish(Float64(data=100.0 * self._speed_scaling()))


if __name__ == "__main__":
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    executor = make_executor()
    executor.add_node(StandIn(json.loads(sys.argv[1]) if sys.argv[1:] else {}))
    while True:
        executor.spin_once(timeout_sec=0.1)
