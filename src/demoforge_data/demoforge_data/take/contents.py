"""One demonstration, in memory."""

from dataclasses import dataclass, field, replace

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.series import (
    Channel,
    ControlStream,
    FrameStream,
    GripperStream,
    JointStream,
    ServoStream,
    StateStream,
    VectorStream,
)
from demoforge_data.take.meta import TakeMeta

VECTORS = "vectors.h5"
DEPTH = "depth.h5"
LIDAR = "lidar.h5"
VIDEO = "{}.mp4"


@dataclass(frozen=True)
class ArmStreams:
    """A stream that was not recorded is None."""

    joints: JointStream | None = None
    command: JointStream | None = None
    gripper: GripperStream | None = None
    tcp: VectorStream | None = None
    """In the arm's base frame, like `target`."""
    target: VectorStream | None = None
    wrench: VectorStream | None = None
    """In the frame that the arm's `wrench_frame` names, in the take's meta."""
    leader: JointStream | None = None
    leader_filtered: JointStream | None = None
    control: ControlStream | None = None
    servo_inputs: ServoStream | None = None


@dataclass(frozen=True)
class SimRecord:
    scene: SceneDocument
    state: StateStream
    initial_integration: Array | None = None
    """With `initial_servo` and the first row of `state`, all that stepping again needs."""
    initial_servo: Array | None = None


@dataclass(frozen=True)
class Take:
    meta: TakeMeta
    arms: dict[str, ArmStreams]
    sim: SimRecord | None = None
    cameras: dict[str, FrameStream] = field(default_factory=dict)
    objects: dict[str, VectorStream] = field(default_factory=dict)
    """Flat poses in the world frame, all at the same times."""
    channels: dict[str, Channel] = field(default_factory=dict)
    """Their names, and their columns', must be safe in paths: see `as_name`."""

    def with_problem(self, problem: str) -> "Take":
        problems = (*self.meta.problems, problem)
        return replace(self, meta=self.meta.model_copy(update={"problems": problems}))

    def without_video(self) -> "Take":
        unseen: dict[str, object] = {"cameras": {}, "camera_fps": None, "record_depth": False}
        return replace(self, meta=self.meta.model_copy(update=unseen), cameras={})
