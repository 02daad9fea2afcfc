"""What an export of ours says about itself."""

from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.features.provenance import Provenance
from demoforge_data.files.confinement import confined, open_hdf5
from demoforge_data.take.meta import parse_versioned
from demoforge_formats.demo_hdf5 import writer as hdf5
from demoforge_formats.lerobot import info as lerobot
from demoforge_learn.env.interface import PolicyInterface


def read_provenance(export: Path) -> Provenance:
    text = None
    if export.is_file():
        with open_hdf5(export) as file:
            text = file["data"].attrs.get(hdf5.PROVENANCE) if "data" in file else None
    elif (path := confined(export, lerobot.PROVENANCE)).is_file():
        text = path.read_bytes()
    if text is None:
        raise DemoforgeError(
            f"{export} is not a LeRobot, robomimic or Isaac Lab export from "
            "`demoforge dataset convert`."
        )
    return parse_versioned(Provenance, text, str(export))


def interface_of_export(export: Path) -> PolicyInterface:
    return PolicyInterface.of(read_provenance(export))
