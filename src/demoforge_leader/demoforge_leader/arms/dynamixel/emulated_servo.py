"""One XL330's control table, and its replies."""

import struct

import dynamixel_sdk as sdk

from demoforge_leader.arms.dynamixel import xl330
from demoforge_leader.arms.dynamixel.packets import status_packet

_WORD = struct.Struct("<H")
_SPAN = struct.Struct("<HH")


class EmulatedServo:
    """An emulated XL330. Writes are stored and have no effect: there is no motor."""

    def __init__(self, servo_id: int, baud_rate: int, ticks: int) -> None:
        self._id = servo_id
        self._table = bytearray(xl330.TABLE_BYTES)
        _WORD.pack_into(self._table, xl330.MODEL, xl330.MODEL_M288)
        self._table[xl330.ID] = servo_id
        self._table[xl330.BAUD_RATE] = xl330.BAUD_RATES.index(baud_rate)
        self.ticks = ticks
        """Where its horn is, whole turns included."""
        self.power_up()

    def power_up(self) -> None:
        """Restart with the torque off, forgetting the whole turns that were counted."""
        self._forgotten = self.ticks - self.ticks % xl330.TICKS_A_TURN
        self._table[xl330.TORQUE_ENABLE] = 0

    def answer(self, instruction: int, parameters: bytes, noise_ticks: int = 0) -> bytes:
        reading = self.ticks - self._forgotten + noise_ticks
        struct.pack_into("<i", self._table, xl330.PRESENT_POSITION, reading)
        if instruction == sdk.INST_PING:
            model = self._table[xl330.MODEL : xl330.MODEL + xl330.MODEL_BYTES]
            return status_packet(self._id, bytes([*model, self._table[xl330.FIRMWARE]]))
        if instruction == sdk.INST_READ and len(parameters) == _SPAN.size:
            return self._read(*_SPAN.unpack(parameters))
        if instruction == sdk.INST_WRITE and len(parameters) > _WORD.size:
            return self._write(_WORD.unpack_from(parameters)[0], parameters[_WORD.size :])
        return status_packet(self._id, error=sdk.ERRNUM_INSTRUCTION)

    def _read(self, address: int, size: int) -> bytes:
        if address + size > xl330.TABLE_BYTES:
            return status_packet(self._id, error=sdk.ERRNUM_ACCESS)
        return status_packet(self._id, bytes(self._table[address : address + size]))

    def _write(self, address: int, data: bytes) -> bytes:
        # With torque on, the stored settings before it are locked.
        first = xl330.TORQUE_ENABLE if self._table[xl330.TORQUE_ENABLE] else xl330.ID
        if address < first or address + len(data) > xl330.FIRST_MEASURED:
            return status_packet(self._id, error=sdk.ERRNUM_ACCESS)
        self._table[address : address + len(data)] = data
        return status_packet(self._id)
