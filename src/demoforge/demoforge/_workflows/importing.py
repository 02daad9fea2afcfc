"""Copies another tool's demonstrations into a new dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from demoforge._workflows.arguments import PathLike, optional_path, workflow
from demoforge._workflows.inputs import asset_folders, open_any
from demoforge._workflows.joint_form import Calibrations, joint_form
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.sharing.downloaded import refuse_unfinished
from demoforge._workflows.usage import UsageError
from demoforge_core.config.base import as_name
from demoforge_data.dataset.catalog import new_path
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import Size
from demoforge_formats.base import ReadOptions
from demoforge_formats.imports.copy import first_task, import_takes
from demoforge_formats.lerobot.so_arm import is_so_robot_type
from demoforge_formats.reference_rig.reader import TakeFolders


@dataclass(frozen=True)
class ImportResult:
    path: Path
    format: str
    takes: list[str]
    unreadable: dict[str, str]
    """For each demonstration that was left out, by its name in the source, the reason."""
    issues: list[str]
    warnings: list[str]
    unknown: list[str]
    """The streams whose numbers nothing gave a meaning, such as `arm.gripper`."""
    mapping: str
    """For those, a mapping to check, as YAML."""


@workflow
def import_dataset(
    source: PathLike,
    *,
    format: str | None = None,
    mapping: PathLike | None = None,
    robot: PathLike | None = None,
    degrees: bool = False,
    calibration: Calibrations = None,
    namespace: str | None = None,
    rate_hz: float | None = None,
    quaternions: Literal["wxyz", "xyzw"] | None = None,
    assets: Sequence[PathLike] = (),
    video: bool = True,
    video_size: str = "1280x720",
    out: PathLike | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> ImportResult:
    """Copy a bag, take folders, a LeRobot folder or an HDF5 file into a new dataset.

    A demonstration that cannot be read is left out, and does not stop the rest.

    Args:
        format: By default, the first that can read the source.
        mapping: A YAML file that says what a bag's topics mean, or what units and columns
            another source has. The source may be a dataset that was imported without one.
        robot: A built-in robot or a file, whose joints the source holds in radians. What
            LeRobot recorded of an SO-101 is converted from LeRobot's units.
        degrees: Says that those are degrees, where the numbers do not show it.
        calibration: If they run from -100 to 100, the follower's file, or the left and the right.
        rate_hz: An HDF5 file's rate, in place of what it states.
        quaternions: An HDF5 file's order, where it is not its format's.
        video_size: Of the videos that a simulated bag gets.
    """
    if rate_hz is not None and not 0.01 <= rate_hz <= 10_000:
        raise UsageError(f"--rate-hz {rate_hz} is not from 0.01 to 10000.")
    if mapping and namespace is not None:
        raise UsageError("--mapping names whole topics, so it takes no --namespace.")
    form = joint_form(degrees, calibration)
    if form and not robot:
        raise UsageError("--degrees and --calibration go with --robot so101.")
    given_assets = [Path(folder) for folder in assets]
    folders = asset_folders(given_assets)
    options = ReadOptions(
        mapping=optional_path(mapping),
        robot=str(robot or ""),
        joint_form=form,
        namespace=namespace,
        rate_hz=rate_hz,
        quaternions=quaternions,
        assets=given_assets,
        video_size=Size.parse(video_size) if video else None,
    )
    refuse_unfinished(str(source))
    found = open_any(str(source), options, format)
    opened = TakeFolders(found, folders) if isinstance(found, DatasetReader) else found
    task = first_task(opened) or opened.path.resolve().stem
    path = optional_path(out) or new_path(as_name(task))
    inputs = [opened.path, *folders, *filter(None, [options.mapping])]
    output = DatasetOutput(path, force, sources=inputs)
    advance = ProgressReporter(progress).counter("importing", len(opened.take_names()))
    imported = import_takes(opened, output, task, advance, video)
    warnings = opened.warnings()
    is_plain = not (robot or mapping)
    if is_plain and imported.units.unknown and is_so_robot_type(str(opened.details().get("robot"))):
        warnings = [*warnings, "For an SO-101, import with --robot so101 in place of a mapping."]
    return ImportResult(
        path,
        opened.format,
        imported.takes,
        imported.unreadable,
        opened.issues(),
        warnings,
        imported.units.unknown,
        imported.units.proposal(),
    )
