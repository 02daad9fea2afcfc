"""Guides a person through calibrating an SO-101, leader or follower, to LeRobot's conventions."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.servo_calibration import (
    DEGREES_A_TICK,
    LAST_TICK,
    MAX_HOMING_OFFSET,
    ArmCalibration,
    ServoCalibration,
)
from demoforge_leader.arms.bus import retried
from demoforge_leader.arms.feetech import sts3215
from demoforge_leader.arms.feetech.bus import FeetechBus
from demoforge_leader.arms.feetech.calibration import (
    STORED_REGISTERS,
    FeetechCalibration,
    read_stored,
)

_MIDDLE = LAST_TICK // 2
_READ_EVERY_S = 0.01
# A joint's zero is the middle of its range, so a sweep that stops short shifts every angle.
_LEAST_TRAVEL = 0.8
# No joint with stops turns this far. Its readings have wrapped round.
_WRAPPED_TICKS = 3600
# In the register `phase`, this makes a servo count whole turns.
_COUNTS_TURNS = 0x10

Ticks = NDArray[np.int64]


class RangeWizard:
    """Measures each joint's range. The servos' settings change only in `store`.

    Args:
        nominal: The arm as designed. A joint whose range there is a whole turn is not swept.
        ask: Shows an instruction and waits.
    """

    def __init__(
        self,
        bus: FeetechBus,
        nominal: FeetechCalibration,
        ask: Callable[[str], object],
        say: Callable[[str], object],
    ) -> None:
        self._bus, self._nominal, self._ask, self._say = bus, nominal, ask, say
        self._spans = np.array([servo.range_max - servo.range_min for servo in nominal.servos])
        self._swept = self._spans < LAST_TICK

    def measure(self) -> ArmCalibration:
        bus = self._bus
        if any(bus.read("torque_enable")):
            self._ask("Support the arm: it is about to go limp.")
            bus.set_torque(False)
        old_offsets = np.array(bus.read("homing_offset"))
        self._ask(
            "Put each joint in the middle of its range: the upper arm upright, the forearm and "
            "the gripper level and pointing forward, and the moving jaw on top."
        )
        encoders = (retried(bus.positions) + old_offsets) % sts3215.TICKS_A_TURN
        offsets = np.clip(encoders - _MIDDLE, -MAX_HOMING_OFFSET, MAX_HOMING_OFFSET)
        lows, highs = self._measure_ranges(old_offsets - offsets)
        servos = {
            name: ServoCalibration(
                id=bus.ids[place],
                drive_mode=0,
                homing_offset=int(offsets[place]),
                range_min=int(lows[place]) if self._swept[place] else 0,
                range_max=int(highs[place]) if self._swept[place] else LAST_TICK,
            )
            for place, name in enumerate(self._nominal.names)
        }
        return ArmCalibration(servos)

    def store(self, arm: ArmCalibration) -> None:
        """Write a calibration into the servos, which keep it when the power is off."""
        bus, calibration = self._bus, FeetechCalibration.of(arm)
        bus.set_torque(False)
        bus.write("operating_mode", dict.fromkeys(bus.ids, sts3215.POSITION_MODE))
        phases = zip(bus.ids, bus.read("phase"), strict=True)
        bus.write("phase", {servo: phase & ~_COUNTS_TURNS for servo, phase in phases})
        for key, register in STORED_REGISTERS.items():
            bus.write(register, {servo.id: getattr(servo, key) for servo in calibration.servos})
        bus.write("lock", dict.fromkeys(bus.ids, 1))
        if difference := calibration.difference(read_stored(bus)):
            raise DemoforgeError(
                f"{bus.port}: the servos did not keep their calibration: {difference}. Check the "
                "power supply, and start again."
            )

    def _measure_ranges(self, shift: Ticks) -> tuple[Ticks, Ticks]:
        """Ask until every joint has gone far enough. `shift` turns readings into the new ticks."""
        names = np.array(self._nominal.names)
        lows = highs = np.full(len(names), _MIDDLE)
        short = self._swept
        while short.any():
            task = f"Move each of these slowly to both of its stops: {', '.join(names[short])}."
            ticks = (self._record(task) + shift) % sts3215.TICKS_A_TURN
            lows, highs = np.minimum(lows, ticks.min(axis=0)), np.maximum(highs, ticks.max(axis=0))
            travel = highs - lows
            if (wrapped := self._swept & (travel > _WRAPPED_TICKS)).any():
                raise DemoforgeError(
                    f"{', '.join(names[wrapped])} went half a turn from the first pose, so that "
                    "was not the middle of its range. Start again."
                )
            short = self._swept & (travel < _LEAST_TRAVEL * self._spans)
            for name, moved, span in zip(
                names[short], travel[short], self._spans[short], strict=True
            ):
                self._say(
                    f"  {name} has moved {moved * DEGREES_A_TICK:.0f} of about "
                    f"{span * DEGREES_A_TICK:.0f} degrees."
                )
        return lows, highs

    def _record(self, task: str) -> Ticks:
        """Read the servos for as long as the person is at a task. Each reading is a row."""
        done = threading.Event()

        def read() -> list[list[int]]:
            rows = []
            while not done.wait(_READ_EVERY_S):
                rows.append(retried(self._bus.positions))
            return [*rows, retried(self._bus.positions)]

        with ThreadPoolExecutor(1) as thread:
            rows = thread.submit(read)
            try:
                self._ask(task)
            finally:
                done.set()
        return np.array(rows.result())
