"""A dataset's cameras, whose images are in videos or in its tables."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.files.confinement import UnreadableError
from demoforge_data.take.contents import VIDEO, Take
from demoforge_data.video.h264 import Image
from demoforge_data.video.remux import remux
from demoforge_data.video.variable_rate import encode_videos, frame_rate
from demoforge_formats.lerobot import image_reader as images
from demoforge_formats.lerobot.info import LeRobotInfo
from demoforge_formats.lerobot.listing import EpisodeListing

_REMEMBERED_VIDEOS = 16


class LeRobotCameras:
    """Each method takes an episode's name, and the `timestamps` of its rows."""

    def __init__(self, root: Path, info: LeRobotInfo, listing: EpisodeListing) -> None:
        self._root, self._info, self._listing = root, info, listing
        self._frame_times = lru_cache(_REMEMBERED_VIDEOS)(images.frame_times)
        filmed = [key for key in info.cameras() if info.features[key].dtype == "video"]
        absent = [key for key in filmed if not self._has_folder(key)]
        self.absent = absent if len(absent) < len(filmed) else []
        """The features that have no videos at all, while others have. They are left out."""
        self.features: dict[str, str] = {}
        """Each camera's feature."""
        for key in info.cameras():
            if key not in self.absent:
                name = key.removeprefix("observation.").removeprefix("images.")
                self.features[unused_name(name, self.features)] = key

    def frames(self, name: str, camera: str, timestamps: Array) -> Iterator[Image]:
        if not self._is_filmed(camera):
            table, number = self._listing.data_file(name), self._listing.number_in_file(name)
            return images.from_table(self._root, table, self.features[camera], number)
        return images.from_video(*self._in_video(name, camera, timestamps))

    def check(self, name: str, camera: str, timestamps: Array) -> None:
        """Raise if a video lacks one of the episode's frames."""
        if self._is_filmed(camera):
            self._in_video(name, camera, timestamps)

    def write_videos(self, name: str, timestamps: Array, take: Take, folder: Path) -> Take:
        """Copy each H.264 video that is exactly the episode's, and encode the others."""
        others = dict(take.cameras)
        for camera, stream in take.cameras.items():
            if self._is_filmed(camera) and not self._listing.shares_files:
                path, times = self._in_video(name, camera, timestamps)
                if np.array_equal(times, self._frame_times(path)) and images.can_be_copied(
                    path, len(times)
                ):
                    remux(path, folder / VIDEO.format(camera), frame_rate(stream), len(stream))
                    del others[camera]
        encode_videos(
            replace(take, cameras=others),
            lambda camera: self.frames(name, camera, timestamps),
            folder,
        )
        return take

    def _is_filmed(self, camera: str) -> bool:
        return self._info.features[self.features[camera]].dtype == "video"

    def _in_video(self, name: str, camera: str, timestamps: Array) -> tuple[Path, Array]:
        """Find the video file, and the times of the episode's frames in it."""
        path, start_s = self._listing.video(name, self.features[camera])
        shown, wanted = self._frame_times(path), start_s + timestamps
        # A video of the episode alone needs no timestamps, and GR00T's begin one frame late.
        if not self._listing.shares_files and len(shown) == len(wanted):
            return path, shown
        if not len(shown):
            raise UnreadableError(path, "it has no frames.")
        nearest = shown[np.searchsorted((shown[:-1] + shown[1:]) / 2, wanted)]
        if len(lost := wanted[~(abs(nearest - wanted) < 0.5 / self._info.fps)]):
            raise UnreadableError(path, f"it has no frame at {lost[0]:.3f} s.")
        return path, nearest

    def _has_folder(self, key: str) -> bool:
        with suppress(DemoforgeError):
            folders = (self._listing.video(name, key)[0].parent for name in self._listing.episodes)
            return any(map(os.path.isdir, folders))
        # Reading an episode reports what is wrong.
        return True
