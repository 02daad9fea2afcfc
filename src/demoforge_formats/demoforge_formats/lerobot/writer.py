"""Writes a LeRobot dataset's tables and metadata."""

import json
import math
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features import keys
from demoforge_data.features.episode import Episode
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import Provenance
from demoforge_formats.exports.base import Exporter
from demoforge_formats.lerobot import numbered_files as files
from demoforge_formats.lerobot import statistics
from demoforge_formats.lerobot.video_writer import CameraVideos

PROVENANCE = "meta/demoforge.json"

_INDICES = ("frame_index", "episode_index", "index", "task_index")
_EPISODES_A_GROUP = 100
# LeRobot reads the tasks with pandas, and expects their text to be the index.
_TASKS_FOR_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": n, "field_name": n, "pandas_type": kind, "numpy_type": held, "metadata": None}
        for n, kind, held in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class LeRobotExporter(Exporter):
    lean = True
    files = (
        r"meta/(info|stats|demoforge)\.json|meta/tasks\.parquet"
        r"|(meta/episodes|data)/chunk-\d+/file-\d+\.parquet"
        r"|videos/[^/]+/chunk-\d+/file-\d+\.mp4"
    )

    def __init__(self, path: Path, plan: ExportPlan, stack: ExitStack) -> None:
        super().__init__(path, plan, stack)
        path.mkdir()
        definition, settings = plan.definition, plan.settings
        self._names = _column_names(plan)
        self._data = files.ParquetFiles(path, files.DATA, settings.data_file_mb)
        self._episodes = files.ParquetFiles(path, files.EPISODES, math.inf)
        self._cameras = {
            key: CameraVideos(path, key, view, definition.rate_hz, settings.video_file_mb)
            for name, view in plan.views.items()
            for key in [keys.image_key(name)]
        }
        self._open = stack.enter_context(ExitStack())
        self._open.callback(self._data.close)
        self._open.callback(self._episodes.close)
        for videos in self._cameras.values():
            self._open.callback(videos.close)
        self._threads = self._open.enter_context(ThreadPoolExecutor())
        spill = stack.enter_context(tempfile.TemporaryFile(dir=path))  # noqa: SIM115
        self._pool = statistics.RowPool(spill, sum(len(n) or 1 for n in self._names.values()))
        self._pixels = {key: np.zeros((3, 256), np.int64) for key in self._cameras}
        self._tasks: dict[str, int] = {}
        self._pending: list[dict[str, Any]] = []
        self._count = self._frames = 0

    @staticmethod
    def wrote(path: Path) -> bool:
        return (path / PROVENANCE).is_file()

    def add(self, episode: Episode) -> None:
        filming = {
            key: self._threads.submit(videos.add, clip)
            for (key, videos), clip in zip(
                self._cameras.items(), episode.clips.values(), strict=True
            )
        }
        columns = self._columns(episode)
        self._data.append(pa.table({key: _arrow(values) for key, values in columns.items()}))
        rows = np.column_stack(list(columns.values())).astype(float)
        self._pool.add(rows)
        record: dict[str, Any] = {
            "episode_index": self._count,
            "tasks": [episode.instruction],
            "length": len(episode),
            **self._data.place("data/"),
            "dataset_from_index": self._frames,
            "dataset_to_index": self._frames + len(episode),
        }
        pixels = {}
        for key, future in filming.items():
            placed = future.result()
            record |= placed.columns
            pixels[key] = placed.pixels
            self._pixels[key] += placed.pixels
        for key, stats in self._stats(statistics.summarize(rows), pixels, len(episode)).items():
            record |= {f"stats/{key}/{name}": value for name, value in stats.items()}
        if len(self._pending) == _EPISODES_A_GROUP:
            self._flush_episodes()
        self._pending.append(
            record | {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
        )
        self._count += 1
        self._frames += len(episode)

    def finish(self, provenance: Provenance) -> None:
        self._flush_episodes()
        self._open.close()
        meta, settings = self.path / "meta", self.plan.settings
        tasks = pa.table({"task_index": list(self._tasks.values()), "task": list(self._tasks)})
        metadata = {"pandas": json.dumps(_TASKS_FOR_PANDAS)}
        pq.write_table(tasks.replace_schema_metadata(metadata), meta / "tasks.parquet")
        stats = self._stats(self._pool.summarize(), self._pixels, self._frames)
        (meta / "stats.json").write_text(json.dumps(stats, indent=4))
        (self.path / PROVENANCE).write_bytes(provenance.model_dump_json(indent=4).encode())
        columns = {
            key: {
                "dtype": "int64" if key in _INDICES else "float32",
                "shape": [len(names) or 1],
                "names": names or None,
            }
            for key, names in self._names.items()
        }
        info = {
            "codebase_version": "v3.0",
            "robot_type": provenance.robot or None,
            "fps": self.plan.definition.rate_hz,
            "total_episodes": self._count,
            "total_frames": self._frames,
            "total_tasks": len(self._tasks),
            "chunks_size": files.CHUNK_FILES,
            "data_files_size_in_mb": math.ceil(settings.data_file_mb),
            "video_files_size_in_mb": math.ceil(settings.video_file_mb),
            "splits": {"train": f"0:{self._count}"},
            "data_path": files.DATA,
            "video_path": files.VIDEOS if self._cameras else None,
            "features": columns | {key: videos.feature() for key, videos in self._cameras.items()},
        }
        (meta / "info.json").write_text(json.dumps(info, indent=4))

    def _columns(self, episode: Episode) -> dict[str, Any]:
        frame = np.arange(len(episode))
        task = self._tasks.setdefault(episode.instruction, len(self._tasks))
        timestamp = frame / self.plan.definition.rate_hz
        floats = (episode.action, episode.state, *episode.extra.values(), timestamp)
        indices = (frame, frame * 0 + self._count, frame + self._frames, frame * 0 + task)
        arrays = (*(values.astype(np.float32) for values in floats), *indices)
        return dict(zip(self._names, arrays, strict=True))

    def _stats(
        self, summary: Array, pixels: dict[str, statistics.Histogram], count: int
    ) -> dict[str, dict[str, Any]]:
        ends = np.cumsum([len(names) or 1 for names in self._names.values()])
        parts = dict(zip(self._names, np.split(summary, ends[:-1], axis=1), strict=True))
        for key, counts in pixels.items():
            parts[key] = statistics.summarize_pixels(counts)[:, :, None, None]
        return {
            key: dict(zip(statistics.NAMES, part.tolist(), strict=True)) | {"count": [count]}
            for key, part in parts.items()
        }

    def _flush_episodes(self) -> None:
        self._episodes.append(pa.Table.from_pylist(self._pending))
        self._pending = []


def _column_names(plan: ExportPlan) -> dict[str, list[str]]:
    """Name the columns of each feature. LeRobot's own features have no names."""
    names = {
        keys.ACTION: plan.definition.action_names(),
        keys.STATE: plan.definition.state_names(),
    }
    for name, columns in plan.extra.items():
        key = keys.extra_key(name)
        if key in names:
            raise DemoforgeError(f"{key} is taken. Take {name!r} out of `extra`.")
        names[key] = list(columns)
    return names | {key: [] for key in ("timestamp", *_INDICES)}


def _arrow(values: Any) -> pa.Array:
    """Make an Arrow column. LeRobot stores a feature of one value as a scalar."""
    flat = pa.array(values.ravel())
    return (
        flat
        if len(flat) == len(values)
        else pa.FixedSizeListArray.from_arrays(flat, values.shape[1])
    )
