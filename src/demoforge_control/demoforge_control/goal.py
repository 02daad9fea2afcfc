"""The tracked input's last word to an arm, in the form that a snapshot can hold."""

from dataclasses import dataclass
from typing import Self

from demoforge_control.stored import StoredArray
from demoforge_core.poses import unflatten
from demoforge_core.samples import GoalSample


@dataclass(frozen=True)
class Goal:
    """See GoalSample."""

    stamp_ns: int
    pose: StoredArray
    velocity: StoredArray
    tracked: bool
    relative: bool
    losses: int
    gripper: float | None
    fingers: StoredArray | None

    @classmethod
    def of(cls, sample: GoalSample) -> Self:
        flags, grip = (sample.tracked, sample.relative), (sample.gripper, sample.fingers)
        pose = unflatten(sample.pose)
        return cls(sample.stamp_ns, pose, sample.velocity, *flags, sample.losses, *grip)
