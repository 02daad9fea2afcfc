"""What the writers of LeRobot's versions share: each episode's columns, videos and statistics."""

import json
import tempfile
from abc import abstractmethod
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features import keys
from demoforge_data.features.episode import Episode
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import Provenance
from demoforge_formats.exports.base import Exporter
from demoforge_formats.exports.planning import unshared_note
from demoforge_formats.lerobot import language, statistics
from demoforge_formats.lerobot.columns import NumericColumn, label_columns, recorded_columns
from demoforge_formats.lerobot.info import INFO, PROVENANCE
from demoforge_formats.lerobot.numbered_files import FileLayout, ParquetFiles
from demoforge_formats.lerobot.so_arm import ROBOT_TYPES
from demoforge_formats.lerobot.source_features import SourceFeatures
from demoforge_formats.lerobot.subtasks import subtask_texts
from demoforge_formats.lerobot.video_writer import CameraVideos

FeatureStatistics = dict[str, dict[str, Any]]
"""By feature, then by statistic."""


@dataclass(frozen=True)
class WrittenEpisode:
    """What the list of episodes may say of one."""

    number: int
    tasks: list[str]
    rows: range
    """Among all of the export's."""
    subtasks: list[str]
    """Of each row."""
    places: dict[str, float]
    """Its files, and its times in them."""
    statistics: FeatureStatistics
    origin: dict[str, str | bool]
    """Its dataset and whether it is simulated, if the export has several datasets."""


