"""Writes LeRobot's version 3.0, in which many episodes share each file."""

import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import Provenance
from demoforge_formats.lerobot.info import STATISTICS
from demoforge_formats.lerobot.listing import V3_TASKS
from demoforge_formats.lerobot.numbered_files import CHUNK_FILES, FileLayout, ParquetFiles
from demoforge_formats.lerobot.writer import LeRobotWriter, WrittenEpisode

_NUMBERED = "chunk-{chunk_index:03d}/file-{file_index:03d}"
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


class LeRobotV3Exporter(LeRobotWriter):
    version = "v3.0"
    has_language = True

    def __init__(self, path: Path, plan: ExportPlan, stack: ExitStack) -> None:
        layout = FileLayout(
            f"data/{_NUMBERED}.parquet",
            f"videos/{{video_key}}/{_NUMBERED}.mp4",
            plan.settings.data_file_mb,
            plan.settings.video_file_mb,
        )
        super().__init__(path, plan, stack, layout)
        self._episodes = ParquetFiles(path, f"meta/episodes/{_NUMBERED}.parquet", math.inf)
        self._open.callback(self._episodes.close)
        self._pending: list[dict[str, Any]] = []

    def _list(self, episode: WrittenEpisode) -> None:
        record = {
            "episode_index": episode.number,
            "tasks": episode.tasks,
            "length": len(episode.rows),
            "dataset_from_index": episode.rows.start,
            "dataset_to_index": episode.rows.stop,
            **episode.places,
            **episode.origin,
        }
        for key, stats in episode.statistics.items():
            record |= {f"stats/{key}/{name}": value for name, value in stats.items()}
        if len(self._pending) == _EPISODES_A_GROUP:
            self._flush_episodes()
        self._pending.append(
            record | {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
        )

    def _write_meta(self, provenance: Provenance) -> dict[str, int]:
        self._flush_episodes()
        tasks = pa.table({"task_index": list(self._tasks.values()), "task": list(self._tasks)})
        metadata = {"pandas": json.dumps(_TASKS_FOR_PANDAS)}
        pq.write_table(tasks.replace_schema_metadata(metadata), self.path / V3_TASKS)
        self._write_json(STATISTICS, self._overall_statistics())
        return {
            "chunks_size": CHUNK_FILES,
            "data_files_size_in_mb": math.ceil(self._layout.data_mb),
            "video_files_size_in_mb": math.ceil(self._layout.video_mb),
        }

    def _flush_episodes(self) -> None:
        self._episodes.append(pa.Table.from_pylist(self._pending))
        self._pending = []
