"""Why a request is refused, or why an arm stopped or cannot follow: a code and an explanation."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self


class RefusalCode(StrEnum):
    """The value of each is its name in lower case, which is how it travels."""

    OTHER = ""
    """Text with no code that this release knows."""

    # The request.
    ALREADY_ENGAGED = auto()
    ALREADY_RECORDING = auto()
    ALREADY_RUNNING = auto()
    CONFIRM_HOME = auto()
    DEADMAN_RELEASED = auto()
    DISENGAGING = auto()
    NO_HOME = auto()
    NOT_CONFIGURED = auto()
    NOT_ENGAGED = auto()
    RECONFIGURED = auto()
    SECOND_PUBLISHER = auto()

    # The operator's input.
    BAD_INPUT = auto()
    FILTER_NOT_RUNNING = auto()
    FILTER_NOT_SETTLED = auto()
    GRIP_KEPT = auto()
    HAND_FAR = auto()
    INPUT_NOT_AT_REST = auto()
    INPUT_STALE = auto()
    LEADER_FAR = auto()
    LEADER_MOVING = auto()
    LEADER_STALE = auto()
    TRACKING_LOST = auto()

    # The policy.
    BAD_ACTION = auto()
    CAMERA_STALE = auto()
    LATE_INFERENCE = auto()
    NO_POLICY = auto()
    OBJECTS_STALE = auto()
    OTHER_TASK = auto()
    POLICY_FAILED = auto()
    POLICY_STALE = auto()
    WARMING_UP = auto()

    # The follower and its driver.
    CHAINS_DISAGREE = auto()
    FOLLOWER_FROZEN = auto()
    FOLLOWER_MOVED = auto()
    FOLLOWER_STALE = auto()
    FOLLOWING_ERROR = auto()
    MISSING_JOINT = auto()
    NO_COMMAND_BASELINE = auto()
    NO_GRIPPER = auto()
    NOT_LISTENING = auto()
    NOT_READY = auto()
    OTHER_ARM = auto()
    PROGRAM_NOT_RUNNING = auto()
    PROTECTIVE_STOP = auto()
    SAFETY_STOP = auto()
    SERVO_FAULT = auto()

    # The recorder.
    NO_SUCH_TAKE = auto()
    NOT_RECORDING = auto()

    # Kinematics and limits.
    EXCURSION = auto()
    JOINT_LIMIT = auto()
    KEEPOUT = auto()
    KINEMATICS_SELFTEST = auto()
    NO_IK = auto()
    OUT_OF_REACH = auto()
    SINGULAR_ANCHOR = auto()
    STEP_CAP = auto()
    TOO_NEAR = auto()


@dataclass(frozen=True, slots=True)
class Refusal:
    """Programs act on the code, and people read the explanation. None stands for no refusal."""

    code: RefusalCode
    explanation: str

    def __str__(self) -> str:
        return f"{self.code}: {self.explanation}" if self.code else self.explanation

    @classmethod
    def from_text(cls, text: str) -> Self | None:
        """Read `code: explanation` from a reply or a document. Empty text is no refusal."""
        if not text:
            return None
        code, _, explanation = text.partition(": ")
        if code and explanation and code in list(RefusalCode):
            return cls(RefusalCode(code), explanation)
        return cls(RefusalCode.OTHER, text)


def refusal_text(refusal: Refusal | None) -> str:
    """Give the text that `Refusal.from_text` reads."""
    return str(refusal) if refusal else ""
