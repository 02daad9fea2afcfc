"""Writes LeRobot's version 2.1, in which each episode has files of its own."""

import json
import math
from contextlib import ExitStack
from pathlib import Path

from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import Provenance
from demoforge_formats.lerobot.info import STATISTICS
from demoforge_formats.lerobot.listing import V2_EPISODES, V2_TASKS
from demoforge_formats.lerobot.numbered_files import CHUNK_FILES, FileLayout
from demoforge_formats.lerobot.source_features import runs
from demoforge_formats.lerobot.writer import FeatureStatistics, LeRobotWriter, WrittenEpisode

_LAYOUT = FileLayout(
    "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
    "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
)


class LeRobotV2Exporter(LeRobotWriter):
    version = "v2.1"

    def __init__(self, path: Path, plan: ExportPlan, stack: ExitStack) -> None:
        super().__init__(path, plan, stack, _LAYOUT)

    def _list(self, episode: WrittenEpisode) -> None:
        number = {"episode_index": episode.number}
        entry = number | {"tasks": episode.tasks, "length": len(episode.rows)} | episode.origin
        # This version cannot load the language columns, so subtasks go where GR00T looks for them.
        if self.plan.has_subtasks and self.plan.settings.labels:
            entry["sub_tasks"] = [
                {"start": rows.start, "end": rows.stop, "text": text}
                for rows, text in runs(episode.subtasks)
                if text
            ]
        self._append_line(V2_EPISODES, entry)
        self._append_line("meta/episodes_stats.jsonl", number | {"stats": episode.statistics})

    def _write_meta(self, provenance: Provenance) -> dict[str, int]:
        for task, number in self._tasks.items():
            self._append_line(V2_TASKS, {"task_index": number, "task": task})
        self._write_json(STATISTICS, _without_counts(self._overall_statistics()))
        return {
            "total_videos": self._count * len(self._cameras),
            "total_chunks": math.ceil(self._count / CHUNK_FILES),
            "chunks_size": CHUNK_FILES,
        }

    def _append_line(self, name: str, content: object) -> None:
        with (self.path / name).open("a") as file:
            file.write(json.dumps(content) + "\n")


def _without_counts(stats: FeatureStatistics) -> FeatureStatistics:
    """Leave out the counts: GR00T takes each statistic to have a value for each column."""
    return {
        key: {name: values for name, values in each.items() if name != "count"}
        for key, each in stats.items()
    }
