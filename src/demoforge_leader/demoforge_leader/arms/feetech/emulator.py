"""An SO-101 without the hardware: a pseudo-terminal that answers as its servos would."""

import fcntl
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from serial.serialposix import TCGETS2

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.servo_calibration import ArmCalibration
from demoforge_leader.arms.dialects import LeaderCalibration
from demoforge_leader.arms.emulated_bus import EmulatedBus, InstructionPacket
from demoforge_leader.arms.feetech import sts3215
from demoforge_leader.arms.feetech.calibration import STORED_REGISTERS, FeetechCalibration
from demoforge_leader.arms.feetech.emulated_servo import EmulatedSts3215
from demoforge_leader.arms.feetech.packets import BROADCAST_ID, Instruction, take_requests
from demoforge_leader.arms.feetech.plant import IdealPlant, MotorGoals, Plant

# Linux's termios2 ends with the output's baud rate, which it gives as a plain number.
_TERMIOS2 = struct.Struct("40xI")
_WRITES = (Instruction.WRITE, Instruction.SYNC_WRITE)


class EmulatedFeetechArm(EmulatedBus):
    """An emulated leader or follower, whose servos hold `calibration` and start limp.

    Args:
        joints: Where it starts, in radians, with the gripper open.
        link: A path at which to offer the port.
        plant: What the motors move. By default it is `ideal`, which `move` moves by hand.
    """

    def __init__(
        self,
        calibration: ArmCalibration | LeaderCalibration,
        joints: Sequence[float] | Array,
        link: str | Path | None = None,
        plant: Plant | None = None,
    ) -> None:
        if isinstance(calibration, ArmCalibration):
            calibration = FeetechCalibration.of(calibration)
        self._calibration = calibration
        self.servos = {
            servo: EmulatedSts3215(_settings(calibration, place))
            for place, servo in enumerate(calibration.servo_ids)
        }
        """By the ids that they start with."""
        self._offsets = [servo["homing_offset"] for servo in self.servos.values()]
        has_gripper = len(self.servos) > len(joints)
        self.ideal = IdealPlant(np.array([*joints, 0.0] if has_gripper else joints, dtype=float))
        self._plant = plant or self.ideal
        self._joint_count = len(joints)
        self._sync_plant()
        super().__init__(take_requests, link)

    def move(self, joints: Sequence[float] | Array, trigger: float) -> None:
        with self._lock:
            self.ideal.position = np.array([*joints, trigger], dtype=float)[: len(self.servos)]

    def pose(self) -> tuple[Array, float]:
        """Give the joints and the gripper, as the plant has them."""
        with self._lock:
            return self._split(self._sync_plant())

    def power_cycle(self) -> None:
        """Switch the servos' supply off and on, while the adapter stays plugged in."""
        with self._lock:
            for servo in self.servos.values():
                servo.power_up()

    def _answer(self, request: InstructionPacket) -> bytes:
        (baud_rate,) = _TERMIOS2.unpack(fcntl.ioctl(self._device, TCGETS2, bytes(_TERMIOS2.size)))
        with self._lock:
            listening = [
                servo
                for number, servo in self.servos.items()
                if servo.baud_rate == baud_rate and number not in self.silent
            ]
            is_write = request.instruction in _WRITES
            if not is_write:
                self._sync_plant()
            replies = [
                servo.answer(part.instruction, part.parameters)
                for part in _for_each_servo(request, listening)
                for servo in listening
                if servo["id"] == part.servo
            ]
            if is_write:
                self._sync_plant()
        return b"" if is_write and request.servo == BROADCAST_ID else b"".join(replies)

    def _sync_plant(self) -> Array:
        """Give the plant the goals, and the servos its state. Return its position."""
        servos = list(zip(self.servos.values(), self._offsets, strict=True))
        joints, gripper = self._calibration.from_ticks(
            [servo.encoder_goal() - offset for servo, offset in servos]
        )
        goals = MotorGoals(
            np.append(joints, gripper)[: len(servos)],
            np.array([servo["torque_enable"] == 1 for servo, _ in servos]),
            np.array([servo["torque_limit"] / sts3215.FULL_LOAD for servo, _ in servos]),
        )
        state = self._plant.exchange(goals)
        ticks = self._calibration.to_ticks(*self._split(state.position))
        sensed = zip(servos, ticks, state.load.tolist(), state.temperature_c.tolist(), strict=True)
        for (servo, offset), place, load, temperature_c in sensed:
            servo.sense(place + offset, load, temperature_c)
        return state.position

    def _split(self, position: Array) -> tuple[Array, float]:
        count = self._joint_count
        return position[:count].copy(), float(position[-1]) if len(position) > count else 0.0


def _settings(calibration: LeaderCalibration, place: int) -> dict[str, int]:
    settings = {
        "id": calibration.servo_ids[place],
        "baud_rate": sts3215.DEFINITION.baudrates[calibration.baud_rate],
    }
    if isinstance(calibration, FeetechCalibration):
        servo = calibration.servos[place]
        settings |= {register: getattr(servo, key) for key, register in STORED_REGISTERS.items()}
    return settings


def _for_each_servo(
    request: InstructionPacket, listening: list[EmulatedSts3215]
) -> list[InstructionPacket]:
    """Split a broadcast into the plain requests that it stands for."""
    instruction, parameters = request.instruction, request.parameters
    if request.servo != BROADCAST_ID:
        return [request]
    if instruction == Instruction.SYNC_READ:
        return [
            InstructionPacket(each, Instruction.READ, parameters[:2]) for each in parameters[2:]
        ]
    if instruction == Instruction.SYNC_WRITE and len(parameters) > 2:
        address, step = parameters[:1], parameters[1] + 1
        entries = (parameters[start : start + step] for start in range(2, len(parameters), step))
        return [InstructionPacket(e[0], Instruction.WRITE, address + e[1:]) for e in entries]
    ids = sorted({servo["id"] for servo in listening})
    return [InstructionPacket(each, instruction, parameters) for each in ids]
