"""The names and types of every topic and service. This module needs no ROS."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.tracked_input import HEAD, SIDES


class Delivery(Enum):
    STREAM = auto()
    """Reliable, with a queue that rides out a stall."""
    NEWEST = auto()
    """Reliable, but a new sample replaces one that has not been read."""
    LATCHED = auto()
    """Late subscribers get the last message."""
    HISTORY = auto()
    """Late subscribers get the recent messages."""


@dataclass(frozen=True)
class Topic:
    name: str
    """Relative to the node's namespace. `{}` stands for an arm, a camera or a hand."""
    type: str
    delivery: Delivery = Delivery.STREAM

    def of(self, owner: str) -> "Topic":
        return replace(self, name=self.name.format(owner))

    def newest(self) -> "Topic":
        return replace(self, delivery=Delivery.NEWEST)

    @property
    def latched(self) -> bool:
        return self.delivery in (Delivery.LATCHED, Delivery.HISTORY)


_JOINTS = "sensor_msgs/msg/JointState"
_POSE = "geometry_msgs/msg/PoseStamped"
_JSON = "std_msgs/msg/String"

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

LEADER = Topic("{}/leader/joint_states", _JOINTS)
LEADER_INFO = Topic("{}/leader/info", _JSON, Delivery.LATCHED)
GOAL = Topic("{}/goal", _JOINTS)
DEADMAN = Topic("{}/deadman", "std_msgs/msg/Bool", Delivery.NEWEST)
COMMAND = Topic("{}/command", _JOINTS)
TARGET_POSE = Topic("{}/target_pose", _POSE)
CONTROL_STATE = Topic("{}/control_state", _JOINTS)
CONTROL_SNAPSHOT = Topic("{}/control_snapshot", _JSON)
SNAPSHOT_PERIOD_S = 0.25
"""How often a controller saves its state. A take's snapshot is up to this much older than it."""
CONTROL_STATUS = Topic("{}/control_status", _JSON, Delivery.LATCHED)
FOLLOWER_READINESS = Topic("{}/readiness", _JSON, Delivery.LATCHED)
SENSORS = Topic("{}/sensors", _JSON, Delivery.LATCHED)
"""What a real arm's efforts, wrench and gripper position are."""
DRIVER_STATES = Topic("{}/driver/joint_states", _JOINTS)
DRIVER_COMMANDS = Topic("{}/driver/commands", _JOINTS)
DRIVER_READINESS = Topic("{}/driver/readiness", _JSON, Delivery.LATCHED)
"""These three are between the bridge and our own driver of a servo bus."""
POLICY_ACTION = Topic("{}/policy/action", _JOINTS)
POLICY_READINESS = Topic("policy/readiness", _JSON, Delivery.LATCHED)
JOINT_STATES = Topic("{}/joint_states", _JOINTS)
TCP_POSE = Topic("{}/tcp_pose", _POSE)
WRENCH = Topic("{}/wrench", "geometry_msgs/msg/WrenchStamped")

INPUT_POSE = Topic("input/{}/pose", _POSE)
INPUT_JOY = Topic("input/{}/joy", "sensor_msgs/msg/Joy")
INPUT_KEYS = Topic("input/keys", "std_msgs/msg/String")
"""The name of each action for the hands that a key asks for."""
INPUT_ORIGIN = Topic("input/origin", _POSE, Delivery.LATCHED)
"""Where the tracking space lies in the world, with z up."""
PROFILE = Topic("input/profile", _JSON, Delivery.LATCHED)
INPUT_POSES = {part: INPUT_POSE.of(part) for part in (*SIDES, HEAD)}
INPUT_JOYS: dict[str, Topic] = {side: INPUT_JOY.of(side) for side in SIDES}
JOY = Topic("joy", INPUT_JOY.type)

PREVIEW = Topic("cameras/{}/preview/compressed", COMPRESSED_IMAGE, Delivery.NEWEST)
SIM_STATE = Topic("sim/state", "trajectory_msgs/msg/JointTrajectory")
SIM_SCENE = Topic("sim/scene", _JSON, Delivery.LATCHED)
SIM_ATTRIBUTES = Topic("sim/attributes", _JOINTS)
TAKE_EVENTS = Topic("take/events", _JSON, Delivery.HISTORY)
TAKE_CHECKS = Topic("take/checks", _JSON, Delivery.HISTORY)
"""What validating each take found, as soon as it is known."""
SCRIPT = Topic("take/script", _JSON, Delivery.LATCHED)
SETUP = Topic("take/setup", _JSON, Delivery.LATCHED)
DATASET = Topic("take/dataset", "std_msgs/msg/String", Delivery.LATCHED)
"""The open dataset's absolute path, which is why it is never recorded."""
RIG = Topic("rig", "std_msgs/msg/String", Delivery.LATCHED)
"""Who launched this rig, where and when, to tell whoever starts another. It is never recorded."""
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock", Delivery.NEWEST)
TF = Topic("/tf", "tf2_msgs/msg/TFMessage")

RECORDED_FOR_AN_ARM = (
    LEADER,
    LEADER_INFO,
    GOAL,
    COMMAND,
    TARGET_POSE,
    CONTROL_STATE,
    CONTROL_SNAPSHOT,
    POLICY_ACTION,
    JOINT_STATES,
    TCP_POSE,
    WRENCH,
    SENSORS,
)
RECORDED_ONCE = (SIM_STATE, SIM_SCENE, TAKE_EVENTS, SCRIPT, SETUP, POLICY_READINESS)
RECORDED_WITH_A_PROFILE = (*INPUT_POSES.values(), *INPUT_JOYS.values(), SIM_ATTRIBUTES)

# Services. All are std_srvs/Trigger but those for parameters and two SetBools: STOP, whose value is
# the verdict "keep", and SAVE_PROFILE, whose value allows overwriting.
ENGAGE = "{}/engage"
DISENGAGE = "{}/disengage"
RECLUTCH = "{}/reclutch"
HOME = "{}/home"
RUN_POLICY = "{}/run_policy"
RESET = "sim/reset"
START = "recorder/start"
STOP = "recorder/stop"
DISCARD = "recorder/discard"
UNDO_DISCARD = "recorder/undo_discard"
REJECT_PREVIOUS = "recorder/reject_previous"
SAVE_PROFILE = "teleop_controller/save_profile"
TUNE_PROFILE = "teleop_controller/set_parameters_atomically"

WORLD_FRAME = "world"
BASE_FRAME = "{}/base"
FLANGE_FRAME = "{}/flange"
TCP_FRAME = "{}/tcp"
LEADER_FRAME = "{}/leader"
CAMERA_FRAME = "cameras/{}"


def full_namespace(text: str) -> str:
    """Spell a namespace as ROS does, from its first slash: `left` is `/left`, and none is `/`."""
    namespace = "/" + text.strip("/")
    if not re.fullmatch(r"/|(/[A-Za-z_][A-Za-z0-9_]*)+", namespace):
        raise DemoforgeError(
            f"{text!r} cannot be a namespace. Use letters, digits and underscores, and begin with "
            "a letter, as in bench_2."
        )
    return namespace


def image_choices(name: str, suffix: str) -> tuple[Topic, Topic]:
    """List the topics on which image_transport may publish: compressed first, then raw."""
    return Topic(name + suffix, COMPRESSED_IMAGE), Topic(name, IMAGE)
