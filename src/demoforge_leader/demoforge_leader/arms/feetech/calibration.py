"""How an SO-101's servo readings become joint angles, and whether the servos are that arm's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import GRIPPER
from demoforge_core.robot.servo_calibration import ArmCalibration, ServoCalibration
from demoforge_leader.arms.bus import BusName, Servo, ServoBus
from demoforge_leader.arms.feetech import sts3215
from demoforge_leader.arms.feetech.bus import FeetechBus
from demoforge_leader.errors import BusError, PortError

STORED_REGISTERS = {
    "homing_offset": "homing_offset",
    "range_min": "min_position_limit",
    "range_max": "max_position_limit",
}
"""The register in which a servo keeps each key of its calibration."""

StoredValues = dict[str, list[int]]
"""For each of those keys, every servo's value."""


@dataclass(frozen=True)
class FeetechCalibration:
    """Converts between ticks and LeRobot's angles, in radians. The gripper is 1 when closed."""

    bus: ClassVar[BusName] = "feetech"
    port: ClassVar[str] = "/dev/ttyACM0"
    baud_rate: ClassVar[int] = sts3215.BAUD_RATE

    arm: ArmCalibration
    names: tuple[str, ...]
    """The joints, and then the gripper. Ticks come in this order."""
    file: str
    is_nominal: bool
    """Whether it is built in, and so describes no arm in particular."""

    @classmethod
    def of(cls, arm: ArmCalibration, file: str = "", is_nominal: bool = False) -> Self:
        return cls(arm, tuple(arm.servos), file, is_nominal)

    def in_order_of(self, joints: Sequence[str]) -> Self:
        """Match a robot's joints by name. If it names them otherwise, they go by id."""
        names = (*joints, GRIPPER)
        return replace(self, names=names) if set(names) == set(self.names) else self

    @cached_property
    def servos(self) -> tuple[ServoCalibration, ...]:
        return tuple(self.arm.root[name] for name in self.names)

    @property
    def servo_ids(self) -> tuple[int, ...]:
        return tuple(servo.id for servo in self.servos)

    @property
    def joint_ids(self) -> tuple[int, ...]:
        return self.servo_ids[:-1]

    def sha256(self) -> str:
        return self.arm.sha256()

    def from_ticks(self, ticks: Sequence[int], near: Array | None = None) -> tuple[Array, float]:
        """Convert ticks to joints and a gripper. No joint goes round, so `near` is not needed."""
        *joints, gripper = zip(self.servos, (t % sts3215.TICKS_A_TURN for t in ticks), strict=True)
        degrees = [servo.degrees(float(place)) for servo, place in joints]
        return np.radians(degrees), 1 - float(gripper[0].percent(float(gripper[1]))) / 100

    def to_ticks(self, joints: Sequence[float] | Array, gripper: float) -> list[int]:
        pairs = zip(self.servos[:-1], joints, strict=True)
        ticks = [servo.ticks_at_degrees(math.degrees(angle)) for servo, angle in pairs]
        ticks.append(self.servos[-1].ticks_at_percent(100 * (1 - gripper)))
        return [round(each) for each in ticks]

    def make_bus(self, port: str) -> FeetechBus:
        names = dict(zip(self.servo_ids, self.names, strict=True))
        return FeetechBus(port, self.baud_rate, self.servo_ids, names)

    def open_bus(self, port: str) -> ServoBus:
        """Make a leader's bus, which gives no positions of another arm."""
        return self.make_bus(port) if self.is_nominal else CheckedBus(self, port)

    def difference(self, stored: StoredValues) -> str:
        """Describe the first value that the servos store otherwise. Empty if they are this arm."""
        for key, values in stored.items():
            for name, servo, value in zip(self.names, self.servos, values, strict=False):
                if value != getattr(servo, key):
                    return f"{name}'s {key} is {value}, and the file says {getattr(servo, key)}"
        return ""

    def check_stored(self, stored: StoredValues, port: str) -> None:
        """Refuse servos that hold another calibration, under which the angles would be wrong."""
        if not (difference := self.difference(stored)):
            return
        calibrate = f"`demoforge leader calibrate {port}`"
        if not any(stored["homing_offset"]):
            raise PortError(f"{port}: these servos have never been calibrated. Run {calibrate}.")
        raise PortError(
            f"{port}: {self.file} is the calibration of another arm, or an older one of this: "
            f"{difference}. If the leader's and the follower's ports are swapped, swap them back. "
            f"Otherwise name this arm's own file, or run {calibrate}."
        )


def read_stored(bus: FeetechBus) -> StoredValues:
    return {key: bus.read(register) for key, register in STORED_REGISTERS.items()}


class CheckedBus:
    """A `ServoBus` that compares the servos with their calibration, at first and after a fault."""

    def __init__(self, calibration: FeetechCalibration, port: str) -> None:
        self._calibration, self._bus = calibration, calibration.make_bus(port)
        self._is_checked = False

    def positions(self) -> list[int]:
        try:
            if not self._is_checked:
                self._calibration.check_stored(read_stored(self._bus), self._bus.port)
                self._is_checked = True
            return self._bus.positions()
        except BusError:
            # The port may be the follower's, whose own node needs it.
            self.close()
            raise

    def find_servos(self) -> tuple[list[Servo], bool]:
        return self._bus.find_servos()

    def close(self) -> None:
        self._is_checked = False
        self._bus.close()
