"""The formats that `convert` writes."""

from demoforge_data.export.base import Exporter
from demoforge_data.export.destination import Format
from demoforge_data.export.episodes import EpisodesExport
from demoforge_data.export.isaaclab import IsaacLabExporter
from demoforge_data.export.lerobot.exporter import LeRobotExporter
from demoforge_data.export.robomimic import RobomimicExporter

EXPORTERS: dict[str, type[Exporter]] = {
    "lerobot": LeRobotExporter,
    "robomimic": RobomimicExporter,
    "isaaclab": IsaacLabExporter,
}
"""Those of observations and actions."""
FORMATS: dict[str, type[Format]] = {**EXPORTERS, "episodes": EpisodesExport}
