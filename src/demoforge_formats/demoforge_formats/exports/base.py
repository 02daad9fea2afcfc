"""What `convert` needs from a format."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from demoforge_core.streams.action import ActionSpace
from demoforge_data.features.episode import Episode
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import Provenance
from demoforge_data.take.units.stated import GripperEnds


class Exporter(ABC):
    """Writes episodes of observations and actions, one at a time, in a trainer's format."""

    suffix: ClassVar[str] = ""
    """Of its file. A folder has none."""
    files: ClassVar[str] = ""
    """For a folder, a regular expression for the relative paths that --force may remove."""
    usual_action: ClassVar[ActionSpace] = "joints"
    native: ClassVar[str] = ""
    """The format whose recorded actions it gets exactly as they were imported."""
    gripper_ends: ClassVar[GripperEnds | None] = None
    """What opens and closes a gripper in the format, if it has a rule. Unknown ones are refused."""
    lean: ClassVar[bool] = False
    """Whether it can do with takes that are read lean."""

    def __init__(self, path: Path, plan: ExportPlan, stack: ExitStack) -> None:
        """Start an export at `path`, which does not exist yet. Put what stays open on `stack`."""
        self.path, self.plan = path, plan

    @staticmethod
    def wrote(path: Path) -> bool:
        """Tell whether this is such an export, which --force may replace."""
        return False

    @abstractmethod
    def add(self, episode: Episode) -> None:
        """Write the next episode."""

    @abstractmethod
    def finish(self, provenance: Provenance) -> None:
        """Complete the export. Until then, no trainer must be able to open it."""
