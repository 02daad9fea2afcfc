"""What `convert` needs from a format."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from demoforge_core.streams.action import ActionSpace
from demoforge_data.features.episode import Episode
from demoforge_data.features.plan import Plan
from demoforge_data.features.provenance import Provenance


class Exporter(ABC):
    suffix: ClassVar[str] = ""
    """Of its file. A folder has none."""
    usual_action: ClassVar[ActionSpace] = "joints"
    lean: ClassVar[bool] = False
    """Whether it can do with takes that are read lean."""

    def __init__(self, path: Path, plan: Plan, stack: ExitStack) -> None:
        """Whatever it keeps open goes on `stack`."""
        self._path, self._plan = path, plan

    @staticmethod
    @abstractmethod
    def wrote(path: Path) -> bool:
        """Whether this is such an export, which --force may replace."""

    @abstractmethod
    def add(self, episode: Episode) -> None: ...

    @abstractmethod
    def finish(self, provenance: Provenance) -> None:
        """Until then, no trainer must be able to open it."""
