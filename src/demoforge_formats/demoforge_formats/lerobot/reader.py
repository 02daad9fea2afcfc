"""A LeRobot dataset's episodes, as takes."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.files.confinement import UnreadableError, confined
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import parse_versioned
from demoforge_data.video.h264 import Image
from demoforge_formats.imports.own_export import ExportProvenance
from demoforge_formats.imports.steps import Steps, numbering_gaps
from demoforge_formats.lerobot import language
from demoforge_formats.lerobot.cameras import LeRobotCameras
from demoforge_formats.lerobot.data_table import INDICES, DataTable, EpisodeRows
from demoforge_formats.lerobot.info import INFO, PROVENANCE, read_info, read_modality, read_small
from demoforge_formats.lerobot.listing import EPISODE, list_episodes
from demoforge_formats.lerobot.source_features import DETAILS_KEY, SourceFeatures, TextColumn
from demoforge_formats.lerobot.streams import read_steps
from demoforge_formats.lerobot.subtasks import subtask_spans


class LeRobotFolder(TakeSource):
    format = "lerobot"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._info, self._modality = read_info(path), read_modality(path)
        self._ours = None
        if (file := confined(path, PROVENANCE)).exists():
            self._ours = parse_versioned(ExportProvenance, read_small(file), str(file))
        self._listing = list_episodes(path, self._info)
        self._episodes = self._listing.episodes
        self._table: DataTable | None = None
        self._counted: dict[str, int] = {}
        self._cameras = LeRobotCameras(path, self._info, self._listing)

    def take_names(self) -> list[str]:
        return list(self._episodes)

    def read(self, name: str) -> Take:
        rows, number = self._rows(name), self._episodes[name]["episode_index"]
        named = self._named_tasks(name, rows)
        numbers = {key: values for key, values in rows.numbers.items() if key not in named}
        steps = read_steps(numbers, self._info, self._ours, number)
        for camera in self._cameras.features:
            steps.add_camera(camera)
        said: dict[str, Any] = {"robot": self._info.robot_type or ""}
        if "next.success" in numbers:
            said["task_success_at_stop"] = bool(numbers["next.success"][-1, 0])
        said |= self._ours.said(number, len(steps.t)) if self._ours else {}
        said["instruction"] = "; ".join(dict.fromkeys(named["task_index"]))
        subtasks, texts = self._listed_subtasks(name, len(steps.t)), rows.texts | named
        if rows.lasting is not None:
            subtasks, others = language.read_persistent(rows.lasting, rows.timestamps)
            texts[language.PERSISTENT] = [others]
        said["subtasks"] = subtask_spans(steps.t, subtasks, list(steps.arms))
        self._keep_features(steps, texts)
        return steps.take(name, self.path / INFO, **said)

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        return self._cameras.frames(name, camera, self._rows(name).timestamps)

    def check_video(self, name: str, camera: str) -> None:
        self._cameras.check(name, camera, self._rows(name).timestamps)

    def write_videos(self, name: str, take: Take, folder: Path) -> Take:
        return self._cameras.write_videos(name, self._rows(name).timestamps, take, folder)

    def issues(self) -> list[str]:
        found, info, frames = list(self._listing.faults), self._info, 0
        found += [f"{key} has no videos, so it is left out." for key in self._cameras.absent]
        for name, episode in self._episodes.items():
            count = episode["length"]
            # `read` reports an episode that cannot be read.
            with suppress(DemoforgeError):
                count = self._counted.get(name) or len(self._rows(name).timestamps)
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
        found = numbering_gaps(EPISODE, [e["episode_index"] for e in self._episodes.values()])
        left_out = [
            key
            for key, feature in self._info.features.items()
            if not (feature.is_numeric() or feature.is_text() or key in self._info.cameras())
        ]
        if left_out:
            found.append(f"A take has no place for: {', '.join(left_out)}.")
        for name in self._episodes:
            with suppress(DemoforgeError):
                if not self.read(name).arms:
                    found.append("Its state names no joints or tool pose, so there is no arm.")
                break
        return found

    def details(self) -> dict[str, object]:
        info = self._info
        return {
            "codebase_version": info.codebase_version,
            "robot": info.robot_type or "",
            "rate_hz": info.fps,
            "features": [key for key in info.features if key not in INDICES],
        }

    def _named_tasks(self, name: str, rows: EpisodeRows) -> dict[str, list[str]]:
        """Read the text of each column of task numbers. GR00T's annotations are such columns."""
        tasks, named = self._listing.tasks, {}
        for key, values in rows.numbers.items():
            may_be = key == "task_index" or (key.startswith("annotation.") and values.shape[1] == 1)
            if may_be and tasks.keys() >= set(numbers := values[:, 0].tolist()):
                named[key] = [tasks[number] for number in numbers]
        if "task_index" not in named:
            file = self.path / self._listing.tasks_file
            raise UnreadableError(file, f"it lacks the task of {name}.")
        return named

    def _listed_subtasks(self, name: str, length: int) -> list[str]:
        texts = [""] * length
        for each in () if self._listing.shares_files else self._episodes[name]["sub_tasks"]:
            for row in range(max(each["start"], 0), min(each["end"], length)):
                texts[row] = each["text"]
        return texts

    def _keep_features(self, steps: Steps, texts: dict[str, list[str]]) -> None:
        features = SourceFeatures(
            dtypes={key: feature.dtype for key, feature in self._info.features.items()},
            cameras=self._cameras.features,
            texts={key: TextColumn.of(steps.t, each) for key, each in texts.items()},
            modality=self._modality,
            robot_type=self._info.robot_type or "",
        )
        steps.keep(details={DETAILS_KEY: features.model_dump(mode="json", exclude_defaults=True)})

    def _rows(self, name: str) -> EpisodeRows:
        path = self._listing.data_file(name)
        if not self._table or self._table.path != path:
            self._table = DataTable(path, self._info)
        rows = self._table.episode(name, self._listing.number_in_file(name))
        self._counted[name] = len(rows.timestamps)
        return rows
