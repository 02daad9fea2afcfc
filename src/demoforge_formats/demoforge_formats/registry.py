"""The formats that `convert` writes."""

from demoforge_formats.exports.base import Exporter
from demoforge_formats.exports.destination import Format
from demoforge_formats.isaac_episodes.exporter import EpisodesExport
from demoforge_formats.isaaclab.writer import IsaacLabExporter
from demoforge_formats.lerobot.writer import LeRobotExporter
from demoforge_formats.robomimic.writer import RobomimicExporter

EXPORTERS: dict[str, type[Exporter]] = {
    "lerobot": LeRobotExporter,
    "robomimic": RobomimicExporter,
    "isaaclab": IsaacLabExporter,
}
"""Those of observations and actions."""
FORMATS: dict[str, type[Format]] = {**EXPORTERS, "episodes": EpisodesExport}