class LeRobotWriter(Exporter):
    """Writes the tables and the videos. A subclass writes the lists of episodes and tasks."""

    lean = True
    version: ClassVar[str]
    # Of every version, so that --force can replace an export of one with another.
    files = (
        r"meta/(info|stats|demoforge)\.json|meta/tasks\.parquet"
        r"|meta/(episodes|episodes_stats|tasks)\.jsonl"
        r"|(meta/episodes|data)/chunk-\d+/(file-|episode_)\d+\.parquet"
        r"|videos/([^/]+/chunk-\d+/file-|chunk-\d+/[^/]+/episode_)\d+\.mp4"
    )
    has_language: ClassVar[bool] = False

    def __init__(self, path: Path, plan: ExportPlan, stack: ExitStack, layout: FileLayout) -> None:
        super().__init__(path, plan, stack)
        (path / "meta").mkdir(parents=True)
        self._layout, self._open = layout, stack.enter_context(ExitStack())
        self._data = ParquetFiles(path, layout.data, layout.data_mb)
        self._open.callback(self._data.close)
        self._threads = stack.enter_context(ThreadPoolExecutor())
        self._pool = statistics.RowPool(stack.enter_context(tempfile.TemporaryFile(dir=path)))  # noqa: SIM115
        self._cameras: dict[str, CameraVideos] = {}
        self._pixels: dict[str, statistics.Histogram] = {}
        self._features: dict[str, dict[str, Any]] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        """Of the numeric features."""
        self._tasks: dict[str, int] = {}
        self._count = self._frames = 0
        self._left_out: set[str] = set()
        self._robot_types: set[str] = set()
        """As the takes' sources had them."""

    @staticmethod
    def wrote(path: Path) -> bool:
        return (path / PROVENANCE).is_file()

    def add(self, episode: Episode) -> None:
        source, length = SourceFeatures.exported(episode.take, self.plan.recorded), len(episode)
        if not self._count:
            self._add_cameras(source)
        self._robot_types.add(source.robot_type)
        filming = {}
        for (key, videos), clip in zip(self._cameras.items(), episode.clips.values(), strict=True):
            if episode.repeat:
                filming[key] = self._threads.submit(videos.add_last)
            else:
                earliest = int(episode.take.cameras[clip.view.camera].index[0])
                filming[key] = self._threads.submit(videos.add, clip, earliest)
        try:
            tasks, subtasks, rows = self._add_rows(episode, source)
        finally:
            # A video's file must not be closed under its thread.
            placed = {key: future.result() for key, future in filming.items()}
        places: dict[str, float] = {**self._data.place("data/")}
        for key, video in placed.items():
            places |= video.columns
            self._pixels[key] += video.pixels
        pixels = {key: video.pixels for key, video in placed.items()}
        stats = self._statistics(statistics.summarize(rows), pixels, length)
        span = range(self._frames, self._frames + length)
        origin = episode.origin() if self.plan.is_mix else {}
        self._list(WrittenEpisode(self._count, tasks, span, subtasks, places, stats, origin))
        self._count, self._frames = self._count + 1, span.stop

    def finish(self, provenance: Provenance) -> None:
        if self._left_out:
            provenance.notes.append(unshared_note(self._left_out))
        own_keys = self._write_meta(provenance)
        self._open.close()
        (self.path / PROVENANCE).write_bytes(provenance.model_dump_json(indent=4).encode())
        cameras = {key: videos.feature() for key, videos in self._cameras.items()}
        info = {
            "codebase_version": self.version,
            "robot_type": self._robot_type(provenance),
            "fps": self.plan.definition.rate_hz,
            "total_episodes": self._count,
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            **own_keys,
            "splits": {"train": f"0:{self._count}"},
            "data_path": self._layout.data,
            "video_path": self._layout.videos if cameras else None,
            "features": self._features | cameras,
        }
        self._write_json(INFO, info)

    @abstractmethod
    def _list(self, episode: WrittenEpisode) -> None:
        """Add an episode to the list of them."""

    @abstractmethod
    def _write_meta(self, provenance: Provenance) -> dict[str, int]:
        """Write this version's own files, and return its own keys of `info.json`."""

    @staticmethod
    def _as_float32(timestamps: Array) -> Array:
        return timestamps.astype(np.float32)

    def _robot_type(self, provenance: Provenance) -> str | None:
        """Name the robot. In its own units it has LeRobot's name, which LeRobot's tools check."""
        definition = self.plan.definition
        if not definition.has_own_units():
            return provenance.robot or None
        stated = [each for each in self._robot_types if each.endswith("_follower")]
        one_arm, two_arms = ROBOT_TYPES[self.version]
        if len(stated) == 1:
            return stated[0]
        return one_arm if len(definition.arms) == 1 else two_arms

    def _write_json(self, name: str, content: object) -> None:
        (self.path / name).write_text(json.dumps(content, indent=4))

    def _overall_statistics(self) -> FeatureStatistics:
        return self._statistics(self._pool.summarize(), self._pixels, self._frames)

    def _add_cameras(self, source: SourceFeatures) -> None:
        for name, view in self.plan.views.items():
            as_imported = name == view.camera and source.cameras.get(name)
            key = as_imported if as_imported and "/" not in as_imported else keys.image_key(name)
            rate_hz = self.plan.definition.rate_hz
            self._cameras[key] = CameraVideos(self.path, key, view, rate_hz, self._layout)
            self._open.callback(self._cameras[key].close)
            self._pixels[key] = np.zeros((3, 256), np.int64)

    def _add_rows(
        self, episode: Episode, source: SourceFeatures
    ) -> tuple[list[str], list[str], Array]:
        """Write an episode's table. Return its tasks, each row's subtask, and its numbers."""
        plan, labels, frame = self.plan, episode.labels(), np.arange(len(episode))
        timestamps = self._as_float32(frame / plan.definition.rate_hz)
        tasks = source.row_tasks(episode.t, episode.instruction)
        subtasks = subtask_texts(labels.subtask, len(plan.definition.arms), len(episode))
        numeric = recorded_columns(episode, plan, source)
        self._left_out |= episode.kept.keys() - plan.kept.keys() - numeric.keys()
        if plan.settings.labels:
            numeric |= {
                key: column
                for key, column in label_columns(episode, labels, plan).items()
                if key not in numeric
            }
        numeric |= {
            "timestamp": NumericColumn(timestamps),
            "frame_index": NumericColumn(frame),
            "episode_index": NumericColumn(np.full(len(frame), self._count)),
            "index": NumericColumn(frame + self._frames),
            "task_index": self._task_numbers(tasks),
        }
        texts: dict[str, pa.Array] = {}
        for key, column in source.texts.items():
            if source.dtypes.get(key) == "string":
                texts[key] = pa.array(column.at(episode.t), pa.string())
            elif key not in (*numeric, language.PERSISTENT, language.EVENTS):
                numeric[key] = self._task_numbers(column.at(episode.t))
        dtypes = dict.fromkeys(texts, "string")
        has_words = plan.has_subtasks or language.LANGUAGE in source.dtypes.values()
        if self.has_language and plan.settings.labels and has_words:
            texts |= language.language_columns(episode.t, timestamps, subtasks, source.texts)
        features = {key: column.feature() for key, column in numeric.items()}
        for key in texts:
            dtype = dtypes.get(key, language.LANGUAGE)
            features[key] = {"dtype": dtype, "shape": [1], "names": None}
        self._agree_on(features, numeric)
        arrays = {key: column.arrow() for key, column in numeric.items()} | texts
        self._data.append(pa.table({key: arrays[key] for key in self._features}))
        rows = np.hstack(
            [numeric[key].values.reshape(len(frame), -1) for key in self._shapes], dtype=float
        )
        self._pool.add(rows)
        return list(dict.fromkeys(tasks)), subtasks, rows

    def _agree_on(
        self, features: dict[str, dict[str, Any]], numeric: dict[str, NumericColumn]
    ) -> None:
        """Take the first episode's features as the export's, and refuse any others."""
        if not self._count:
            self._features = features
            self._shapes = {key: tuple(features[key]["shape"]) for key in numeric}
        for key in features | self._features:
            if features.get(key) != self._features.get(key):
                raise DemoforgeError(
                    f"it differs from the first take in its source's {key}. Choose takes that are "
                    "alike with --take, or export only what they share with --action."
                )

    def _task_numbers(self, tasks: list[str]) -> NumericColumn:
        numbers = [self._tasks.setdefault(task, len(self._tasks)) for task in tasks]
        return NumericColumn(np.array(numbers, np.int64))

    def _statistics(
        self, summary: Array, pixels: dict[str, statistics.Histogram], count: int
    ) -> FeatureStatistics:
        ends = np.cumsum([np.prod(shape) for shape in self._shapes.values()])
        parts = {
            key: part.reshape(-1, *shape)
            for (key, shape), part in zip(
                self._shapes.items(), np.split(summary, ends[:-1], axis=1), strict=True
            )
        }
        for key, counts in pixels.items():
            parts[key] = statistics.summarize_pixels(counts)[:, :, None, None]
        return {
            key: dict(zip(statistics.NAMES, part.tolist(), strict=True)) | {"count": [count]}
            for key, part in parts.items()
        }
