"""Finds the servos on a port, at whatever baud rate they run."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from demoforge_leader.arms import serial_ports as ports
from demoforge_leader.arms.dynamixel import xl330
from demoforge_leader.arms.dynamixel.bus import LeaderError, PortError, ServoBus, retried

BAUD_RATES = tuple(dict.fromkeys((57600, 1_000_000, *xl330.BAUD_RATES)))
"""The likeliest first."""


@dataclass(frozen=True)
class Servo:
    id: int
    baud_rate: int
    model: str
    firmware: int
    torque_on: bool


@dataclass
class Scan:
    port: str
    servos: list[Servo] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str = ""

    @property
    def baud_rate(self) -> int | None:
        """The baud rate of most of the servos."""
        rates = [servo.baud_rate for servo in self.servos]
        return max(rates, key=rates.count, default=None)


def scan_port(port: str, baud_rates: Sequence[int] = BAUD_RATES, enough: int = 256) -> Scan:
    """Ping a port at each baud rate in turn, until `enough` servos have answered."""
    scan = Scan(port)
    if slow := ports.slow_latency_timer(port):
        scan.warnings.append("{}. Shorten it: {}".format(*slow))
    for baud_rate in baud_rates:
        try:
            scan.servos += _servos(scan, baud_rate)
        except PortError as error:
            scan.error = str(error)
            return scan
        except LeaderError as error:
            scan.warnings.append(f"at {baud_rate} baud: {error}")
        if len(scan.servos) >= enough:
            break
    if not scan.servos:
        scan.error = f"{port}: no Dynamixel servo answers. Check their power and the first cable."
    scan.warnings += _oddities(scan)
    return scan


def _servos(scan: Scan, baud_rate: int) -> Iterator[Servo]:
    with closing(ServoBus(scan.port, baud_rate)) as bus:
        found, garbled = bus.ping_all()
        if garbled:
            scan.warnings.append(
                f"garbled replies at {baud_rate} baud. Check the cables, and that no two servos "
                "share an id: new ones all have id 1."
            )
        for servo, reply in sorted(found.items()):
            number = int.from_bytes(reply[: xl330.MODEL_BYTES], "little")
            model = xl330.MODELS.get(number, f"model {number}")
            firmware = int.from_bytes(reply[xl330.MODEL_BYTES :], "little")
            torque_on = bool(retried(partial(bus.read_byte, servo, xl330.TORQUE_ENABLE)))
            yield Servo(servo, baud_rate, model, firmware, torque_on)


def _oddities(scan: Scan) -> Iterator[str]:
    for servo in scan.servos:
        if servo.baud_rate != scan.baud_rate:
            yield (
                f"servo {servo.id} runs at {servo.baud_rate} baud and the others at "
                f"{scan.baud_rate}. Change it with Dynamixel Wizard."
            )
    if stiff := [str(servo.id) for servo in scan.servos if servo.torque_on]:
        yield f"torque is on in servo {', '.join(stiff)}. Switch the power off and on to free it."
