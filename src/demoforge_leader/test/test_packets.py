"""Our end of Protocol 2.0 against the SDK's, on any bytes."""

import struct

import dynamixel_sdk as sdk
from hypothesis import given
from hypothesis import strategies as st

from demoforge_leader.arms.dynamixel.bus import DynamixelBus
from demoforge_leader.arms.dynamixel.packets import InstructionPacket, status_packet, take_requests
from demoforge_leader.errors import BusError

# Rich in what looks like a header.
payloads = st.lists(
    st.sampled_from([b"\xff\xff\xfd", b"\xff", b"\xfd", b"\0"]) | st.binary(max_size=3), max_size=12
).map(b"".join)
ids = st.integers(0, 252)
positions = st.integers(-(2**31), 2**31 - 1) | st.sampled_from([0xFDFFFF, -131073, -33554688])


class Line(sdk.PortHandler):
    """What is written stays in `sent`, and reads time out once `incoming` is used up."""

    def __init__(self, incoming=b""):
        super().__init__("line")
        self.sent, self._incoming = b"", bytearray(incoming)

    def clearPort(self):  # noqa: N802
        pass

    def writePort(self, packet):  # noqa: N802
        self.sent += bytes(packet)
        return len(packet)

    def readPort(self, length):  # noqa: N802
        data = self._incoming[: max(length, 0)]
        del self._incoming[: len(data)]
        return data

    def isPacketTimeout(self):  # noqa: N802
        return not self._incoming


def read(ticks, spoil=bytes):
    bus = DynamixelBus("line", 57600, range(1, len(ticks) + 1))
    replies = (status_packet(n, struct.pack("<i", t)) for n, t in enumerate(ticks, 1))
    bus._port, bus._in_step = Line(spoil(b"".join(replies))), True
    return bus.positions()


@given(st.lists(st.tuples(ids, payloads), max_size=4), st.binary(max_size=9), st.integers(1, 40))
def test_the_sdks_requests_are_found_however_they_are_split(writes, noise, piece):
    line = Line()
    for servo, data in writes:
        line.sent += noise.replace(b"\xfd", b"")
        packet = [0] * (11 + 2 * len(data))
        packet[sdk.PKT_ID : sdk.PKT_PARAMETER0 + len(data)] = [servo, len(data) + 3, 0, 3, *data]
        line.is_using = False
        handler = sdk.PacketHandler(2.0)
        packet = handler.addStuffing(packet)[: 7 + len(data) + 3 + data.count(b"\xff\xff\xfd")]
        packet[:4] = b"\xff\xff\xfd\0"
        packet[-2:] = struct.pack("<H", handler.updateCRC(0, packet, len(packet) - 2))
        line.sent += bytes(packet)
    buffer, found = bytearray(), []
    for start in range(0, len(line.sent), piece):
        buffer += line.sent[start : start + piece]
        found += take_requests(buffer)
    assert found == [InstructionPacket(servo, 3, data) for servo, data in writes]


@given(st.lists(positions, min_size=1, max_size=8))
def test_any_positions_come_through(ticks):
    assert read(ticks) == ticks


@given(st.lists(positions, min_size=1, max_size=4), st.integers(0, 59), st.integers(0, 3), payloads)
def test_a_spoilt_reply_gives_the_truth_or_an_error(ticks, place, removed, inserted):
    try:
        found = read(ticks, lambda reply: reply[:place] + inserted[:3] + reply[place + removed :])
    except BusError:
        found = None
    assert found in (None, ticks)
