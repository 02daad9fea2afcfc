"""What a grasp's YAML file says: each joint's target for each value of its input."""

from typing import Any, Self

from pydantic import Field, model_validator

from demoforge_core.config.base import Config, load_config
from demoforge_core.profile.references import BUILT_IN


class JointMapping(Config):
    """A linear map from an input, such as the trigger, to one joint's target."""

    name: str
    input_range: tuple[float, float] = (0.0, 1.0)
    target_range: tuple[float, float]
    """In degrees, or for a sliding joint in metres."""
    drive: dict[str, Any] = {}
    """Isaac Sim's gains. They are not used."""

    @model_validator(mode="after")
    def _has_an_input_range(self) -> Self:
        if self.input_range[0] == self.input_range[1]:
            raise ValueError("the two ends of input_range are the same.")
        return self

    def target(self, value: float) -> float:
        (low, high), (first, last) = self.input_range, self.target_range
        return first + min(max((value - low) / (high - low), 0.0), 1.0) * (last - first)


class GraspConfig(Config):
    name: str = ""
    description: str = ""
    joints: tuple[JointMapping, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_each_once(self) -> Self:
        names = [joint.name for joint in self.joints]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the joint {twice[0]!r} is there twice.")
        return self


def load_grasp(reference: str) -> GraspConfig:
    return load_config(GraspConfig, "grasp", reference.removeprefix(BUILT_IN))
