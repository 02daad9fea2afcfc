"""Finds the servos on a port, of whatever make they are and at whatever baud rate they run."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from demoforge_core.errors import UnknownNameError
from demoforge_leader.arms import serial_ports as ports
from demoforge_leader.arms.bus import BusName, Servo
from demoforge_leader.arms.buses import BUSES
from demoforge_leader.errors import BusError, PortError


@dataclass
class Scan:
    port: str
    bus: BusName | None = None
    servos: list[Servo] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str = ""

    @property
    def baud_rate(self) -> int | None:
        """The baud rate of most of the servos."""
        rates = [servo.baud_rate for servo in self.servos]
        return max(rates, key=rates.count, default=None)


def scan_port(port: str, baud_rate: int | None = None, enough: int = 256) -> Scan:
    """Ping a port at that baud rate, or at each in turn, until `enough` servos have answered."""
    scan = Scan(port)
    if slow := ports.slow_latency_timer(port):
        scan.warnings.append("{}. Shorten it: {}".format(*slow))
    for bus, rate in _settings(baud_rate):
        if scan.bus not in (None, bus):
            continue
        try:
            _look(scan, bus, rate)
        except PortError as error:
            scan.error = str(error)
            return scan
        except BusError as error:
            scan.warnings.append(f"at {rate} baud: {error}")
        if len(scan.servos) >= enough:
            break
    if scan.bus:
        scan.warnings += _oddities(scan, BUSES[scan.bus].setup_tool)
    else:
        scan.error = (
            f"{port}: no Dynamixel servo answers, and no Feetech one. "
            "Check their power and the first cable."
        )
    return scan


def _settings(only: int | None) -> list[tuple[BusName, int]]:
    """List the buses and baud rates to try, the likeliest first."""
    usual = [(name, rate) for name, bus in BUSES.items() for rate in bus.usual_baud_rates]
    every = [(name, rate) for name, bus in BUSES.items() for rate in bus.baud_rates]
    rates = sorted({rate for _, rate in every})
    if only is not None and only not in rates:
        raise UnknownNameError("baud rate", only, map(str, rates))
    return [(name, rate) for name, rate in dict.fromkeys(usual + every) if only in (None, rate)]


def _look(scan: Scan, name: BusName, baud_rate: int) -> None:
    with closing(BUSES[name].open(scan.port, baud_rate, ())) as bus:
        found, garbled = bus.find_servos()
    if garbled:
        scan.warnings.append(
            f"garbled replies at {baud_rate} baud. Check the cables, and that no two servos "
            "share an id: new ones all have id 1."
        )
    if found:
        scan.bus = name
        scan.servos += found


def _oddities(scan: Scan, setup_tool: str) -> Iterator[str]:
    for servo in scan.servos:
        if servo.baud_rate != scan.baud_rate:
            yield (
                f"servo {servo.id} runs at {servo.baud_rate} baud and the others at "
                f"{scan.baud_rate}. Change it with {setup_tool}."
            )
    if stiff := [str(servo.id) for servo in scan.servos if servo.torque_on]:
        yield f"torque is on in servo {', '.join(stiff)}. Switch the power off and on to free it."
