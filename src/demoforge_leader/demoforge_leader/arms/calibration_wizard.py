"""Guides a person through calibrating a leader."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array, wrap
from demoforge_leader.arms.bus import retried
from demoforge_leader.arms.calibration import MIN_TRIGGER_DEG, RADIANS_A_TICK, GelloCalibration
from demoforge_leader.errors import BusError

_READINGS = 8
_CHECKS = 3
_STILL_RAD = math.radians(3)
_MIN_TURN_RAD = math.radians(15)
# Past this a turn could as well have gone the other way round.
_MAX_TURN_RAD = math.radians(135)
# Halfway to the error at which a wrong quarter turn would fit better.
_MAX_ERROR_RAD = math.radians(22.5)
# Each end of the trigger's range moves in by this share, so that it is always reached.
_TRIGGER_MARGIN = 0.04


@dataclass(frozen=True)
class JointPrompt:
    """What the person is told about one joint."""

    name: str
    angle_rad: float
    """In the pose that the person holds."""
    positive: str
    """How to turn it so that its angle grows, in words."""


@dataclass(frozen=True)
class WizardResult:
    """A fitted calibration, and how well it fits."""

    calibration: GelloCalibration
    errors: Array
    """Of each joint, in the pose as it was held again after the offsets were fitted."""


class CalibrationWizard:
    """Fits a calibration to the poses that it asks a person to hold.

    `ask` shows an instruction and waits. A step that goes wrong is asked for again.
    """

    def __init__(
        self,
        ids: Sequence[int],
        read: Callable[[], Sequence[int]],
        ask: Callable[[str], object],
        say: Callable[[str], object],
    ) -> None:
        self._ids, self._read, self._ask, self._say = ids, read, ask, say

    def run(self, joints: Sequence[JointPrompt], trigger: bool, exact: bool) -> WizardResult:
        """Find each joint's servo, sign and offset, and the trigger's range.

        Unless `exact`, offsets are quarter turns, as a GELLO's parts are.
        """
        pose = np.array([joint.angle_rad for joint in joints])
        angles = ", ".join(f"{math.degrees(angle):.0f}" for angle in pose)
        rest = self._ask_for_pose(
            f"Hold the leader like the robot at {angles} degrees, trigger released."
        )
        places: list[int] = []
        signs = []
        for number, joint in enumerate(joints, 1):
            what = f"From that pose, turn joint {number} ({joint.name}) about 45 degrees"
            place, turn = self._ask_for_turn(
                f"{what} {joint.positive}.", rest, places, _MIN_TURN_RAD
            )
            places.append(place)
            signs.append(1 if turn > 0 else -1)
            self._say(f"  servo {self._ids[place]}, sign {signs[-1]:+d}")
        values: dict[str, object] = {
            "joint_ids": [self._ids[place] for place in places],
            "joint_signs": signs,
        }
        values |= self._calibrate_trigger(rest, places) if trigger else {}

        offsets = rest[places] - signs * pose
        offsets = offsets if exact else np.round(offsets / (math.pi / 2)) % 4 * math.pi / 2
        for _ in range(_CHECKS):
            again = self._ask_for_pose(f"Hold the first pose again: {angles} degrees.")
            errors = wrap((again[places] - offsets) * signs - pose)
            if abs(errors[worst := int(abs(errors).argmax())]) <= _MAX_ERROR_RAD:
                break
            off = f"{joints[worst].name} is {abs(math.degrees(errors[worst])):.0f} degrees off"
            self._say(f"  {off}. Check the pose.")
        else:
            raise DemoforgeError(
                f"{off}, so the first pose may have been wrong. Start again. If that servo is not "
                "mounted at a quarter turn, use --exact."
            )
        fitted = {"joint_offsets": (offsets % math.tau).round(5), "start_joints": pose.round(5)}
        listed = {key: array.tolist() for key, array in fitted.items()}
        return WizardResult(GelloCalibration.model_validate(values | listed), errors)

    def _calibrate_trigger(self, rest: Array, joints: list[int]) -> dict[str, object]:
        least_rad = math.radians(2 * MIN_TRIGGER_DEG)
        place, travel = self._ask_for_turn(
            "Squeeze the trigger fully, and hold it.", rest, joints, least_rad
        )
        opened, closed = rest[place] + travel * np.array([_TRIGGER_MARGIN, 1 - _TRIGGER_MARGIN])
        self._say(f"  servo {self._ids[place]}, {abs(math.degrees(travel)):.0f} degrees of travel")
        return {
            "gripper_id": self._ids[place],
            "gripper_open_deg": round(math.degrees(opened), 2),
            "gripper_closed_deg": round(math.degrees(closed), 2),
        }

    def _ask_for_turn(
        self, task: str, rest: Array, known: list[int], least_rad: float
    ) -> tuple[int, float]:
        """Ask until one unknown servo has turned. Return its index, and the turn in radians."""
        while True:
            turns = wrap(self._ask_for_pose(task) - rest)
            turns[known] = 0
            sizes = np.sort(np.append(abs(turns), 0))
            if sizes[-1] < least_rad:
                self._say("  No new servo has turned far enough.")
            elif sizes[-1] > _MAX_TURN_RAD:
                self._say("  That is too far to tell the direction.")
            elif sizes[-2] > sizes[-1] / 2:
                self._say("  Several servos have turned. Move only that one.")
            else:
                return int(place := abs(turns).argmax()), float(turns[place])

    def _ask_for_pose(self, task: str) -> Array:
        """Ask until the leader is still. Return each servo's mean angle, within one turn."""
        while True:
            self._ask(task)
            try:
                angles = np.array([retried(self._read) for _ in range(_READINGS)]) * RADIANS_A_TICK
            except BusError as error:
                self._say(f"  {error}")
                continue
            around = wrap(angles - angles[0])
            if np.ptp(around, axis=0).max() <= _STILL_RAD:
                return np.asarray((angles[0] + around.mean(axis=0)) % math.tau)
            self._say("  The leader is moving. Hold it still.")
