"""Dynamixel Protocol 2.0 from the servo's side. The SDK has only the computer's."""

import struct
from collections.abc import Iterator

import dynamixel_sdk as sdk

from demoforge_leader.arms.emulated_bus import InstructionPacket

_HEADER = b"\xff\xff\xfd\x00"
_PREFIX = struct.Struct("<4sBH")
_CRC_BYTES = 2
# Inside a packet, what looks like a header gains a byte.
_BARE, _STUFFED = b"\xff\xff\xfd", b"\xff\xff\xfd\xfd"


def take_requests(buffer: bytearray) -> Iterator[InstructionPacket]:
    """Remove each whole packet from `buffer`. Noise and packets with a wrong CRC are dropped."""
    while (start := buffer.find(_HEADER)) >= 0:
        del buffer[:start]
        if len(buffer) < _PREFIX.size:
            return
        _, servo, length = _PREFIX.unpack_from(buffer)
        end = _PREFIX.size + length
        plausible = length > _CRC_BYTES and end <= sdk.TXPACKET_MAX_LEN
        if plausible and len(buffer) < end:
            return
        packet = bytes(buffer[:end])
        if plausible and packet[-_CRC_BYTES:] == _crc(packet[:-_CRC_BYTES]):
            del buffer[:end]
            body = packet[_PREFIX.size : -_CRC_BYTES].replace(_STUFFED, _BARE)
            yield InstructionPacket(servo, body[0], body[1:])
        else:
            del buffer[: len(_HEADER)]
    del buffer[: -len(_HEADER)]


def status_packet(servo: int, data: bytes = b"", error: int = 0) -> bytes:
    body = (bytes([sdk.INST_STATUS, error]) + data).replace(_BARE, _STUFFED)
    packet = _PREFIX.pack(_HEADER, servo, len(body) + _CRC_BYTES) + body
    return packet + _crc(packet)


def _crc(data: bytes) -> bytes:
    return struct.pack("<H", sdk.Protocol2PacketHandler().updateCRC(0, data, len(data)))
