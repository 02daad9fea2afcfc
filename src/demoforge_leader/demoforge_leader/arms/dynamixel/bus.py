"""Talks to a chain of Dynamixel servos. It sends nothing but pings and reads."""

import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import dynamixel_sdk as sdk
import serial

from demoforge_leader.arms.bus import Servo, open_failure, refuse_held_port, retried, unplugged
from demoforge_leader.arms.dynamixel import xl330
from demoforge_leader.errors import BusError

# Beyond the time on the wire. The SDK allows 34 ms, which a busy computer can use up by itself.
_PATIENCE_MS = 100
_POLL_S = 0.01
_WRITE_TIMEOUT_S = 0.1
_MAX_REPLY_BYTES = 8192
# What a reply's length field counts besides the data: instruction, error and CRC.
_REPLY_OVERHEAD = 4

# Servos answer a broadcast in the order of their ids, and the SDK allows this long for each id.
_PING_SLOT_MS = 3


class _Port(sdk.PortHandler):  # type: ignore[misc]
    """The SDK's port, but it sleeps while it waits, and keeps other readers out."""

    def __init__(self, name: str, baud_rate: int) -> None:
        super().__init__(name)
        refuse_held_port(name)
        try:
            self.ser = serial.Serial(
                name, baud_rate, timeout=_POLL_S, write_timeout=_WRITE_TIMEOUT_S, exclusive=True
            )
        except (OSError, termios.error) as error:
            raise open_failure(name, error.args[0], error) from None
        self.tx_time_per_byte = 10 * 1000 / baud_rate
        self._received = 0

    def getCurrentTime(self) -> float:  # noqa: N802
        return time.monotonic() * 1000

    def setPacketTimeout(self, length: int) -> None:  # noqa: N802
        self._received = 0
        self.setPacketTimeoutMillis(self.tx_time_per_byte * length + _PATIENCE_MS)

    def readPort(self, length: int) -> bytes:  # noqa: N802
        data: bytes = self.ser.read(length)
        self._received += len(data)
        # The SDK looks at the time only when bytes stop coming.
        if self._received > _MAX_REPLY_BYTES:
            raise BusError(f"{self.port_name}: endless data, but no reply. Is it the leader?")
        return data


