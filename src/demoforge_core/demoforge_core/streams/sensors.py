"""What an arm's efforts, wrench and gripper position are measurements of."""

from typing import Final, Literal

from demoforge_core.streams.documents import Document

UNKNOWN: Final = "unknown"

EffortUnit = Literal["N m", "A", "unknown"]
"""`A` is motor current."""
WrenchFrame = Literal["flange", "pendant_tcp", "unknown"]
"""`pendant_tcp` is the tool centre point set on the robot's pendant, not the robot file's tool."""
GripperFeedback = Literal["measured", "commanded", "none", "unknown"]
"""`commanded` is a gripper that reports nothing, so that its command stands for its position."""


class SensorsDocument(Document):
    """The units and frames of a real arm's sensors, as its follower file gives them."""

    effort_unit: EffortUnit = UNKNOWN
    wrench_frame: WrenchFrame = UNKNOWN
    gripper_feedback: GripperFeedback = UNKNOWN
