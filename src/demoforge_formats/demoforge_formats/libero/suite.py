"""A folder of LIBERO's files, one for each task."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.files.confinement import confined
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image


class LiberoSuite(TakeSource):
    """Its takes are named FILE/DEMO. A file that cannot be read stands as one such take."""

    format = "libero"

    def __init__(
        self, path: Path, files: Sequence[Path], open_task: Callable[[Path], TakeSource | None]
    ) -> None:
        self.path = path
        self._tasks: dict[str, TakeSource] = {}
        self._unreadable: dict[str, str] = {}
        for file in files:
            try:
                if task := open_task(confined(path, file.name)):
                    self._tasks[file.name] = task
                else:
                    self._unreadable[file.name] = f"{file} is not one of LIBERO's files."
            except DemoforgeError as error:
                self._unreadable[file.name] = str(error)

    def take_names(self) -> list[str]:
        demos = [f"{file}/{n}" for file, task in self._tasks.items() for n in task.take_names()]
        return [*demos, *self._unreadable]

    def read(self, name: str) -> Take:
        if name in self._unreadable:
            raise DemoforgeError(self._unreadable[name])
        file, _, demo = name.partition("/")
        return self._tasks[file].read(demo)

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        file, _, demo = name.partition("/")
        return self._tasks[file].frames(demo, camera)

    def assets(self, take: Take) -> Iterable[bytes]:
        return (content for task in self._tasks.values() for content in task.assets(take))

    def issues(self) -> list[str]:
        return [f"{file}: {issue}" for file, task in self._tasks.items() for issue in task.issues()]

    def warnings(self) -> list[str]:
        return list(dict.fromkeys(w for task in self._tasks.values() for w in task.warnings()))

    def details(self) -> dict[str, object]:
        return {"tasks": {file: len(task.take_names()) for file, task in self._tasks.items()}}
