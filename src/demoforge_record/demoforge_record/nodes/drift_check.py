"""Compares the live rig with that of a resumed dataset's first take, before anyone records."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any

from demoforge_core.config.real_cameras import COMPRESSED
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import CameraTopics, LeaderDocument, SetupDocument
from demoforge_data.dataset.camera_drift import OVERLAYS, FirstTake
from demoforge_record.bags.images import to_rgb
from demoforge_record.take_builder.cameras import describe_camera
from demoforge_ros import topics
from demoforge_ros.node.base import RigNode
from demoforge_ros.node.polled import Feed
from demoforge_ros.topics import Topic

_POLL_S = 0.25
# Time for the exposure to settle, and for a compressed topic and CameraInfo to be discovered.
_SETTLING_POLLS = 8


class _Camera:
    """Keeps one camera's latest image and CameraInfo."""

    def __init__(self, node: RigNode, named: CameraTopics) -> None:
        self.fps, self.polls = named.fps, 0
        self.latest: list[Any] = [None, None]
        """The image and the CameraInfo."""
        choices = (
            topics.image_choices(named.image, COMPRESSED),
            [Topic(named.info, topics.CAMERA_INFO)],
        )
        self._feeds = [Feed(node, each, depth=1) for each in choices]

    def poll(self) -> None:
        for place, feed in enumerate(self._feeds):
            feed.look()
            if feed.polled and (taken := feed.polled.take()):
                self.latest[place] = feed.polled.parse(taken[-1][1])
                if place == 0:
                    self.polls += 1

    def close(self) -> None:
        for feed in self._feeds:
            feed.close()


class DriftCheck:
    """Collects in `changes` how the cameras and the leaders differ from the first take's."""

    def __init__(self, node: RigNode, first_take: FirstTake, arms: Iterable[str]) -> None:
        self.changes: list[str] = []
        self._node, self._first_take = node, first_take
        self._cameras: dict[str, _Camera] = {}
        self._today = f"{datetime.now():%Y%m%d-%H%M%S}"
        for arm in arms:
            info = topics.LEADER_INFO.of(arm)
            node.subscribe_document(info, LeaderDocument, partial(self._on_leader, arm))
        if not first_take.meta.simulated:
            node.subscribe_document(topics.SETUP, SetupDocument, self._on_setup)
            node.every(_POLL_S, self._poll)

    def close(self) -> None:
        while self._cameras:
            self._cameras.popitem()[1].close()

    def _on_leader(self, arm: str, leader: LeaderDocument) -> None:
        self._note(self._first_take.calibration_changes(arm, leader.calibration_sha256))

    def _on_setup(self, setup: SetupDocument) -> None:
        self.close()
        gone = (name for name in self._first_take.meta.cameras if name not in setup.cameras)
        self._note(f"{name} is not being recorded" for name in gone)
        self._cameras = {name: _Camera(self._node, named) for name, named in setup.cameras.items()}

    def _poll(self) -> None:
        for name, camera in list(self._cameras.items()):
            camera.poll()
            if camera.polls >= _SETTLING_POLLS:
                self._cameras.pop(name).close()
                try:
                    self._compare(name, camera.fps, *camera.latest)
                except DemoforgeError as error:
                    self._note([f"{name} could not be compared: {error}"])

    def _compare(self, name: str, fps: float, image: Any, info: Any) -> None:
        first = self._first_take
        self._note(first.camera_changes(name, describe_camera(image, info, fps)))
        if name in first.meta.cameras:
            path = first.dataset.path / OVERLAYS / f"{self._today}-{name}.png"
            self._note(first.overlay(name, to_rgb(image), path))
            self._node.get_logger().info(f"{name} today, over its first day: {path}")

    def _note(self, changes: Iterable[str]) -> None:
        self.changes += [change for change in changes if change not in self.changes]
