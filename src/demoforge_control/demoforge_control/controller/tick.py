"""What goes into one tick of a controller, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass

from demoforge_core.geometry.poses import Array, Pose
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import ControlSample, GoalSample, JointSample, Request

NO_POLICY = Refusal(
    RefusalCode.NO_POLICY, "policy_runner is not running; launch policy_sim or policy_real"
)

Obstacle = Callable[[Array], Refusal | None]
"""Says why the arm's command may not move to these joint positions, if it may not."""


@dataclass(frozen=True, slots=True)
class TickInputs:
    """Everything that a tick consumes. A sample is given once, at the tick after it arrives."""

    stamp_ns: int
    pos_scale: float
    leader: JointSample | None = None
    follower: JointSample | None = None
    leader_age_s: float = 0.0
    """Since the newest sample arrived, whether or not it is new."""
    follower_age_s: float = 0.0
    request: Request = Request.NONE
    deadman_held: bool = False
    action: JointSample | None = None
    """A policy's."""
    follower_fault: Refusal | None = None
    """Why the arm says that it cannot be driven."""
    policy_fault: Refusal | None = NO_POLICY
    goal: GoalSample | None = None
    """The tracked input's, in place of `leader`."""
    second_publisher: Refusal | None = None
    """Names a topic that must have one publisher and has several. No operator or policy counts."""
    follower_contested: bool = False
    """Whether that topic is one of the follower's, so that its samples do not count either."""
    other_arm_fault: Refusal | None = None
    """Another real arm's fault, for which this one holds."""
    obstacle: Obstacle | None = None
    """Keeps this arm from another. A tick's report says whether it refused the step."""


@dataclass(frozen=True, slots=True)
class TickOutputs:
    report: ControlSample
    command: JointSample | None
    """None while the follower is silent or contested."""
    target: Pose | None
    """Where the tool is heading, before the speed limits."""
