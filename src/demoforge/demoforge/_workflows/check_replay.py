"""Replays a take in the scene that it stores, and compares the replay with the record."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from demoforge._workflows.arguments import PathLike, workflow
from demoforge._workflows.inputs import asset_folders
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.asset_search import AssetSearch
from demoforge_data.dataset.catalog import find_take
from demoforge_data.dataset.reader import TAKES, DatasetReader
from demoforge_data.files.confinement import confined
from demoforge_data.take.contents import VECTORS, Take
from demoforge_data.take.vectors import read_vectors
from demoforge_formats.reference_rig.replay import ReferenceRigReplay
from demoforge_record.bags.folders import BagFolders
from demoforge_record.playback.controller_check import ControllerVersionError, command_error
from demoforge_sim.replay.take import Replay
from demoforge_sim.synthetic.labelled_scene import has_foreign_scene

_TOLERANCE_MM = 0.001
_TOLERANCE_RAD = 1e-6
# The reference rig's own tool allows this much.
_REFERENCE_RIG_TOLERANCE_MM = 10


@dataclass(frozen=True)
class ReplayCheck:
    """The largest difference of each kind. It is None where the take lacks what it needs."""

    take: str
    valid: bool
    object_error_mm: float
    tcp_error_mm: float | None = None
    command_error_rad: float | None = None
    physics_error: float | None = None
    """In `qpos`. It differs between versions of MuJoCo and processors, so `valid` ignores it."""
    controller_skipped: str | None = None
    """Why the controller was not run again, though the take has its bag."""


@workflow
def check_replay(take: PathLike = "latest", *, assets: Sequence[PathLike] = ()) -> ReplayCheck:
    """Replay a simulated take and measure how far the replay is from the record.

    Args:
        take: A take's folder, `latest`, or a name in the latest dataset.
        assets: More folders to search for meshes and textures.
    """
    recorded = RecordedTake.open(str(take), [Path(folder) for folder in assets])
    return recorded.check(recorded.player())


@dataclass(frozen=True)
class RecordedTake:
    """A take without its marks, and where to find its scene's files."""

    folder: Path
    take: Take
    assets: AssetSearch

    @classmethod
    def open(cls, query: str, assets: Sequence[Path]) -> Self:
        folder = find_take(query).resolve()
        if (folder / TAKES).is_dir():
            raise DemoforgeError(f"{query} is a dataset. Name a take in {folder / TAKES}.")
        take = read_vectors(confined(folder, VECTORS))
        return cls(folder, take, AssetSearch(DatasetReader(folder).path, asset_folders(assets)))

    def player(self) -> Replay:
        return (ReferenceRigReplay if has_foreign_scene(self.take) else Replay)(
            self.take, self.assets
        )

    def check(self, player: Replay) -> ReplayCheck:
        name = self.take.meta.take_name
        if isinstance(player, ReferenceRigReplay):
            object_mm = player.object_error() * 1000
            if not math.isfinite(object_mm):
                raise DemoforgeError(f"{name} has a state or a pose that is not finite.")
            return ReplayCheck(name, object_mm <= _REFERENCE_RIG_TOLERANCE_MM, object_mm)
        poses, command_rad, skipped = player.pose_errors(), None, None
        try:
            command_rad = self._command_error()
        except ControllerVersionError as error:
            skipped = str(error)
        object_mm, tcp_mm = poses.objects * 1000, poses.tcp * 1000
        poses_match = object_mm <= _TOLERANCE_MM and tcp_mm <= _TOLERANCE_MM
        valid = bool(poses_match and (command_rad or 0) <= _TOLERANCE_RAD)
        # An imported take has its states, but not what drove them.
        can_step = self.take.sim and self.take.sim.initial_integration is not None
        physics = player.physics_error() if can_step else None
        return ReplayCheck(name, valid, object_mm, tcp_mm, command_rad, physics, skipped)

    def _command_error(self) -> float | None:
        bags = BagFolders(DatasetReader(self.folder).path).finished()
        own = [bag for bag in bags if bag.name == self.folder.name]
        arms = [arm for arm, meta in self.take.meta.arms.items() if meta.controller]
        errors = (command_error(bag, self.take, arm) for bag in own for arm in arms)
        return max(errors, default=None)
