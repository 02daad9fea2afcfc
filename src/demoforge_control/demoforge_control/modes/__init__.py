"""The control modes that can move an arm. Each is plain data, so that a snapshot holds it."""

from typing import Annotated

from pydantic import Field

from demoforge_control.modes.eef_delta import EefDelta
from demoforge_control.modes.floating import Floating
from demoforge_control.modes.grasping import Grasping
from demoforge_control.modes.homing import Homing
from demoforge_control.modes.ik import Ik
from demoforge_control.modes.joint_delta import JointDelta
from demoforge_control.modes.locomotion import Locomotion
from demoforge_control.modes.mirror import Mirror
from demoforge_control.modes.policy import PolicyMode

__all__ = [
    "LED",
    "STEERED",
    "ActiveMode",
    "Anchored",
    "Homing",
    "Led",
    "Mirror",
    "Operated",
    "PolicyMode",
    "Pursuing",
    "Steered",
]

Led = EefDelta | JointDelta | Mirror
Pursuing = Ik | Floating
Steered = Pursuing | Grasping | Locomotion
Operated = Led | Steered
"""Those in which the arm is engaged."""
Anchored = EefDelta | JointDelta | Pursuing
"""Those that repeat a motion since the moment of engaging."""
ActiveMode = Annotated[Led | Steered | Homing | PolicyMode, Field(discriminator="kind")]

LED: dict[str, type[Led]] = {"eef_delta": EefDelta, "joint_delta": JointDelta, "joint": Mirror}
"""Those that follow the leader, by the config's `mode`."""

STEERED: dict[str, type[Steered]] = {
    "ik": Ik,
    "floating": Floating,
    "grasp": Grasping,
    "locomotion": Locomotion,
}
"""Those that follow the tracked input."""
