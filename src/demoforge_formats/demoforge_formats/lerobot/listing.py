"""A dataset's episodes and tasks, and where each episode's files are, in version 2 or 3."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.files.confinement import confined
from demoforge_data.files.litter import is_litter
from demoforge_data.take.meta import Record
from demoforge_formats.lerobot.info import LeRobotInfo, locate, open_parquet, read_small

EPISODE = "episode_"
V2_EPISODES, V2_TASKS, V3_TASKS = "meta/episodes.jsonl", "meta/tasks.jsonl", "meta/tasks.parquet"

Entry = dict[str, Any]
"""What the list of episodes says of one."""


class EpisodeListing(ABC):
    tasks_file: str
    shares_files: bool
    """Whether a file holds many episodes."""

    def __init__(self, root: Path, info: LeRobotInfo) -> None:
        self._root, self._info = root, info
        self.faults: list[str] = []
        """Of entries that cannot be read, which do not hide the others."""
        found: dict[int, Entry] = {}
        for entry in self._entries():
            if found.setdefault(number := entry["episode_index"], entry) is not entry:
                self.faults.append(f"{EPISODE}{number} is listed twice.")
        self.episodes = {f"{EPISODE}{number}": found[number] for number in sorted(found)}

    @cached_property
    def tasks(self) -> dict[float, str]:
        """Each task's text, by its index."""
        return self._read_tasks(confined(self._root, self.tasks_file))

    def number_in_file(self, name: str) -> int | None:
        """Give what picks an episode's rows. A file of its own may have an older number in it."""
        return self.episodes[name]["episode_index"] if self.shares_files else None

    @abstractmethod
    def data_file(self, name: str) -> Path: ...

    @abstractmethod
    def video(self, name: str, key: str) -> tuple[Path, float]:
        """Find an episode's video, and the time in it at which the episode starts."""

    @abstractmethod
    def _entries(self) -> Iterator[Entry]: ...

    @abstractmethod
    def _read_tasks(self, path: Path) -> dict[float, str]: ...


class _V2Subtask(Record):
    start: int
    end: int
    text: str


class _V2Episode(Record):
    episode_index: int
    length: int
    sub_tasks: list[_V2Subtask] = []
    """GR00T's addition. Each is a range of rows."""


class _V2Task(Record):
    task_index: int
    task: str | None


class V2Listing(EpisodeListing):
    tasks_file, shares_files = V2_TASKS, False

    def data_file(self, name: str) -> Path:
        return self._file(self._info.data_path, name)

    def video(self, name: str, key: str) -> tuple[Path, float]:
        return self._file(self._info.video_path or "", name, video_key=key), 0.0

    def _file(self, template: str, name: str, **fields: str) -> Path:
        number = self.episodes[name]["episode_index"]
        chunk = number // self._info.chunks_size
        return locate(self._root, template, episode_chunk=chunk, episode_index=number, **fields)

    def _entries(self) -> Iterator[Entry]:
        for line, source in _lines(confined(self._root, V2_EPISODES)):
            try:
                yield parse(_V2Episode, load_json(line, source), source).model_dump()
            except DemoforgeError as error:
                self.faults.append(str(error))

    def _read_tasks(self, path: Path) -> dict[float, str]:
        tasks = (parse(_V2Task, load_json(line, source), source) for line, source in _lines(path))
        return {task.task_index: task.task or "" for task in tasks}


class V3Listing(EpisodeListing):
    tasks_file, shares_files = V3_TASKS, True

    def data_file(self, name: str) -> Path:
        return self._file(self._info.data_path, name, "data")

    def video(self, name: str, key: str) -> tuple[Path, float]:
        start_s = self.episodes[name].get(f"videos/{key}/from_timestamp")
        if not isinstance(start_s, int | float):
            raise DemoforgeError(f"{self._root}: meta/episodes does not place {name} in {key}.")
        template = self._info.video_path or ""
        return self._file(template, name, f"videos/{key}", video_key=key), start_s

    def _file(self, template: str, name: str, folder: str, **fields: str) -> Path:
        episode = self.episodes[name]
        indices = {key: episode.get(f"{folder}/{key}") for key in ("chunk_index", "file_index")}
        return locate(self._root, template, **indices, **fields)

    def _entries(self) -> Iterator[Entry]:
        tables = confined(self._root, "meta/episodes").glob("*/*.parquet")
        for table in sorted(path.relative_to(self._root) for path in tables):
            if is_litter(table):
                continue
            try:
                with open_parquet(confined(self._root, table)) as file:
                    wanted = [n for n in file.schema_arrow.names if not n.startswith("stats/")]
                    for row in file.read(wanted).to_pylist():
                        yield row | {key: int(row[key]) for key in ("episode_index", "length")}
            except DemoforgeError as error:
                self.faults.append(str(error))

    def _read_tasks(self, path: Path) -> dict[float, str]:
        # The text is the pandas index, whose column has had two names.
        with open_parquet(path) as file:
            table = file.read().to_pydict()
            texts = table["task" if "task" in table else "__index_level_0__"]
            return dict(zip(map(float, table["task_index"]), map(str, texts), strict=True))


def list_episodes(root: Path, info: LeRobotInfo) -> EpisodeListing:
    return (V2Listing if info.codebase_version.startswith("v2.") else V3Listing)(root, info)


def _lines(path: Path) -> Iterator[tuple[bytes, str]]:
    """Yield each line that is not blank, with its place for messages."""
    for number, line in enumerate(read_small(path).splitlines(), 1):
        if line.strip():
            yield line, f"{path}, line {number}"
