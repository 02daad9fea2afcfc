"""The kinds of servo bus, by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from demoforge_leader.arms.bus import BusName, ServoBus
from demoforge_leader.arms.dynamixel import xl330
from demoforge_leader.arms.dynamixel.bus import DynamixelBus
from demoforge_leader.arms.feetech import sts3215
from demoforge_leader.arms.feetech.bus import FeetechBus


@dataclass(frozen=True)
class BusKind:
    open: Callable[[str, int, Sequence[int]], ServoBus]
    """Takes the port, the baud rate and the servos' ids."""
    baud_rates: tuple[int, ...]
    usual_baud_rates: tuple[int, ...]
    """The default first."""
    setup_tool: str
    """What changes a servo's id and baud rate."""


BUSES: dict[BusName, BusKind] = {
    "dynamixel": BusKind(DynamixelBus, xl330.BAUD_RATES, (57600, 1_000_000), "Dynamixel Wizard"),
    "feetech": BusKind(FeetechBus, sts3215.BAUD_RATES, (sts3215.BAUD_RATE,), sts3215.SETUP_TOOL),
}
