"""Single readings, as they pass between leader, controller and follower.

A stamp is the time of the sample that it derives from, in Unix nanoseconds.
"""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

from demoforge_core.geometry.poses import Array

NS = 1_000_000_000
"""Nanoseconds in a second."""
SAME_CLOCK_NS = 30 * NS
"""Two times that are nearer than this are taken to be on one clock."""


@dataclass(frozen=True, slots=True)
class JointSample:
    """An arm's joints and gripper: measured, commanded, or read from a leader."""

    stamp_ns: int
    position: Array
    gripper: float
    velocity: Array | None = None
    effort: Array | None = None
    fingers: Array | None = None
    """Of a hand, whose `gripper` is how far they are closed on average."""


@dataclass(frozen=True, slots=True)
class VectorSample:
    """A flat pose (x, y, z, qx, qy, qz, qw) or a wrench (force, then torque)."""

    stamp_ns: int
    values: Array


class Unrest(IntFlag):
    """What in the tracked input commands a velocity."""

    NONE = 0
    LEFT_STICK = 1
    RIGHT_STICK = 2
    LIFT_BUTTON = 4
    LEFT_HAND = 8
    """A key, a stick or a Twist is pushing it."""
    RIGHT_HAND = 16
    UNKNOWN = 32
    """This arm's hand has sent too few poses to tell."""
    IGNORED = 64
    """A stick or button does not steer until it has been at rest."""


@dataclass(frozen=True, slots=True)
class GoalSample:
    """What the tracked input asks of one arm."""

    stamp_ns: int
    pose: Array
    """The tool's, flat, in the arm's base frame."""
    velocity: Array
    """A mobile base's: forward, left, up, and turning left."""
    tracked: bool
    relative: bool
    """Whether `pose` has no place in the scene, as with a hand that keys push."""
    losses: int
    """It grows whenever `pose` may have jumped."""
    gripper: float | None = None
    fingers: Array | None = None
    pull: float = 0.0
    """How far the controls that give the grip are pulled, from 0 to 1, before any mapping."""
    tunings: int = 0
    """It grows whenever the mapping from the input to this goal may have changed."""
    unrest: Unrest = Unrest.NONE


class Mode(IntEnum):
    """What a controller is doing. Up to 7, the numbers are the reference rig's `eef_state_code`."""

    DISENGAGED = 0
    ENGAGING = 1
    """Slowly approaching the leader's pose."""
    ENGAGED = 2
    HOLD = 3
    """Holding the arm, and ready to engage."""
    REJECTED = 5
    """Engaged, but a limit refused this tick's step."""
    FAULT = 6
    """The arm says that it cannot be driven."""
    HOMING = 8
    POLICY = 9

    @property
    def engaged(self) -> bool:
        """Whether the operator is driving."""
        return self in (Mode.ENGAGING, Mode.ENGAGED, Mode.REJECTED)

    @property
    def moves_the_arm(self) -> bool:
        return self.engaged or self in (Mode.HOMING, Mode.POLICY)


class Request(IntEnum):
    NONE = 0
    ENGAGE = 1
    DISENGAGE = 2
    RECLUTCH = 3
    HOME = 4
    POLICY = 5


# Not frozen: with this many fields, that would cost 3% of a controller's tick.
@dataclass(slots=True)
class ControlSample:
    """One controller tick: how it went, and everything that it consumed."""

    stamp_ns: int
    tick: int
    mode: Mode
    pos_scale: float
    sigma_min: float
    gamma: float
    ls_scale: float
    filtered: Array
    """The leader's joints after the filter."""
    leader_stamp_ns: int
    follower_stamp_ns: int
    leader_age_s: float
    follower_age_s: float
    request: Request
    deadman_held: bool
    next_pos_scale: float
    action_stamp_ns: int = 0
    follower_ready: bool = True
    policy_ready: bool = False
    second_publisher: bool = False
    """Whether a topic that must have one publisher had several."""
    follower_contested: bool = False
    """Whether that topic was one of the follower's."""
    other_arm_fault: bool = False
    """Whether another real arm had a fault."""
    too_near: bool = False
    """Whether the step was refused for leading too near to another arm."""


@dataclass(frozen=True, slots=True)
class SimState:
    """Everything needed to draw the simulation, or to go on stepping it bit for bit."""

    stamp_ns: int
    tick: int
    time: float
    resets: int
    success: bool
    qpos: Array
    qvel: Array
    ctrl: Array
    integration: Array
    """The rest of MuJoCo's state: activations, the solver's warm start and mocap poses."""
    servo: Array
    """The servos' own state, arm after arm."""
    servo_inputs: Array
    """Targets taken since the last state, flat: tick, arm number, duration in ticks, targets."""
    object_poses: Array
    """A flat pose for each object, in name order."""
    wrench_tare: Array
    """What is being subtracted from each arm's wrench."""
