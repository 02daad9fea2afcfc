"""A LeRobot dataset's episodes, as takes."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import FrameStream
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.files.confinement import UnreadableError, confined
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import parse_versioned
from demoforge_data.video.h264 import Image
from demoforge_formats.imports.own_export import ExportProvenance
from demoforge_formats.imports.steps import MAX_STEPS, Steps, numbering_gaps
from demoforge_formats.lerobot import image_reader as images
from demoforge_formats.lerobot.info import INFO, locate, open_parquet, read_info, read_small
from demoforge_formats.lerobot.streams import INDICES, doubts, read_steps
from demoforge_formats.lerobot.writer import PROVENANCE

_EPISODE = "episode_"


class LeRobotFolder(TakeSource):
    format = "lerobot"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._info = read_info(path)
        self._ours = None
        if (file := confined(path, PROVENANCE)).exists():
            self._ours = parse_versioned(ExportProvenance, read_small(file), str(file))
        self._cameras: dict[str, str] = {}
        for key, feature in self._info.features.items():
            if feature.is_camera():
                name = key.removeprefix("observation.").removeprefix("images.")
                self._cameras[unused_name(name, self._cameras)] = key
        self._faults: list[str] = []
        self._episodes = self._list_episodes()
        self._loaded: tuple[Path, dict[str, Array]] | None = None
        self._counted: dict[str, int] = {}
        self._video_ends_s: dict[Path, float] = {}

    def take_names(self) -> list[str]:
        return list(self._episodes)

    def read(self, name: str) -> Take:
        rows, steps = self._steps(name)
        number, length = self._episodes[name]["episode_index"], len(steps.t)
        frames = FrameStream(steps.t, np.arange(length, dtype=float))
        steps.cameras = dict.fromkeys(self._cameras, frames)
        said: dict[str, Any] = {"robot": self._info.robot_type or ""}
        if "next.success" in rows:
            said["task_success_at_stop"] = bool(rows["next.success"][-1, 0])
        said |= self._ours.said(number, length) if self._ours else {}
        tasks = [self._tasks.get(index) for index in dict.fromkeys(rows["task_index"][:, 0])]
        if None in tasks:
            raise UnreadableError(self.path / "meta/tasks.parquet", f"it lacks the task of {name}.")
        return steps.take(name, self.path / INFO, instruction="; ".join(map(str, tasks)), **said)

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        key, episode = self._cameras[camera], self._episodes[name]
        if self._info.features[key].dtype == "image":
            return images.from_table(self._data_file(name), key, episode["episode_index"])
        return images.from_video(*self._in_video(name, key), self._info.fps)

    def check_video(self, name: str, camera: str) -> None:
        if self._info.features[key := self._cameras[camera]].dtype == "video":
            path, times = self._in_video(name, key)
            if path not in self._video_ends_s:
                self._video_ends_s[path] = images.last_frame_s(path)
            if len(lost := times[times > self._video_ends_s[path] + 0.5 / self._info.fps]):
                raise UnreadableError(path, f"it has no frame at {lost[0]:.3f} s.")

    def _in_video(self, name: str, key: str) -> tuple[Path, Array]:
        """Find the video file, and the times of the episode's frames in it."""
        start_s = self._episodes[name].get(f"videos/{key}/from_timestamp")
        if not isinstance(start_s, int | float):
            raise DemoforgeError(f"{self.path}: meta/episodes does not place {name} in {key}.")
        path = self._file(self._info.video_path or "", name, f"videos/{key}", video_key=key)
        return path, start_s + self._rows(name)["timestamp"][:, 0]

    def issues(self) -> list[str]:
        found, info, frames = list(self._faults), self._info, 0
        for name, episode in self._episodes.items():
            count = episode["length"]
            # `read` reports an episode that cannot be read.
            with suppress(DemoforgeError):
                count = self._counted.get(name) or len(self._rows(name)["timestamp"])
            if count != episode["length"]:
                found.append(f"{name} has {count} frames, but its length says {episode['length']}.")
            frames += count
        for key, declared, counted in (
            ("total_episodes", info.total_episodes, len(self._episodes)),
            ("total_frames", info.total_frames, frames),
        ):
            if declared not in (None, counted):
                found.append(f"{key} says {declared}, but there are {counted}.")
        return found if self._episodes else ["It has no episodes.", *found]

    def warnings(self) -> list[str]:
        found = numbering_gaps(_EPISODE, [e["episode_index"] for e in self._episodes.values()])
        features = self._info.features.items()
        if left_out := [key for key, f in features if not (f.is_numeric() or f.is_camera())]:
            found.append(f"A take has no place for: {', '.join(left_out)}.")
        for name in self._episodes:
            with suppress(DemoforgeError):
                return found + doubts(self._steps(name)[1])
        return found

    def details(self) -> dict[str, object]:
        info = self._info
        return {
            "codebase_version": info.codebase_version,
            "robot": info.robot_type or "",
            "rate_hz": info.fps,
            "features": [key for key in info.features if key not in INDICES],
        }

    def _list_episodes(self) -> dict[str, dict[str, Any]]:
        """List the episodes. One table that cannot be read does not hide the others'."""
        episodes: dict[int, dict[str, Any]] = {}
        for path in sorted(confined(self.path, "meta/episodes").glob("*/*.parquet")):
            try:
                with open_parquet(confined(self.path, path.relative_to(self.path))) as file:
                    wanted = [n for n in file.schema_arrow.names if not n.startswith("stats/")]
                    for row in file.read(wanted).to_pylist():
                        row |= {key: int(row[key]) for key in ("episode_index", "length")}
                        if episodes.setdefault(number := row["episode_index"], row) is not row:
                            self._faults.append(f"{_EPISODE}{number} is listed twice.")
            except DemoforgeError as error:
                self._faults.append(str(error))
        return {f"{_EPISODE}{number}": episodes[number] for number in sorted(episodes)}

    @cached_property
    def _tasks(self) -> dict[float, str]:
        """Read each task's text. It is the pandas index, whose column has had two names."""
        with open_parquet(confined(self.path, "meta/tasks.parquet")) as file:
            table = file.read().to_pydict()
            texts = table["task" if "task" in table else "__index_level_0__"]
            return dict(zip(map(float, table["task_index"]), map(str, texts), strict=True))

    def _steps(self, name: str) -> tuple[dict[str, Array], Steps]:
        rows = self._rows(name)
        return rows, read_steps(rows, self._info, self._ours.definition if self._ours else None)

    def _rows(self, name: str) -> dict[str, Array]:
        """Read an episode's rows by `episode_index`, since a gap makes the offsets stale."""
        path = self._data_file(name)
        if not self._loaded or self._loaded[0] != path:
            self._loaded = path, self._load(path)
        columns = self._loaded[1]
        rows = np.flatnonzero(columns["episode_index"] == self._episodes[name]["episode_index"])
        if not 0 < len(rows) <= MAX_STEPS:
            raise UnreadableError(path, f"it has {len(rows)} rows of {name}, not 1 to {MAX_STEPS}.")
        self._counted[name] = len(rows)
        return {key: values[rows].astype(float) for key, values in columns.items()}

    def _load(self, path: Path) -> dict[str, Array]:
        features, columns = self._info.features, {}
        widths = {key: math.prod(f.shape) for key, f in features.items() if f.is_numeric()}
        with open_parquet(path) as file:
            for key, width in (widths | dict.fromkeys(INDICES, 1)).items():
                if key not in file.schema_arrow.names:
                    raise UnreadableError(path, f"it has no column {key}.")
                array = file.read([key]).column(0).combine_chunks()
                array = getattr(array, "storage", array)
                while hasattr(array.type, "value_type"):
                    array = array.flatten()
                if len(array) != width * file.metadata.num_rows:
                    raise UnreadableError(path, f"{key} has not {width} values in every row.")
                values = array.to_numpy(zero_copy_only=False)
                values = values if values.dtype.kind in "biuf" else values.astype(float)
                columns[key] = values.reshape(-1, width)
        return columns

    def _data_file(self, name: str) -> Path:
        return self._file(self._info.data_path, name, "data")

    def _file(self, template: str, name: str, folder: str, **fields: str) -> Path:
        episode = self._episodes[name]
        indices = {key: episode.get(f"{folder}/{key}") for key in ("chunk_index", "file_index")}
        return locate(self.path, template, **indices, **fields)
