"""What the generator needs to know of a robot: how poses become its actions, and back."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from demoforge_core.geometry.poses import Array, Pose


@dataclass(frozen=True)
class Waypoints:
    """One arm's path, with a row for each step. Poses are the grasp frame's, in the world."""

    poses: Mapping[str, Array]
    """By end effector."""
    passthrough: Mapping[str, Array]
    """The channels that are replayed as they are. An end effector's gripper has its name."""


@dataclass(frozen=True)
class RobotState:
    """What an action may be relative to."""

    poses: Mapping[str, Array] = field(default_factory=dict)
    """By end effector: one pose, or one for each step."""
    joints: Mapping[str, Array] = field(default_factory=dict)
    """By end effector, just before the first step."""


class Embodiment(ABC):
    """Converts between poses of the hands and a robot's own actions."""

    @property
    @abstractmethod
    def eef_names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def grasp_pose(self, eef: str) -> Pose:
        """Give the grasp frame, in the frame of the poses that this robot reports."""

    @abstractmethod
    def to_actions(self, waypoints: Waypoints, state: RobotState) -> Array: ...

    @abstractmethod
    def to_waypoints(self, actions: Array, state: RobotState) -> Waypoints: ...
