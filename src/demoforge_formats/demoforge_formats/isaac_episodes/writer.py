"""Writes a file of episodes. Its manifest comes last, so no tool opens half of one."""

import json
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_formats.isaac_episodes.layout import TrackData, forms, pose_names
from demoforge_formats.isaac_episodes.manifest import (
    EPISODES,
    TIME,
    Manifest,
    Track,
    write_manifest,
)
from demoforge_formats.isaac_episodes.teleop import TELEOP, absent

_CLOCKS = Track(type=TIME, group="meta/time")


class EpisodeWriter:
    def __init__(self, file: Any) -> None:
        self._file, self._episodes = file, file.create_group(EPISODES)
        self._tracks: dict[str, Track] = {}

    def add(
        self,
        clocks: dict[str, Array],
        tracks: Sequence[TrackData],
        success: bool | None,
        metadata: Mapping[str, object],
    ) -> None:
        tracks = [TrackData(_CLOCKS, clocks), *tracks]
        if index := len(self._episodes):
            self._refuse_unlike([each.track for each in tracks])
        self._tracks |= {each.track.group: each.track for each in tracks}
        episode, wall_s = self._episodes.create_group(f"episode_{index:05d}"), clocks["wall_time"]
        episode.attrs.update(
            episode_index=index,
            started_at=datetime.fromtimestamp(wall_s[0], UTC).isoformat(),
            ended_at=datetime.fromtimestamp(wall_s[-1], UTC).isoformat(),
            num_frames=len(wall_s),
            user_metadata=json.dumps(metadata),
        )
        if success is not None:
            episode.attrs["success"] = success
        for each in tracks:
            _store(episode, each)

    def finish(self, session: dict[str, Any], decimation: int) -> list[str]:
        """Write the manifest, and return notes on what was filled in."""
        notes = []
        for track in self._tracks.values():
            if lacking := [each for each in self._episodes.values() if track.group not in each]:
                notes.append(f"{len(lacking)} take(s) have no {track.group}, so theirs is zero")
            for episode in lacking:
                _store(episode, absent(track, int(episode.attrs["num_frames"])))
        self._file.attrs.update(
            created_at=datetime.now(UTC).isoformat(),
            num_episodes=len(self._episodes),
            session_id=f"session_{uuid.uuid4().hex[:12]}",
            tool_version=f"demoforge {__version__}",
        )
        sampling = {"mode": "physics_post_step", "decimation": decimation}
        tracks = tuple(self._tracks.values())
        write_manifest(self._file, Manifest(tracks=tracks, session=session, sampling=sampling))
        return notes

    def _refuse_unlike(self, tracks: Sequence[Track]) -> None:
        """Refuse tracks that differ from the first episode's.

        One manifest describes every episode. Only a hand or the head may be absent from one.
        """
        differing = set(tracks) ^ set(self._tracks.values())
        if groups := sorted({track.group for track in differing if track.type not in TELEOP}):
            raise DemoforgeError(
                f"it differs from the first take in {', '.join(groups)}. Choose takes that are "
                "alike with --take, or say what to export in a --config file."
            )


def _store(episode: Any, data: TrackData) -> None:
    for key, form in forms(data.track).items():
        path, values = f"{data.track.group}/{key}", data.arrays[key]
        limit = np.finfo("f8" if form.dtype == "f8" else "f4").max
        if len(bad := np.argwhere(~(abs(values) <= limit))):
            raise DemoforgeError(f"its {path} is not finite in frame {bad[0, 0]}.")
        array = episode.create_dataset(path, data=values.astype(form.dtype))
        array.attrs.update(form.attributes)
        if data.space and key in pose_names(data.track):
            array.attrs["space"] = data.space
