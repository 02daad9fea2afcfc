"""What AutoData's embodiment files share: where a hand's pose is observed, and how it closes."""

from abc import abstractmethod
from typing import ClassVar, Self

from pydantic import model_validator

from demoforge_core.config.base import Config, Vector
from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_core.geometry.poses import Array, Pose, make_pose, rotation_from_rpy
from demoforge_generate.embodiments.base import Embodiment


class PoseKeys(Config):
    """The observations that hold an end effector's position and its quaternion."""

    pos: str
    quat: str


class EndEffector(Config):
    pose_obs_keys: PoseKeys | None = None
    eef_offset: Vector = (0.0, 0.0, 0.0)
    """With the three angles, the grasp frame as seen from the frame that the robot reports."""
    eef_roll: float = 0.0
    eef_pitch: float = 0.0
    eef_yaw: float = 0.0


class ForeignEmbodiment(Config, Embodiment):
    """Another simulator's robot, as far as its recorded observations and actions show it."""

    acts_in_world: ClassVar[bool]
    """Whether its actions' poses are in the world frame, and not in the base's."""

    name: str = ""
    description: str = ""
    obs_group: str = "policy"
    hand_open: dict[str, tuple[float, ...]] = {}
    """By end effector, its gripper's columns of the action when it is open."""
    hand_close: dict[str, tuple[float, ...]] = {}

    @model_validator(mode="after")
    def _gives_both_ends(self) -> Self:
        for eef in self.hand_open | self.hand_close:
            if eef not in self.eef_names:
                raise UnknownNameError("end effector", eef, self.eef_names)
            opened, closed = self.hand_open.get(eef, ()), self.hand_close.get(eef, ())
            count = len(self.passthrough_columns()[eef])
            if len(opened) != count or len(closed) != count or opened == closed:
                raise ValueError(
                    f"hand_open and hand_close must differ, and each have {count} value(s) "
                    f"for {eef}."
                )
        return self

    @property
    @abstractmethod
    def action_width(self) -> int: ...

    @abstractmethod
    def end_effector(self, eef: str) -> EndEffector: ...

    def pose_columns(self) -> dict[str, list[int]]:
        """Give the columns of an action that hold a position and a quaternion, by end effector."""
        return {}

    @abstractmethod
    def passthrough_columns(self) -> dict[str, list[int]]:
        """Give the columns of an action that hold no pose. A gripper's go by its end effector."""

    def grasp_pose(self, eef: str) -> Pose:
        hand = self.end_effector(eef)
        rotation = rotation_from_rpy(hand.eef_roll, hand.eef_pitch, hand.eef_yaw)
        return make_pose(hand.eef_offset, rotation)

    def passthrough(self, actions: Array) -> dict[str, Array]:
        """Split off the grippers' commands and the other channels."""
        if actions.shape[1] != self.action_width:
            raise DemoforgeError(
                f"the actions have {actions.shape[1]} columns, and the embodiment "
                f"{self.name or 'file'} describes {self.action_width}."
            )
        return {name: actions[:, columns] for name, columns in self.passthrough_columns().items()}
