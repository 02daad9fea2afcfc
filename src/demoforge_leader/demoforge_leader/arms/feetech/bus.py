"""Talks to a chain of Feetech STS servos, through rustypot."""

import errno
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import rustypot

from demoforge_leader.arms.bus import Servo, open_failure, refuse_held_port, unplugged
from demoforge_leader.arms.feetech import sts3215
from demoforge_leader.errors import BusError, PortError

_TIMEOUT_S = 0.1
_RETRIES, _SETTLING_S = 2, 0.02
_ALL_IDS = range(254)
_LIKELY_IDS = range(16)
# These lie side by side, so that one request reads them.
_MEASURED = (
    "present_position",
    "present_velocity",
    "present_load",
    "present_voltage",
    "present_temperature",
)


@dataclass(frozen=True, slots=True)
class ServoReading:
    ticks: int
    load: float
    """The share of the motor's full drive, from -1 to 1."""
    volts: float
    temperature_c: int
    alarms: sts3215.Alarm
    torque_on: bool


class FeetechBus:
    """A `ServoBus` of Feetech servos, which can also write to them.

    Args:
        names: What messages call each servo besides its id.
    """

    def __init__(
        self,
        port: str,
        baud_rate: int,
        ids: Sequence[int] = (),
        names: Mapping[int, str] | None = None,
    ) -> None:
        self.port, self.ids = port, list(ids)
        self._baud_rate, self._names = baud_rate, names or {}
        self._bus: rustypot.Bus | None = None
        self._has_answered = False

    def name(self, servo: int) -> str:
        return f"servo {servo} ({self._names[servo]})" if servo in self._names else f"servo {servo}"

    def positions(self) -> list[int]:
        # With the velocity, so that no late reply of a setting has the same size.
        return [values[0] for values, _ in self._read_block(_MEASURED[:2])]

    def read(self, register: str) -> list[int]:
        """Read one register of every servo."""
        return [values[0] for values, _ in self._read_block([register])]

    def readings(self) -> list[ServoReading]:
        torques = self.read("torque_enable")
        replies = self._read_block(_MEASURED)
        return [
            ServoReading(
                ticks, load / sts3215.FULL_LOAD, volts / 10, heat, sts3215.Alarm(status), on == 1
            )
            for ((ticks, _, load, volts, heat), status), on in zip(replies, torques, strict=True)
        ]

    def send_goals(self, ticks: Sequence[int]) -> None:
        """Send every servo its goal in one packet, which none answers."""
        with self._exchange() as bus:
            bus.sync_write_register(self.ids, "goal_position", ticks)

    def write(self, register: str, values: Mapping[int, int]) -> None:
        """Write a value to each of these servos, and wait for each to confirm it."""
        with self._exchange() as bus:
            for servo, value in values.items():
                bus.write_register_with_error(servo, register, value, retries=_RETRIES)

    def set_torque(self, on: bool) -> None:
        """Switch every servo's torque. Without it, the settings that they store are unlocked."""
        with self._exchange() as bus:
            failures = bus.set_torque(self.ids, on, retries=_RETRIES)
        if failures:
            raise self._find_fault()

    def forget_turns(self, ids: Sequence[int]) -> None:
        """Make limp servos count from within one turn again."""
        with self._exchange() as bus:
            failures = bus.reset_turn_count(ids, retries=_RETRIES)
        if failures:
            raise self._find_fault()

    def renumber(self, old_id: int, new_id: int) -> None:
        """Store a new id and the usual baud rate in a servo."""
        with self._exchange() as bus:
            bus.change_id(sts3215.DEFINITION, old_id, new_id)
            bus.change_baudrate(sts3215.DEFINITION, new_id, sts3215.BAUD_RATE)

    def find_servos(self) -> tuple[list[Servo], bool]:
        with self._exchange() as bus:
            models = bus.scan(sts3215.DEFINITION, _LIKELY_IDS)
            # A broadcast finds any id, however slow the adapter, but it takes about a second.
            if models or self._baud_rate == sts3215.BAUD_RATE:
                models |= bus.broadcast_scan(sts3215.DEFINITION)
            found = [self._describe(bus, servo, model) for servo, model in sorted(models.items())]
        # rustypot's scans pass over a garbled reply in silence.
        return found, False

    def close(self) -> None:
        if self._bus:
            self._bus.close()
        self._bus = None

    @contextmanager
    def _exchange(self) -> Iterator[rustypot.Bus]:
        bus = self._bus = self._bus or self._open()
        try:
            yield bus
        except RuntimeError:
            raise self._find_fault() from None
        self._has_answered = True

    def _read_block(self, registers: Sequence[str]) -> list[tuple[list[int], int]]:
        """Give each servo's values and status. rustypot's other reads ignore a reply's size."""
        with self._exchange() as bus:
            for _ in range(_RETRIES):
                with suppress(RuntimeError):
                    return bus.sync_read_block_with_error(self.ids, registers)
                # Let late replies arrive, so that the next request discards them.
                time.sleep(_SETTLING_S)
            return bus.sync_read_block_with_error(self.ids, registers)

    def _open(self) -> rustypot.Bus:
        refuse_held_port(self.port)
        servos = dict.fromkeys(_ALL_IDS, sts3215.DEFINITION)
        try:
            return rustypot.Bus(self.port, self._baud_rate, _TIMEOUT_S, servos)
        except OSError as error:
            raise open_failure(self.port, _access_problem(self.port), error) from None

    def _describe(self, bus: rustypot.Bus, servo: int, model: int) -> Servo:
        major, minor, torque = (
            bus.read_register(servo, register, retries=_RETRIES)
            for register in ("firmware_major_version", "firmware_minor_version", "torque_enable")
        )
        name = sts3215.MODELS.get(model, f"model {model}")
        return Servo(servo, self._baud_rate, name, f"{major}.{minor}", bool(torque))

    def _find_fault(self) -> BusError:
        """Ask each servo in turn, to learn why an exchange failed."""
        bus = self._bus
        if not bus or _access_problem(self.port) == errno.ENOENT:
            self.close()
            return unplugged(self.port)
        silent = [servo for servo in self.ids if not _answers(bus, servo)]
        if not silent:
            return BusError(
                f"{self.port}: replies are lost or corrupt. Check the cables, and that no two "
                "servos share an id."
            )
        problem = self._other_baud_rate(bus, silent) or self._silence(silent)
        if len(silent) < len(self.ids):
            return BusError(f"{self.port}: {problem}")
        # After a quick replugging, the port's name leads to a new device.
        self.close()
        return PortError(f"{self.port}: {problem}")

    def _other_baud_rate(self, bus: rustypot.Bus, silent: list[int]) -> str:
        """Describe silent servos that answer at another baud rate, if some do."""
        # An arm that has worked may be holding a load, and should not be sent noise.
        if self._has_answered:
            return ""
        try:
            for rate in sorted(set(sts3215.BAUD_RATES) - {self._baud_rate}, reverse=True):
                bus.set_baudrate(rate)
                if found := bus.scan(sts3215.DEFINITION, silent):
                    return (
                        f"the baud rate of {self._list(sorted(found))} is {rate}, not "
                        f"{self._baud_rate}. Connect each alone, and run {sts3215.SETUP_TOOL}."
                    )
        except (OSError, RuntimeError):
            return ""
        finally:
            self.close()
        return ""

    def _list(self, servos: list[int]) -> str:
        return ", ".join(map(self.name, servos))

    def _silence(self, silent: list[int]) -> str:
        if len(silent) == len(self.ids):
            return (
                f"no servo answers at {self._baud_rate} baud. Check the arm's power supply, which "
                "USB does not replace, and the first cable. Then try `demoforge leader scan`."
            )
        return (
            f"no answer from {self._list(silent)}. Check the cable to "
            f"{self.name(silent[0])}. A new servo needs its id from {sts3215.SETUP_TOOL}."
        )


def _answers(bus: rustypot.Bus, servo: int) -> bool:
    try:
        bus.read_register(servo, "model_number")
    except RuntimeError:
        return False
    return True


def _access_problem(port: str) -> int | None:
    """Give the errno that rustypot's errors lack, as far as the file tells."""
    if not os.path.exists(port):  # noqa: PTH110 (a name may be too long)
        return errno.ENOENT
    return None if os.access(port, os.R_OK | os.W_OK) else errno.EACCES
