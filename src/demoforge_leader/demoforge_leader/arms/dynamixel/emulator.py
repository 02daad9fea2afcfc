"""A GELLO without the hardware: a pseudo-terminal that answers as its servos would."""

import os
import random
import select
import termios
import threading
import tty
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import dynamixel_sdk as sdk

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_leader.arms.calibration import RADIANS_A_TICK, GelloCalibration
from demoforge_leader.arms.dynamixel.emulated_servo import EmulatedServo
from demoforge_leader.arms.dynamixel.packets import InstructionPacket, take_requests

_REQUESTS_KEPT = 1000
# A sync read's address and size, which the servos' ids follow.
_SPAN_BYTES = 4


class EmulatedGello:
    """An emulated GELLO, which starts at `joints` with the trigger open.

    `link` is a path at which to offer the port.
    """

    def __init__(
        self,
        calibration: GelloCalibration,
        joints: Sequence[float] | Array,
        link: str | Path | None = None,
    ) -> None:
        self.silent: set[int] = set()
        """The ids of servos that do not answer."""
        self.noise_rad = 0.0
        """Each reading is off by up to this much, either way."""
        self.replies_to_lose = self.replies_to_corrupt = 0
        """They count down, one for each request."""
        self.requests: deque[InstructionPacket] = deque(maxlen=_REQUESTS_KEPT)
        """The latest packets that were written to the port."""
        self._calibration = calibration
        self._random = random.Random(0)
        self._servos = {
            servo: EmulatedServo(servo, calibration.baud_rate, ticks)
            for servo, ticks in zip(
                calibration.servo_ids, calibration.to_ticks(joints, 0.0), strict=True
            )
        }
        self._lock = threading.Lock()
        with ExitStack() as stack:
            # Holding the driver's end open too keeps ours readable between drivers.
            self._wire, self._device = os.openpty()
            closed, closing = os.pipe()
            for descriptor in (self._wire, self._device, closed, closing):
                stack.callback(os.close, descriptor)
            tty.setraw(self._device)
            os.set_blocking(self._wire, False)
            self.port = str(link or os.ttyname(self._device))
            if link:
                _make_link(Path(link), self._device)
                stack.callback(Path(link).absolute().unlink, missing_ok=True)
            thread = threading.Thread(target=self._serve, args=(closed,), daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(os.write, closing, b"x")
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def move(self, joints: Sequence[float] | Array, trigger: float) -> None:
        """Put every servo at its nearest tick, all at once."""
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

    def close(self) -> None:
        """Close the port. To a driver, this is the leader being unplugged."""
        self._resources.close()

    def _serve(self, closed: int) -> None:
        buffer = bytearray()
        while closed not in select.select([self._wire, closed], [], [])[0]:
            # A serial line does not wait: what no one reads is lost.
            with suppress(BlockingIOError):
                buffer += os.read(self._wire, 4096)
                for request in take_requests(buffer):
                    self.requests.append(request)
                    os.write(self._wire, self._add_faults(self._answer(request)))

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

    def _add_faults(self, reply: bytes) -> bytes:
        if self.replies_to_lose:
            self.replies_to_lose -= 1
            return b""
        if self.replies_to_corrupt and reply:
            self.replies_to_corrupt -= 1
            place = self._random.randrange(len(reply))
            return reply[:place] + bytes([reply[place] ^ 0x10]) + reply[place + 1 :]
        return reply


def _make_link(link: Path, device: int) -> None:
    """Link to the port through /proc, so that the link dangles if this process is killed.

    One straight to /dev/pts would soon lead to somebody's terminal, since the numbers are reused.
    """
    try:
        if link.is_symlink() and not link.exists():
            link.unlink()
        link.symlink_to(f"/proc/{os.getpid()}/fd/{device}")
    except FileExistsError:
        raise DemoforgeError(
            f"{link} exists, so an emulated leader cannot go there. "
            "Stop the program that made it, or name another port."
        ) from None
    except OSError as error:
        raise DemoforgeError(f"{link}: {error.strerror}. Name another port.") from None
