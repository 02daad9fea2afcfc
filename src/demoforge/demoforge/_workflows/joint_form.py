"""Reads `--degrees` and `--calibration`, which import and export both take."""

from collections.abc import Sequence

from demoforge._workflows.arguments import PathLike
from demoforge._workflows.usage import UsageError
from demoforge_core.config.installed_files import expand_home
from demoforge_formats.lerobot.so_calibrations import JointForm

Calibrations = PathLike | Sequence[PathLike] | None


def joint_form(degrees: bool, calibration: Calibrations) -> JointForm:
    files = [calibration] if isinstance(calibration, PathLike) else calibration or ()
    if degrees and files:
        raise UsageError("--calibration is for joints from -100 to 100. Give it or --degrees.")
    return JointForm(degrees, [expand_home(file) for file in files])
