"""Reads the little that the recorder needs from serialised messages. It never raises."""

import struct

_COUNT = struct.Struct("<I")
STAMP_END = 12
"""Where the stamp of a serialised message ends, and its frame's name begins."""
_CDR_HEADER = 4


def raw_positions(data: bytes) -> dict[str, float]:
    """Read a JointState's positions by name. Empty if it has no names or is malformed."""
    try:
        _, offset = _string(data, STAMP_END)
        count, offset = _count(data, offset)
        names = []
        for _ in range(count):
            name, offset = _string(data, offset)
            names.append(name)
        count, offset = _count(data, offset)
        offset += -(offset - _CDR_HEADER) % 8
        return dict(zip(names, struct.unpack_from(f"<{count}d", data, offset), strict=False))
    except struct.error:
        return {}


def raw_text(data: bytes) -> str:
    """Read a std_msgs/String. Empty if it is malformed."""
    try:
        return _string(data, _CDR_HEADER)[0]
    except struct.error:
        return ""


def _count(data: bytes, offset: int) -> tuple[int, int]:
    offset += -offset % 4
    return _COUNT.unpack_from(data, offset)[0], offset + _COUNT.size


def _string(data: bytes, offset: int) -> tuple[str, int]:
    size, offset = _count(data, offset)
    return data[offset : offset + size - 1].decode(errors="replace"), offset + size