class DynamixelBus:
    """A `ServoBus` of Dynamixel servos."""

    def __init__(self, port: str, baud_rate: int, ids: Sequence[int] = ()) -> None:
        self._name = port
        self._baud_rate = baud_rate
        self._ids = list(ids)
        self._protocol = sdk.Protocol2PacketHandler()
        self._port: _Port | None = None
        self._in_step = False

    def positions(self) -> list[int]:
        """Read every servo's ticks, in one sync read."""
        in_step = self._in_step
        with self._exchange() as port:
            if not in_step:
                self._skip_late_replies(port)
            ticks = self._sync_read(port)
        self._in_step = True
        return ticks

    def find_servos(self) -> tuple[list[Servo], bool]:
        replies, garbled = self._ping_all()
        found = []
        for servo, reply in sorted(replies.items()):
            number = int.from_bytes(reply[: xl330.MODEL_BYTES], "little")
            model = xl330.MODELS.get(number, f"model {number}")
            firmware = int.from_bytes(reply[xl330.MODEL_BYTES :], "little")
            torque_on = bool(retried(partial(self.read_byte, servo, xl330.TORQUE_ENABLE)))
            found.append(Servo(servo, self._baud_rate, model, firmware, torque_on))
        return found, garbled

    def _ping_all(self) -> tuple[dict[int, bytes], bool]:
        """Find each servo's model and firmware by its id, and tell if any reply was garbled."""
        found, garbled = {}, False
        with self._exchange() as port:
            packet = [0] * 10
            packet[sdk.PKT_ID], packet[sdk.PKT_LENGTH_L] = sdk.BROADCAST_ID, 3
            packet[sdk.PKT_INSTRUCTION] = sdk.INST_PING
            self._check_sent(self._protocol.txPacket(port, packet))
            port.setPacketTimeoutMillis(_PING_SLOT_MS * sdk.MAX_ID + _PATIENCE_MS)
            deadline_ms = port.getCurrentTime() + port.packet_timeout
            while port.getCurrentTime() < deadline_ms:
                reply, result = self._protocol.rxPacket(port, False)
                if result == sdk.COMM_SUCCESS:
                    garbled |= reply[sdk.PKT_ID] in found
                    found[reply[sdk.PKT_ID]] = _data(reply)
                garbled |= result == sdk.COMM_RX_CORRUPT
        return found, garbled

    def read_byte(self, servo: int, address: int) -> int:
        with self._exchange() as port:
            self._check_sent(self._protocol.readTx(port, servo, address, 1))
            sender, data = self._reply(port, servo)
        if sender != servo or len(data) != 1:
            raise self._corrupt(servo)
        return data[0]

    def close(self) -> None:
        if self._port:
            self._port.closePort()
        self._port, self._in_step = None, False

    @contextmanager
    def _exchange(self) -> Iterator[_Port]:
        port = self._port = self._port or _Port(self._name, self._baud_rate)
        # The SDK leaves this set when an exception passes through it.
        port.is_using = self._in_step = False
        try:
            yield port
        except (OSError, termios.error):
            self.close()
            raise unplugged(self._name) from None

    def _skip_late_replies(self, port: _Port) -> None:
        """Discard late replies to a failed read, which would pass for the next one's.

        Replies keep their order. So ask for something of another size, and read up to that.
        """
        first = self._ids[0]
        self._check_sent(self._protocol.readTx(port, first, xl330.MODEL, xl330.MODEL_BYTES))
        while len(self._reply(port, first)[1]) != xl330.MODEL_BYTES:
            pass

    def _sync_read(self, port: _Port) -> list[int]:
        """Read every servo's position with one request.

        Not by GroupSyncRead, which hides a reply's error and size, and which servo failed.
        """
        address, size = xl330.PRESENT_POSITION, xl330.POSITION_BYTES
        self._check_sent(
            self._protocol.syncReadTx(port, address, size, self._ids, len(self._ids), False)
        )
        ticks = []
        for servo in self._ids:
            sender, data = self._reply(port, servo)
            if sender != servo:
                raise self._silent(servo)
            if len(data) != size:
                raise self._corrupt(servo)
            ticks.append(int.from_bytes(data, "little", signed=True))
        return ticks

    def _reply(self, port: _Port, awaited: int) -> tuple[int, bytes]:
        """Read the next reply's sender and data."""
        packet, result = self._protocol.rxPacket(port, False)
        if result == sdk.COMM_RX_TIMEOUT:
            raise self._silent(awaited)
        if result != sdk.COMM_SUCCESS:
            raise self._corrupt(awaited)
        # An alert, such as for low voltage, turns the motor off. The position is still good.
        if error := packet[sdk.PKT_ERROR] & ~sdk.ERRBIT_ALERT:
            reason = self._protocol.getRxPacketError(error)
            raise BusError(f"{self._name}: servo {packet[sdk.PKT_ID]} refused a read: {reason}")
        return packet[sdk.PKT_ID], _data(packet)

    def _check_sent(self, result: int) -> None:
        if result != sdk.COMM_SUCCESS:
            raise BusError(f"{self._name}: {self._protocol.getTxRxResult(result)}")

    def _silent(self, servo: int) -> BusError:
        return BusError(
            f"{self._name}: servo {servo} is silent. Check its power and cable, its id, "
            f"and that it runs at {self._baud_rate} baud."
        )

    def _corrupt(self, servo: int) -> BusError:
        return BusError(
            f"{self._name}: corrupt reply from servo {servo}. Check the cables, and that no two "
            "servos share an id."
        )


def _data(packet: list[int]) -> bytes:
    size = sdk.DXL_MAKEWORD(packet[sdk.PKT_LENGTH_L], packet[sdk.PKT_LENGTH_H])
    return bytes(packet[sdk.PKT_ERROR + 1 :][: max(size - _REPLY_OVERHEAD, 0)])
