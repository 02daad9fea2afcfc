"""Where an export came from, and what its columns mean. It is stored in the export as JSON."""

from demoforge_core import __version__
from demoforge_core.streams.action import ActionDefinition
from demoforge_core.streams.documents import Verdict
from demoforge_core.streams.sensors import EffortUnit, WrenchFrame
from demoforge_data.features.frames import CameraView
from demoforge_data.features.settings import ExportSettings
from demoforge_data.take.meta import FORMAT_VERSION, Record
from demoforge_data.take.source_record import VectorPart
from demoforge_data.take.units.stated import ArmUnits


class EpisodeOrigin(Record):
    take: str
    source: str
    imported_from: str
    instruction: str
    verdict: Verdict
    success: bool | None
    start_s: float
    """Its first row, on the take's clock."""
    length: int
    units: dict[str, ArmUnits] | None = None
    """By arm, what its exported values are in, and where its base is."""
    dataset: str = ""
    simulated: bool = False
    repeat: int = 0
    """How many episodes just before it are of the same take."""


class DatasetOrigin(Record):
    name: str
    provenance: dict[str, str | int]
    share: float | None
    """As it was asked for."""


class Provenance(Record):
    format_version: int = FORMAT_VERSION
    demoforge_version: str = __version__
    dataset: str
    dataset_provenance: dict[str, str | int]
    task: str
    robot: str
    settings: ExportSettings
    definition: ActionDefinition
    state_names: list[str]
    action_names: list[str]
    extra_names: dict[str, tuple[str, ...]]
    effort_units: dict[str, EffortUnit] = {}
    wrench_frames: dict[str, WrenchFrame] = {}
    """Both by arm, and only if that extra is exported."""
    views: dict[str, CameraView]
    notes: list[str]
    episodes: list[EpisodeOrigin]
    state_parts: dict[str, VectorPart] | None = None
    action_parts: dict[str, VectorPart] | None = None
    """Which columns are whose in a vector that is the source's own, and so not laid out as ours."""
    native: str = ""
    """The format, if the actions were imported from it and have gone back unchanged."""
    datasets: list[DatasetOrigin] = []
    """All of them. `dataset`, `task` and `robot` are of the first simulated one, or the first."""

    def layout_seeds(self) -> tuple[int, ...]:
        """List the seeds from which the takes' layouts were drawn."""
        stated = [self.dataset_provenance, *(each.provenance for each in self.datasets)]
        seeds = (each.get("seed") for each in stated)
        return tuple(dict.fromkeys(seed for seed in seeds if isinstance(seed, int)))
