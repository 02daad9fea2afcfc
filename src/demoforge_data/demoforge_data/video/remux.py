"""Copies a video's packets into a new file at another rate, without decoding them."""

from fractions import Fraction
from pathlib import Path

import av

from demoforge_core.errors import DemoforgeError
from demoforge_data.video.h264 import opened


def remux(source: Path, destination: Path, fps: Fraction, limit: int) -> int:
    """Copy at most `limit` frames, evenly spaced in time. Return how many the source has."""
    with opened(source) as (container, stream):
        shown = [p.pts for p in container.demux(stream) if p.size and not p.is_corrupt]
    # With B-frames, packets are stored in another order than they are shown in.
    places = {pts: place for place, pts in enumerate(sorted(shown))}
    order = [places[pts] for pts in shown[:limit]]
    if sorted(order) != list(range(len(order))):
        raise DemoforgeError(f"{source}: cannot be cut at frame {limit} without encoding it again.")
    lead = max((number - place for number, place in enumerate(order)), default=0)
    with (
        opened(source) as (container, stream),
        av.open(str(destination.absolute()), "w", format="mp4") as output,
    ):
        copy = output.add_stream_from_template(stream, opaque=True)
        copy.time_base = 1 / fps
        packets = (p for p in container.demux(stream) if p.size and not p.is_corrupt)
        for number, (place, packet) in enumerate(zip(order, packets, strict=False)):
            packet.stream, packet.time_base = copy, 1 / fps
            packet.pts, packet.dts, packet.duration = place, number - lead, 1
            output.mux(packet)
    return len(shown)
