"""Writes the few messages that we publish as raw bytes, in ROS's wire format (little-endian CDR).

rclpy's `serialize_message` will not do: it returns its whole buffer, and never sets the padding or
what follows the message. That would leak memory, and strict readers refuse the surplus.
"""

import struct
from collections.abc import Sequence

_LITTLE_ENDIAN = b"\x00\x01\x00\x00"


class CdrWriter:
    """Appends a message's fields in order. Every byte of `data` is set."""

    def __init__(self) -> None:
        self.data = bytearray(_LITTLE_ENDIAN)

    def header(self, frame: str) -> None:
        """Add a std_msgs/Header whose stamp is zero."""
        self.data += bytes(8)
        self.string(frame)

    def length(self, count: int) -> None:
        """Add the count that begins a sequence."""
        self._align(4)
        self.data += struct.pack("<I", count)

    def string(self, text: str) -> None:
        content = text.encode() + b"\0"
        self.length(len(content))
        self.data += content

    def strings(self, texts: Sequence[str]) -> None:
        self.length(len(texts))
        for text in texts:
            self.string(text)

    def doubles(self, count: int) -> int:
        """Add that many zeros, and return the offset of the first."""
        if count:
            self._align(8)
        offset = len(self.data)
        self.data += bytes(8 * count)
        return offset

    def _align(self, size: int) -> None:
        self.data += bytes(-(len(self.data) - len(_LITTLE_ENDIAN)) % size)


def string_message(text: str) -> bytes:
    """Serialise a std_msgs/String."""
    writer = CdrWriter()
    writer.string(text)
    return bytes(writer.data)
