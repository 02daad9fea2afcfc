"""The driver of an SO-101 follower: it reads the arm, obeys commands, and holds on any fault."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_leader.arms.feetech import sts3215
from demoforge_leader.arms.feetech.bus import ServoReading
from demoforge_leader.arms.feetech.calibration import FeetechCalibration, read_stored
from demoforge_leader.arms.feetech.motors import FollowerMotors
from demoforge_leader.arms.feetech.servo_watch import ServoWatch
from demoforge_leader.errors import BusError, PortError

# Learning why a bus is silent takes up to half of this.
_RECONNECT_S = 2.5
_RELIEVE_S = 1.0
# Long enough for the controller to hear of a fault, and the operator to see it.
_FAULT_SHOWN_S = 1.0
_COMMANDS_STALE_S = 0.3
_FIRST_STEP_RAD = 0.1
# A servo cuts its goal to its range, so one that starts further outside than this would jump.
_OUTSIDE_TICKS = 24


@dataclass(frozen=True, slots=True)
class FollowerCommand:
    joints: Array
    gripper: float | None = None


@dataclass(frozen=True, slots=True)
class FollowerReading:
    joints: Array
    gripper: float
    loads: Array
    """Each joint's share of its motor's full drive."""


class FeetechFollower:
    """Drives one arm. Its torque comes on with the first command, and this never turns it off.

    Args:
        leaders: The calibrations of the rig's leaders, by which a swapped port is recognised.
    """

    def __init__(
        self, calibration: FeetechCalibration, port: str, leaders: Sequence[FeetechCalibration] = ()
    ) -> None:
        self.fault = ""
        """Why the arm cannot be driven. It outlasts its cause until nobody drives."""
        self.readings: list[ServoReading] = []
        """The last that were read."""
        self._calibration, self._leaders = calibration, leaders
        self._bus = calibration.make_bus(port)
        self._motors, self._watch = FollowerMotors(self._bus, calibration), ServoWatch()
        self._is_checked = self._is_stiff = self._is_moving = False
        self._retry_s = self._faulted_s = self._commanded_s = self._held_s = -math.inf

    @property
    def has_torque(self) -> bool:
        return any(reading.torque_on for reading in self.readings)

    def read(self, now_s: float) -> FollowerReading | None:
        """Read the arm, unless its bus fails. Call `act` after each call."""
        if now_s < self._retry_s:
            return None
        try:
            if not self._is_checked:
                self._check_arm()
            self.readings = self._read_servos()
        except BusError as error:
            self._lose_bus(error, now_s)
            return None
        if problem := self._problem(now_s):
            self.fault, self._faulted_s = f"{self._bus.port}: {problem}", now_s
        joints, gripper = self._calibration.from_ticks([each.ticks for each in self.readings])
        return FollowerReading(joints, gripper, np.array([r.load for r in self.readings[:-1]]))

    def act(self, command: FollowerCommand | None, is_driven: bool, now_s: float) -> None:
        """Obey the newest command, if one has come and the controller is driving. Or else hold."""
        if not self._is_checked:
            # The servos may have restarted, and any goal would then be a jump.
            return
        if not is_driven and now_s - self._faulted_s > _FAULT_SHOWN_S:
            self.fault = ""
        try:
            if self.fault or not is_driven:
                self._hold(now_s)
            elif command:
                self._obey(command, now_s)
            elif now_s - self._commanded_s > _COMMANDS_STALE_S:
                self._hold(now_s)
            if self._is_stiff:
                self._motors.watch_grip(self.readings, now_s)
        except BusError as error:
            self._lose_bus(error, now_s)

    def close(self) -> None:
        """Leave the arm holding its pose, since without torque it would fall."""
        with suppress(BusError):
            if self._is_checked and self._is_stiff:
                self._motors.ease_grip()
                if self._is_moving:
                    self._motors.hold(self._bus.readings())
        self._bus.close()

    def _check_arm(self) -> None:
        bus = self._bus
        stored = read_stored(bus)
        for leader in self._leaders:
            if not leader.difference(stored):
                raise PortError(
                    f"{bus.port}: this is the leader that {leader.file} describes, so the ports "
                    "are swapped. Give this one as port:=, and the follower's as follower_port:=."
                )
        self._calibration.check_stored(stored, bus.port)
        for servo, mode in zip(bus.ids, bus.read("operating_mode"), strict=True):
            if mode != sts3215.POSITION_MODE:
                raise PortError(
                    f"{bus.port}: {bus.name(servo)} is not in position mode, and could turn "
                    f"without end. Run `demoforge leader calibrate {bus.port}`, which sets that."
                )
        self._is_checked = True

    def _read_servos(self) -> list[ServoReading]:
        readings = self._bus.readings()
        # Such a servo would unwind the turn as soon as it had torque.
        turned = [
            servo
            for servo, reading in zip(self._bus.ids, readings, strict=True)
            if not (reading.torque_on or reading.ticks in range(sts3215.TICKS_A_TURN))
        ]
        if not turned:
            return readings
        self._bus.forget_turns(turned)
        return self._bus.readings()

    def _problem(self, now_s: float) -> str:
        named = dict(zip(map(self._bus.name, self._bus.ids), self.readings, strict=True))
        problem = self._watch.problem(named, now_s)
        limp = [name for name, reading in named.items() if not reading.torque_on]
        if self._is_stiff and limp:
            self._is_stiff = False
            problem = problem or f"{', '.join(limp)} went limp. Check the power supply."
        for (name, reading), servo in zip(named.items(), self._calibration.servos, strict=True):
            outside = max(servo.range_min - reading.ticks, reading.ticks - servo.range_max)
            if outside > _OUTSIDE_TICKS and not (reading.torque_on or problem):
                problem = (
                    f"{name} is outside its calibrated range, and would jump into it. Move it "
                    "towards its middle by hand, or calibrate again."
                )
        return problem

    def _obey(self, command: FollowerCommand, now_s: float) -> None:
        if not self._is_stiff:
            joints, _ = self._calibration.from_ticks([each.ticks for each in self.readings])
            if np.abs(command.joints - joints).max() > _FIRST_STEP_RAD:
                self.fault = (
                    "the first command is far from the arm. Keep it still, and engage again."
                )
                self._faulted_s = now_s
                return
            self._motors.stiffen(self.readings)
            self._is_stiff = True
        *goals, grip = self._calibration.to_ticks(command.joints, command.gripper or 0.0)
        self._is_moving, self._commanded_s = True, now_s
        self._motors.move(self.readings, goals, None if command.gripper is None else grip)

    def _hold(self, now_s: float) -> None:
        """Stop once. To do so again and again would let a loaded arm sink."""
        has_tripped = any(sts3215.Alarm.OVERLOAD in each.alarms for each in self.readings)
        if self._is_moving or (has_tripped and now_s - self._held_s > _RELIEVE_S):
            self._motors.hold(self.readings)
            self._is_moving, self._held_s = False, now_s

    def _lose_bus(self, error: BusError, now_s: float) -> None:
        self.fault, self._faulted_s, self._retry_s = str(error), now_s, now_s + _RECONNECT_S
        self._is_checked = False
        # The port may be the leader's, whose own node needs it.
        self._bus.close()
