"""A GELLO without the hardware: a pseudo-terminal that answers as its servos would."""

import termios
import tty
from collections.abc import Sequence
from pathlib import Path

import dynamixel_sdk as sdk

from demoforge_core.geometry.poses import Array
from demoforge_leader.arms.calibration import RADIANS_A_TICK, GelloCalibration
from demoforge_leader.arms.dynamixel.emulated_servo import EmulatedServo
from demoforge_leader.arms.dynamixel.packets import take_requests
from demoforge_leader.arms.emulated_bus import EmulatedBus, InstructionPacket

# A sync read's address and size, which the servos' ids follow.
_SPAN_BYTES = 4


class EmulatedGello(EmulatedBus):
    """An emulated GELLO, which starts at `joints` with the trigger open.

    `link` is a path at which to offer the port.
    """

    def __init__(
        self,
        calibration: GelloCalibration,
        joints: Sequence[float] | Array,
        link: str | Path | None = None,
    ) -> None:
        self.noise_rad = 0.0
        """Each reading is off by up to this much, either way."""
        self._calibration = calibration
        self._servos = {
            servo: EmulatedServo(servo, calibration.baud_rate, ticks)
            for servo, ticks in zip(
                calibration.servo_ids, calibration.to_ticks(joints, 0.0), strict=True
            )
        }
        super().__init__(take_requests, link)

    def move(self, joints: Sequence[float] | Array, trigger: float) -> None:
        self.turn_to(self._calibration.to_ticks(joints, trigger))

    def turn_to(self, ticks: Sequence[int]) -> None:
        with self._lock:
            for servo, position in zip(self._servos.values(), ticks, strict=True):
                servo.ticks = position

    def power_cycle(self) -> None:
        """Switch the servos' supply off and on, while the adapter stays plugged in."""
        with self._lock:
            for servo in self._servos.values():
                servo.power_up()

    def _answer(self, request: InstructionPacket) -> bytes:
        speed = termios.tcgetattr(self._device)[tty.OSPEED]
        if speed != getattr(termios, f"B{self._calibration.baud_rate}"):
            return b""
        asked, instruction, parameters = [request.servo], request.instruction, request.parameters
        if request.servo == sdk.BROADCAST_ID and instruction == sdk.INST_PING:
            asked = sorted(self._servos)
        elif request.servo == sdk.BROADCAST_ID and instruction == sdk.INST_SYNC_READ:
            asked = list(parameters[_SPAN_BYTES:])
            instruction, parameters = sdk.INST_READ, parameters[:_SPAN_BYTES]
        noise = self.noise_rad / RADIANS_A_TICK
        with self._lock:
            return b"".join(
                self._servos[servo].answer(
                    instruction, parameters, round(self._random.uniform(-noise, noise))
                )
                for servo in asked
                if servo in self._servos and servo not in self.silent
            )
