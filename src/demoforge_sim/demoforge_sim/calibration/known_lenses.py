"""The lenses that a calibration is told to keep."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_core.task.camera_calibration import CameraCalibration, read_camera_info
from demoforge_data.take.contents import Take


def known_lenses(
    takes: Sequence[Take], files: Mapping[str, str | Path], from_takes: bool
) -> dict[str, CameraCalibration]:
    """Read each camera's `camera_info` file. `from_takes` adds the lenses that were recorded."""
    lenses: dict[str, CameraCalibration] = {}
    if from_takes:
        for take in takes:
            names = [name for name, camera in take.meta.cameras.items() if camera.fx]
            lenses |= {name: _recorded(take, name) for name in names if name not in files}
        if not lenses and not files:
            raise DemoforgeError(
                "--keep-intrinsics: the takes hold no camera's intrinsics. Leave it out, or give "
                "--intrinsics NAME=FILE."
            )
    for name, file in files.items():
        lens = lenses[name] = read_camera_info(expand_home(file))
        for camera in (take.meta.cameras[name] for take in takes if name in take.meta.cameras):
            if (camera.width, camera.height) != (lens.width, lens.height):
                raise DemoforgeError(
                    f"{file} is for {lens.width}x{lens.height}, and {name!r} was recorded at "
                    f"{camera.width}x{camera.height}. Give the file for that size, or none."
                )
    return lenses


def _recorded(take: Take, name: str) -> CameraCalibration:
    keys = set(CameraCalibration.model_fields)
    values = take.meta.cameras[name].model_dump(include=keys, exclude_defaults=True)
    if take.meta.simulated:
        # A rendered camera's are counted from the image's corner.
        values |= {key: values[key] - 0.5 for key in ("cx", "cy") if key in values}
    return parse(CameraCalibration, values, f"{take.meta.take_name}'s camera {name}")
