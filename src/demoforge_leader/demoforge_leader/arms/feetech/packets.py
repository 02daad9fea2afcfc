"""Feetech's protocol from the servo's side: FF FF, id, length, instruction, data, checksum."""

from collections.abc import Iterator
from enum import IntEnum

from demoforge_leader.arms.emulated_bus import InstructionPacket

BROADCAST_ID = 0xFE

_HEADER = b"\xff\xff"
_PREFIX_BYTES = 4
# The length counts the instruction and the checksum too.
_LENGTHS = range(2, 247)


class Instruction(IntEnum):
    PING = 0x01
    READ = 0x02
    WRITE = 0x03
    FORGET_TURNS = 0x0A
    SYNC_READ = 0x82
    SYNC_WRITE = 0x83


def take_requests(buffer: bytearray) -> Iterator[InstructionPacket]:
    """Remove each whole packet from `buffer`. Noise and packets with a wrong sum are dropped."""
    while (start := buffer.find(_HEADER)) >= 0:
        del buffer[:start]
        if len(buffer) < _PREFIX_BYTES:
            return
        servo, length = buffer[len(_HEADER) : _PREFIX_BYTES]
        end = _PREFIX_BYTES + length
        plausible = servo <= BROADCAST_ID and length in _LENGTHS
        if plausible and len(buffer) < end:
            return
        packet = bytes(buffer[:end])
        if plausible and packet[-1] == _checksum(packet[len(_HEADER) : -1]):
            del buffer[:end]
            yield InstructionPacket(servo, packet[_PREFIX_BYTES], packet[_PREFIX_BYTES + 1 : -1])
        else:
            del buffer[:1]
    del buffer[:-1]


def status_packet(servo: int, data: bytes = b"", alarms: int = 0) -> bytes:
    body = bytes([servo, len(data) + 2, alarms, *data])
    return _HEADER + body + bytes([_checksum(body)])


def _checksum(body: bytes) -> int:
    return ~sum(body) & 0xFF
