"""A bag with a mapping: one take."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from demoforge_core import __version__
from demoforge_core.errors import ConfigError, DemoforgeError, UnknownNameError
from demoforge_core.streams.documents import local_time
from demoforge_core.streams.series import Channel, FrameStream
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import ArmMeta, TakeMeta
from demoforge_data.video.h264 import Image
from demoforge_formats.rosbag2.base import BagSource
from demoforge_formats.rosbag2.mapped.arm import MappedArm
from demoforge_formats.rosbag2.mapped.channels import cut_channel, other_channels
from demoforge_formats.rosbag2.mapped.mapping import BagMapping
from demoforge_formats.rosbag2.mapped.sampling import sample_topics
from demoforge_formats.rosbag2.mapped.span import TakeInterval, common_span, whole_span
from demoforge_formats.rosbag2.mapped.tracks import TopicSamples, pick_channel, pick_frame
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import UndecodableError, decode
from demoforge_record.bags.images import IMAGE_TYPES, to_rgb


class MappedSource(BagSource):
    def __init__(self, bag: Bag, mapping: BagMapping, file: Path, with_video: bool) -> None:
        super().__init__(bag)
        self._mapping, self._file = mapping, file
        self._check_mapping()
        clock, self._remarks = mapping.time, list[str]()
        self._arms = {
            name: MappedArm(name, arm, clock, bag.types) for name, arm in mapping.arms.items()
        }
        self._cameras = {
            name: TopicSamples(f"cameras.{name}", feed, clock, pick_frame)
            for name, feed in mapping.cameras.items()
        }
        channels = mapping.channels
        if channels is None:
            channels = other_channels(sample_topics(bag), mapping, self._remarks)
        self._channels = {
            name: TopicSamples(f"channels.{name}", feed, clock, pick_channel(feed))
            for name, feed in channels.items()
        }
        self._with_video = with_video
        self._frame_numbers: dict[str, np.ndarray] = {}
        self._read_tracks()

    def take_names(self) -> list[str]:
        return [self.path.resolve().name]

    def read(self, name: str) -> Take:
        return self._take

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        wanted = iter(self._frame_numbers[camera] if camera in self._take.cameras else ())
        due = next(wanted, None)
        for number, record in enumerate(self.bag.records([self._cameras[camera].feed.topic])):
            if number == due:
                yield to_rgb(decode(record))
                due = next(wanted, None)

    def warnings(self) -> list[str]:
        return self._remarks

    def _check_mapping(self) -> None:
        bag = self.bag
        for key, feed in self._mapping.feeds():
            if feed.topic not in bag.types:
                raise self._error(key, UnknownNameError("topic", feed.topic, sorted(bag.types)))
            if key.startswith("cameras.") and (kind := bag.types[feed.topic]) not in IMAGE_TYPES:
                raise self._error(key, f"{feed.topic} is {kind}, not Image or CompressedImage.")
        for name, arm in self._mapping.arms.items():
            for stream, feed in arm.feeds().items():
                names = getattr(feed, "joint_names", None) or arm.joint_names
                if len(names) != len(arm.joint_names):
                    problem = f"{len(names)} joint_names, and the arm has {len(arm.joint_names)}."
                    raise self._error(f"arms.{name}.{stream}", problem)

    def _tracks(self) -> list[TopicSamples]:
        of_arms = [track for arm in self._arms.values() for track in arm.tracks.values()]
        return [*of_arms, *self._cameras.values(), *self._channels.values()]

    def _read_tracks(self) -> None:
        """Read every mapped topic in one pass. One that stays empty is the mapping's fault."""
        by_topic, seen = defaultdict(list), Counter[str]()
        for track in self._tracks():
            by_topic[track.feed.topic].append(track)
        for record in self.bag.records(by_topic):
            topic = record.topic.name
            try:
                message = decode(record)
                for track in by_topic[topic]:
                    track.add(message, record.received_ns, seen[topic])
            except UndecodableError as error:
                for track in by_topic[topic]:
                    track.refuse(str(error))
            seen[topic] += 1
        if self._mapping.channels is None:
            for name in [name for name, track in self._channels.items() if not track]:
                self._remarks.append(f"left out: {self._channels.pop(name).why_empty()}")
        for track in self._tracks():
            if not track:
                raise self._error(track.key, track.why_empty())

    @cached_property
    def _take(self) -> Take:
        mapping, span = self._mapping, self._span()
        problems = [*self.bag.problems(), *span.problems]
        for track in self._tracks():
            problems += track.problems()
        arms = {name: arm.raw_streams(span, problems) for name, arm in self._arms.items()}
        cameras = {name: self._cut_camera(name, span, problems) for name in self._cameras}
        channels: dict[str, Channel] = {}
        for name, track in self._channels.items():
            if channel := cut_channel(track, span):
                channels[name] = channel
            else:
                problems.append(f"{track.feed.topic} has no numbers during the take")
        received = dict.fromkeys(t.feed.topic for t in self._tracks() if t.has_receive_times)
        joints = next((arm.joints for arm in arms.values()), None)
        meta = TakeMeta(
            demoforge_version=__version__,
            take_name="",
            started_at=local_time(span.start_ns),
            stopped_at=local_time(span.end_ns),
            duration_s=span.duration_s,
            source="imported",
            **mapping.model_dump(include={"task", "instruction", "robot", "operator"}),
            notes=f"Timed by arrival: {', '.join(received)}" if received else "",
            arms={name: ArmMeta(joint_names=arm.joint_names) for name, arm in self._arms.items()},
            sample_rate_hz=round((len(joints) - 1) / float(np.ptp(joints.t)), 3)
            if joints
            else None,
            message_counts={track.key: len(track) for track in self._tracks()},
        )
        filmed = {name: frames for name, frames in cameras.items() if frames and self._with_video}
        take = Take(meta, arms, cameras=filmed, channels=channels)
        for arm in self._arms.values():
            take = arm.converted(take, span, problems)
        found = {"problems": tuple(dict.fromkeys(problems))}
        return replace(take, meta=take.meta.model_copy(update=found))

    def _span(self) -> TakeInterval:
        steady = [track for arm in self._arms.values() for track in arm.steady_tracks()]
        steady += self._cameras.values()
        try:
            if steady:
                return common_span(steady, self._mapping.tolerance_s)
            return whole_span(self._tracks())
        except DemoforgeError as error:
            raise ConfigError(f"{self._file}: {error}") from None

    def _cut_camera(self, name: str, span: TakeInterval, problems: list[str]) -> FrameStream:
        """Cut a camera's frames to the take.

        A video is written in the bag's order, so a frame that came out of turn cannot be.
        """
        track = self._cameras[name]
        rows, numbers = span.around(track), track.arrays()[2]
        in_turn = numbers == np.minimum.accumulate(numbers[::-1])[::-1]
        inside = (rows.t >= 0) & (rows.t <= span.duration_s)
        if count := np.count_nonzero(inside & ~in_turn):
            problems.append(f"ignored {count} frame(s) on {track.feed.topic} that came out of turn")
        kept = rows.rows(inside & in_turn)
        self._frame_numbers[name] = numbers[inside & in_turn]
        return FrameStream(kept.t, np.arange(len(kept), dtype=float), kept.stamp)

    def _error(self, key: str, problem: object) -> ConfigError:
        return ConfigError(f"{self._file}, {key}: {problem}")
