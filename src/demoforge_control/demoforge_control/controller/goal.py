"""The newest goal from the tracked input, in the form that a snapshot can hold."""

from dataclasses import dataclass
from typing import Self

from demoforge_control.controller.stored_array import StoredArray
from demoforge_core.geometry.poses import unflatten
from demoforge_core.streams.samples import GoalSample


@dataclass(frozen=True)
class Goal:
    """A `GoalSample` whose pose is a 4x4 matrix."""

    stamp_ns: int
    pose: StoredArray
    velocity: StoredArray
    tracked: bool
    relative: bool
    losses: int
    gripper: float | None
    fingers: StoredArray | None
    pull: float
    tunings: int
    unrest: int

    @classmethod
    def of(cls, sample: GoalSample) -> Self:
        return cls(
            stamp_ns=sample.stamp_ns,
            pose=unflatten(sample.pose),
            velocity=sample.velocity,
            tracked=sample.tracked,
            relative=sample.relative,
            losses=sample.losses,
            gripper=sample.gripper,
            fingers=sample.fingers,
            pull=sample.pull,
            tunings=sample.tunings,
            unrest=int(sample.unrest),
        )
