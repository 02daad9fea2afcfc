"""What a take says about itself. It is stored as JSON, under the reference rig's keys."""

from datetime import datetime
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationInfo, field_validator

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import ArmDescription
from demoforge_core.streams.documents import Verdict, load_json
from demoforge_core.streams.samples import Mode
from demoforge_core.streams.sensors import UNKNOWN, EffortUnit, GripperFeedback, WrenchFrame
from demoforge_data.take.problems import ProblemCode
from demoforge_data.take.source_record import SourceRecord
from demoforge_data.take.units.stated import ArmUnits, Quantity, ToolFrame

FORMAT_VERSION = 1

Origin = Literal["teleop", "scripted", "imported", "generated", "policy"]
R = TypeVar("R", bound=BaseModel)


class Record(BaseModel):
    """A stored JSON object. Unknown keys are ignored, so a later release may add some."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class ArmMeta(Record):
    joint_names: tuple[str, ...]
    finger_names: tuple[str, ...] = ()
    leader: str = ""
    leader_calibration_sha256: str = ""
    controller: dict[str, Any] = {}
    """The controller's config."""
    effort_unit: EffortUnit = UNKNOWN
    wrench_frame: WrenchFrame = UNKNOWN
    gripper_feedback: GripperFeedback = UNKNOWN
    unknown: tuple[Quantity, ...] = ()
    """The streams that are as their source had them, and not known to be in our conventions."""
    tool_frame: ToolFrame = "base"
    """Of `tcp` and `target`. It is the world only where the base's pose is not known."""
    base_pose: tuple[float, ...] | None = None
    """An imported arm's `world_T_base`, flat. It outranks the robot's description."""
    source_units: ArmUnits | None = None
    """What an imported arm's streams were converted from."""

    @classmethod
    def of(cls, arm: ArmDescription) -> Self:
        return cls(joint_names=arm.joints, finger_names=tuple(arm.fingers))

    def unit(self, quantity: Quantity, ours: str) -> str:
        """Give the label for a stream's values: our unit, unless the stream is unknown."""
        return "unknown unit" if quantity in self.unknown else ours


class CameraMeta(Record):
    width: int
    height: int
    fx: float | None = None
    """Like the rest, it is not known of a real camera that publishes no CameraInfo."""
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None
    pose_at_start: tuple[float, ...] = ()
    """Flat, in the world frame. The camera looks along its -z, with +y up."""
    distortion_model: str = ""
    distortion: tuple[float, ...] = ()
    fps: float | None = None
    """The rate that a real camera was said to be set to."""
    format: str = ""
    """The encoding that it was recorded in."""
    depth_registered: bool | None = None
    """Whether a real camera's depth matches its colour pixel for pixel. None is not known."""


class Event(Record):
    t_rel_s: float
    arm: str
    event: str


class Span(Record):
    """One subtask's part of a take."""

    signal: str = ""
    """What ended it. The last may have none."""
    start_signal: str = ""
    """What began its skill. Then the way there is not part of it."""
    start_s: FiniteFloat
    end_s: FiniteFloat
    description: str = ""
    """What is done in it, in words."""


class Generation(Record):
    algo: str
    seed: int
    attempt: int
    sources: dict[str, tuple[str, ...]]
    """By arm, the take that each subtask was made from."""
    recovers_from: str = ""
    """For a take that begins in mid-task: the rollout that got there, or "nudge" or "slip"."""


FailureKind = Literal["missed grasp", "drop", "collision", "stall", "time-out"]


class EpisodeFailure(Record):
    """Why a policy's episode failed."""

    kind: FailureKind
    subtask: str
    """The one that was due, in words. It is empty if the task's subtasks are not known."""
    unmet: str
    """The first condition of the success rule that does not hold at the end, and by how much."""
    at_s: FiniteFloat
    """When the trouble began."""
    position: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    """The tool's then, in the world."""


class Disturbance(Record):
    kind: Literal["nudge", "slip"]
    object: str
    at_s: FiniteFloat


class Rendering(Record):
    take: str
    """The one whose states its videos were drawn from."""
    quality: str
    max_state_gap_s: float
    """Between a frame's time and that of the state that it shows."""
    seed: int | None = None
    """Of the randomisers, if there were any."""
    randomisers: tuple[str, ...] = ()
    variant: int = 0


class TakeMeta(Record):
    format_version: int = FORMAT_VERSION
    demoforge_version: str = ""
    take_name: str
    take_index: int = 0
    started_at: datetime
    stopped_at: datetime
    duration_s: float
    source: Origin = "teleop"
    imported_from: str = ""
    """The format, and the name that the demonstration had there."""
    source_record: SourceRecord | None = None
    merged_from: str = ""
    """The dataset, and the name that the take had there."""
    policy: str = ""
    """The name of the one that drove a live rollout."""
    script_seed: int | None = None
    generation: Generation | None = None
    rendering: Rendering | None = None
    failure: EpisodeFailure | None = None
    disturbance: Disturbance | None = None
    """Both are of a rollout of `evaluate`."""
    subtasks: dict[str, tuple[Span, ...]] = {}
    """By arm."""
    task: str = ""
    variables: dict[str, str] = {}
    """The value of each of the task's variables."""
    robot: str = ""
    profile: str = ""
    operator: str = ""
    instruction: str = ""
    notes: str = ""
    verdict: Verdict = "keep"
    """The operator's. `task_success_at_stop` is the task's own rule."""
    task_success_at_stop: bool | None = None
    problems: tuple[str, ...] = ()
    events: tuple[Event, ...] = ()
    simulated: bool = False
    arms: dict[str, ArmMeta] = {}
    control_mode: str = ""
    gripper_mode: str = ""
    pos_scale: float | None = None
    eef_state_codes: dict[str, int] = {mode.name: mode.value for mode in Mode}
    mujoco_version: str = ""
    scene_sha: str = ""
    layout_seed: int | None = None
    object_names: tuple[str, ...] = ()
    sample_rate_hz: float | None = None
    camera_fps: float | None = None
    cameras: dict[str, CameraMeta] = {}
    record_depth: bool = False
    message_counts: dict[str, int] = {}
    """The samples that went into the take, by stream, its pre-roll included."""
    recorder_counts: dict[str, int] = {}
    """The rows of each group on disk."""

    @field_validator("arms")
    @classmethod
    def _knows_simulated_sensors(
        cls, arms: dict[str, ArmMeta], info: ValidationInfo
    ) -> dict[str, ArmMeta]:
        """Fill in what a simulated arm's readings are. Only a real arm has to be told."""
        if not info.data.get("simulated"):
            return arms
        known = {"effort_unit": "N m", "wrench_frame": "flange", "gripper_feedback": "measured"}
        return {name: arm.model_copy(update=known) for name, arm in arms.items()}

    @property
    def losses(self) -> list[str]:
        """The problems that leave data missing."""
        return [problem for problem in self.problems if ProblemCode.LOST.labels(problem)]


def parse_versioned(model: type[R], text: str | bytes, source: str) -> R:
    data = load_json(text, source)
    version = data.get("format_version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise DemoforgeError(
            f"{source}: format_version {version} is newer than {FORMAT_VERSION}, "
            "which is all that this demoforge reads. Upgrade demoforge."
        )
    return parse(model, data, source)
