"""A leader arm on a serial port, such as a GELLO or an SO-101."""

import time
from collections.abc import Callable
from typing import Self

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.samples import JointSample
from demoforge_leader.arms.dialects import LeaderCalibration


class LeaderArm:
    """A leader's driver. It only reads from the servos, so it cannot turn their torque on.

    `read` opens `port`, or else the calibration's, whenever it is not open.
    """

    def __init__(
        self,
        calibration: LeaderCalibration,
        port: str = "",
        clock_ns: Callable[[], int] = time.time_ns,
    ) -> None:
        self.port = port or calibration.port
        self._calibration = calibration
        self._clock_ns = clock_ns
        self._bus = calibration.open_bus(self.port)
        self._joints: Array | None = None
        self._read_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self) -> JointSample:
        """Read the joints and the trigger, or raise a BusError.

        The velocity is the mean since the last reading, if there was one. The servos answer in
        turn, so the stamp is the middle of the exchange.
        """
        asked_ns, asked_at = self._clock_ns(), time.monotonic()
        ticks = self._bus.positions()
        stamp_ns, read_at = (asked_ns + self._clock_ns()) // 2, (asked_at + time.monotonic()) / 2
        joints, trigger = self._calibration.from_ticks(ticks, near=self._joints)
        velocity = None
        if self._joints is not None:
            velocity = (joints - self._joints) / (read_at - self._read_at)
        self._joints, self._read_at = joints.copy(), read_at
        return JointSample(stamp_ns, joints, trigger, velocity)

    def close(self) -> None:
        self._bus.close()
