"""The real cameras in a bag of the rig. Each frame keeps its own stamp."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from demoforge_core.config.real_cameras import COMPRESSED, COMPRESSED_DEPTH
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import CameraTopics
from demoforge_core.streams.limits import MAX_CLOCK_OFFSET_S, MIN_SAMPLES_FOR_A_RATE, RATE_TOLERANCE
from demoforge_core.streams.samples import NS
from demoforge_core.streams.series import FrameStream
from demoforge_data.take.contents import DEPTH, Take
from demoforge_data.take.depth import write_depth
from demoforge_data.take.meta import CameraMeta
from demoforge_data.take.problems import ProblemCode
from demoforge_data.video.h264 import Image
from demoforge_data.video.variable_rate import encode_videos, frame_rate
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import decode, plain_bytes
from demoforge_record.bags.images import depth_png, image_size, to_rgb
from demoforge_ros.messages.decode import raw_stamp_ns


@dataclass
class _CameraFrames:
    """One topic's frames within a take."""

    topic: str
    numbers: list[int] = field(default_factory=list)
    """Their places among the topic's messages."""
    stamps_ns: list[int] = field(default_factory=list)
    first: Any = None
    by_arrival: bool = False
    refused: Counter[str] = field(default_factory=Counter)

    def stream(self, start_ns: int) -> FrameStream:
        stamps = np.array(self.stamps_ns)
        return FrameStream(
            (stamps - start_ns) / NS, np.arange(len(stamps), dtype=float), stamps / NS
        )

    def problems(self, what: str) -> Iterator[str]:
        """Describe what is wrong with these frames, for the take to store."""
        if not self.numbers:
            yield ProblemCode.LOST.stored(f"{what} has no frames ({self.topic})")
        if self.by_arrival:
            yield f"{what} is timed by arrival, as its stamps are missing or on another clock"
        yield from (f"ignored {n} frame(s) of {what}, as {why}" for why, n in self.refused.items())


