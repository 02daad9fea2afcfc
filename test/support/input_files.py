"""Isaac Teleop's MCAP and Linux's input events, written as their makers lay them out."""

import struct

import flatbuffers
from mcap.writer import CompressionType, Writer


def _struct(builder, content, alignment):
    builder.Prep(alignment, len(content))
    for byte in reversed(content):
        builder.PrependUint8(byte)
    return builder.Offset()


def _record(stamp_ns, fields):
    """`fields` are the bytes of each of the data table's, or None for a record with no data."""
    builder, data = flatbuffers.Builder(), None
    if fields:
        builder.StartObject(len(fields))
        for slot, content in enumerate(fields):
            builder.PrependStructSlot(slot, _struct(builder, content, 4 if content[1:] else 1), 0)
        data = builder.EndObject()
    builder.StartObject(2)
    if data:
        builder.PrependUOffsetTRelativeSlot(0, data, 0)
    times = struct.pack("<3q", stamp_ns + 5_000_000, stamp_ns, 77)
    builder.PrependStructSlot(1, _struct(builder, times, 8), 0)
    builder.Finish(builder.EndObject())
    return bytes(builder.Output())


def controller(pose, valid=True, trigger=0.0, squeeze=0.0, stick=(0, 0), buttons=(0, 0, 0, 0)):
    grip, aim = (struct.pack("<7f?3x", *each, valid) for each in ((9, 9, 9, 0, 0, 0, 1), pose))
    return [grip, aim, struct.pack("<4?4f", *buttons, *stick, squeeze, trigger)]


def head(pose):
    return [struct.pack("<7f", *pose), b"\1"]


def write_isaac_mcap(path, records):
    """Each is a topic, a stamp, and what `controller` or `head` returned."""
    with path.open("wb") as file:
        (writer := Writer(file, compression=CompressionType.NONE)).start("teleop")
        channels = {}
        for topic, stamp_ns, fields in records:
            if topic not in channels:
                name = "core.HeadPoseRecord" if "head" in topic else "core.ControllerSnapshotRecord"
                schema = writer.register_schema(name, "flatbuffer", b"")
                channels[topic] = writer.register_channel(topic, "flatbuffer", schema)
            logged_ns = stamp_ns + 5_000_000
            writer.add_message(channels[topic], logged_ns, _record(stamp_ns, fields), logged_ns)
        writer.finish()
    return path


def pad_event(number, value, button=False):
    return struct.pack("=IhBB", 0, value, 1 if button else 2, number)


def pad_at_rest():
    """What the kernel says of an Xbox pad on opening: every axis and button, marked initial."""
    axes = (struct.pack("=IhBB", 0, -32767 * (n in (2, 5)), 0x82, n) for n in range(8))
    return b"".join([*axes, *(struct.pack("=IhBB", 0, 0, 0x81, n) for n in range(11))])


def cap_event(kind, code, value):
    return struct.pack("@llHHi", 0, 0, {"key": 1, "rel": 2, "abs": 3}[kind], code, value)
