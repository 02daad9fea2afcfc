"""Chooses the emulator for a leader's calibration."""

from collections.abc import Sequence
from pathlib import Path

from demoforge_core.geometry.poses import Array
from demoforge_leader.arms.calibration import GelloCalibration
from demoforge_leader.arms.dialects import LeaderCalibration
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_leader.arms.emulated_bus import EmulatedBus
from demoforge_leader.arms.feetech.emulator import EmulatedFeetechArm


def emulate_leader(
    calibration: LeaderCalibration, joints: Sequence[float] | Array, link: str | Path | None = None
) -> EmulatedBus:
    """Start the leader that a calibration describes, at `joints` and with its trigger open."""
    if isinstance(calibration, GelloCalibration) and calibration.bus == "dynamixel":
        return EmulatedGello(calibration, joints, link)
    return EmulatedFeetechArm(calibration, joints, link)