class RigCameras:
    """Finds each real camera's frames within one take, and writes its videos."""

    def __init__(
        self, bag: Bag, cameras: dict[str, CameraTopics], during: range, take: Take
    ) -> None:
        self._bag, self._cameras, self._during = bag, cameras, during
        self._start_ns = round(take.meta.started_at.timestamp() * NS)
        self._end_ns = self._start_ns + round(take.meta.duration_s * NS)
        self._colour = {n: self._scan(c.image, COMPRESSED, image_size) for n, c in cameras.items()}
        self._depth = {
            name: self._scan(camera.depth, COMPRESSED_DEPTH, _is_depth)
            for name, camera in cameras.items()
            if camera.depth
        }

    def topics(self) -> list[str]:
        return [each.topic for each in (*self._colour.values(), *self._depth.values())]

    def added_to(self, take: Take) -> Take:
        """Return the take with its cameras' streams, descriptions and problems."""
        streams = {n: p.stream(self._start_ns) for n, p in self._colour.items() if p.numbers}
        problems = list(take.meta.problems)
        for name, found in self._colour.items():
            problems += found.problems(name)
        for name, found in self._depth.items():
            problems += found.problems(f"the depth of {name}")
        for name, frames in streams.items():
            rate, claimed = float(frame_rate(frames)), self._cameras[name].fps
            if len(frames) >= MIN_SAMPLES_FOR_A_RATE and abs(rate / claimed - 1) > RATE_TOLERANCE:
                problems.append(
                    f"{name} delivered {rate:.1f} Hz, and is said to run at {claimed:g}"
                )
        stated = {
            "problems": tuple(problems),
            "cameras": {name: self._described(name) for name in streams},
            "record_depth": any(found.numbers for found in self._depth.values()),
        }
        return replace(take, meta=take.meta.model_copy(update=stated), cameras=streams)

    def frames(self, camera: str) -> Iterator[Image]:
        return map(to_rgb, self._messages(self._colour[camera]))

    def write_videos(self, take: Take, folder: Path) -> Take:
        """Write the videos and the depth into `folder`, and return the take with their rows."""
        for name, found in self._depth.items():
            if found.numbers:
                frames = found.stream(self._start_ns)
                pngs = map(depth_png, self._messages(found))
                info = self._info(self._cameras[name].depth_info)
                write_depth(
                    folder / DEPTH, name, frames, pngs, found.topic, info and _as_stored(info)
                )
        return encode_videos(take, self.frames, folder)

    def _scan(self, name: str, suffix: str, check: Callable[[Any], object]) -> _CameraFrames:
        """Find a topic's frames within the take.

        A frame for which `check` gives other than it does for the first is left out.
        """
        compressed = next(self._bag.records([name + suffix], self._during), None)
        found, usual = _CameraFrames(name + suffix if compressed else name), None
        for number, record in enumerate(self._bag.records([found.topic], self._during)):
            stamp_ns = raw_stamp_ns(plain_bytes(record))
            if not number:
                found.by_arrival = abs(stamp_ns - record.received_ns) > MAX_CLOCK_OFFSET_S * NS
            stamp_ns = record.received_ns if found.by_arrival else stamp_ns
            if not self._start_ns <= stamp_ns <= self._end_ns:
                continue
            try:
                if found.stamps_ns and stamp_ns <= found.stamps_ns[-1]:
                    raise DemoforgeError("its stamp is not after the last one's")
                kind = check(message := decode(record))
                if kind != (usual := usual or kind):
                    raise DemoforgeError("its size is not the first one's")
            except DemoforgeError as error:
                found.refused[str(error)] += 1
                continue
            found.first = found.first or message
            found.numbers.append(number)
            found.stamps_ns.append(stamp_ns)
        return found

    def _messages(self, found: _CameraFrames) -> Iterator[Any]:
        wanted, records = set(found.numbers), self._bag.records([found.topic], self._during)
        return (decode(record) for number, record in enumerate(records) if number in wanted)

    def _info(self, topic: str) -> Any:
        for record in self._bag.records([topic], self._during):
            with suppress(DemoforgeError):
                return decode(record)
        return None

    def _described(self, name: str) -> CameraMeta:
        camera, first = self._cameras[name], self._colour[name].first
        meta = describe_camera(first, self._info(camera.info), camera.fps)
        depth = self._depth.get(name)
        if not (depth and depth.numbers):
            return meta
        return meta.model_copy(update={"depth_registered": _is_registered(depth.first, first)})


def describe_camera(image: Any, info: Any, fps: float) -> CameraMeta:
    """Describe a camera from one of its images, and its CameraInfo or None."""
    width, height = image_size(image)
    encoding = image.encoding if hasattr(image, "encoding") else image.format
    meta = CameraMeta(width=width, height=height, fps=fps, format=encoding)
    # An uncalibrated camera publishes zeros.
    if info is None or not info.k[0] or not np.isfinite([*info.k, *info.d]).all():
        return meta
    fx, _, cx, _, fy, cy, *_ = map(float, info.k)
    lens = {"distortion_model": info.distortion_model, "distortion": tuple(map(float, info.d))}
    return meta.model_copy(update={"fx": fx, "fy": fy, "cx": cx, "cy": cy} | lens)


def _is_registered(depth: Any, colour: Any) -> bool | None:
    """Judge whether depth has the colour image's size and frame. None if a frame is unnamed."""
    if PIL.Image.open(BytesIO(depth_png(depth))).size != tuple(image_size(colour)):
        return False
    frames = depth.header.frame_id, colour.header.frame_id
    return frames[0] == frames[1] if all(frames) else None


def _is_depth(message: Any) -> bool:
    return bool(depth_png(message))


def _as_stored(info: Any) -> dict[str, object]:
    matrices = {key.upper(): np.array(getattr(info, key), float) for key in "dkrp"}
    texts = {"distortion_model": info.distortion_model, "frame_id": info.header.frame_id}
    return {"width": info.width, "height": info.height} | texts | matrices
