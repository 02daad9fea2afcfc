"""Exports one or more datasets in a trainer's format."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from demoforge._workflows.arguments import PathLike, optional_path, workflow
from demoforge._workflows.exporting import ExportRun
from demoforge._workflows.joint_form import Calibrations, joint_form
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.shares import Datasets, Shares, dataset_queries
from demoforge._workflows.sharing.converting import imported_download
from demoforge._workflows.usage import UsageError
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.action import ActionSpace
from demoforge_data.checks import load_thresholds
from demoforge_data.dataset.catalog import find_dataset, new_path
from demoforge_data.dataset.mix import choose_mix
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import Selection
from demoforge_data.features.settings import load_settings
from demoforge_data.files.output import Output
from demoforge_formats.exports.destination import export_output
from demoforge_formats.registry import find_exporter, format_name

_WITHOUT_ROBOT_UNITS = ("robomimic", "isaaclab", "episodes")


@dataclass(frozen=True)
class ExportedDataset:
    """What one dataset gave to an export."""

    name: str
    takes: int
    episodes: int
    """More than its takes, if they were repeated to fill its share."""
    frames: int
    share: float
    """Of the export's frames."""


@dataclass(frozen=True)
class ConvertResult:
    path: Path
    format: str
    takes: list[str]
    """One for each episode, in order."""
    frames: int
    skipped: list[str]
    """With several datasets, each is `DATASET/TAKE`."""
    skipped_by_reason: dict[str, int]
    """How many were `rejected`, `failed` or `filtered`."""
    warnings: list[str]
    datasets: list[ExportedDataset]
    """In the order of their episodes."""


@workflow
def convert(
    dataset: Datasets = "latest",
    *,
    to: str,
    shares: Shares = (),
    selection: Selection | None = None,
    include_rejected: bool = False,
    include_failed: bool = False,
    config: PathLike | None = None,
    action: ActionSpace | None = None,
    robot_units: bool = False,
    degrees: bool = False,
    calibration: Calibrations = None,
    env_name: str | None = None,
    video: bool = True,
    thresholds: PathLike | None = None,
    assets: Sequence[PathLike] = (),
    out: PathLike | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> ConvertResult:
    """Validate the kept, successful takes of one or more datasets, and export them.

    Args:
        to: lerobot, lerobot-v2, groot, robomimic, isaaclab, episodes or a format of your own.
        shares: Each dataset's part of the frames, which is met by repeating episodes.
        config: Export settings: a built-in name or a YAML file.
        action: By default, the one that an imported take recorded, or else the format's.
        robot_units: Writes an SO-101's numbers and names as LeRobot's own tools have them.
        degrees: With `robot_units`, writes degrees even of takes that came from -100 to 100.
        calibration: With `robot_units`, writes -100 to 100 for this follower, or these two.
        env_name: For isaaclab and robomimic, the environment that the file names.
        assets: For episodes, more folders to search for meshes and textures.
    """
    queries, form = dataset_queries(dataset, shares), joint_form(degrees, calibration)
    if assets and to != "episodes":
        raise UsageError("--assets goes with --to episodes.")
    if env_name is not None and to not in ("isaaclab", "robomimic"):
        raise UsageError("--env-name goes with --to isaaclab or robomimic.")
    if form and not robot_units:
        raise UsageError("--degrees and --calibration go with --robot-units.")
    if robot_units and (to in _WITHOUT_ROBOT_UNITS or action not in (None, "joints")):
        raise UsageError("--robot-units goes with joints, and --to lerobot, lerobot-v2 or groot.")
    exporter, reporter = find_exporter(to), ProgressReporter(progress)
    settings = load_settings(str(config) if config else None)
    limits = load_thresholds(optional_path(thresholds))
    if action:
        settings = settings.model_copy(update={"action": action})
    if env_name is not None:
        settings = settings.model_copy(update={"env_name": env_name})
    if not video:
        settings = settings.model_copy(update={"cameras": {}})
    path = optional_path(out)
    with ExitStack() as downloads:
        found = [
            downloads.enter_context(imported_download(query, path, video, reporter)) or _open(query)
            for query in queries
        ]
        path = path or _default_path(found[0], format_name(to), exporter.suffix)
        output = export_output(path, found, exporter, force)
        mix = choose_mix(found, shares, selection or Selection(), include_rejected, include_failed)
        folders = [Path(folder) for folder in assets]
        run = ExportRun(mix, settings, limits, reporter, form if robot_units else None, folders)
        return _export(run, to, output)


def convert_validated(
    dataset: DatasetReader, to: str, out: Path, force: bool, progress: ProgressCallback | None
) -> ConvertResult:
    """Export, with the default settings, a dataset that has just passed validation."""
    output = export_output(out, [dataset], find_exporter(to), force)
    mix, reporter = choose_mix([dataset], (), Selection()), ProgressReporter(progress)
    return _export(ExportRun(mix, load_settings(None), None, reporter), to, output)


def _export(run: ExportRun, to: str, output: Output) -> ConvertResult:
    parts, written = run.write(to, output)
    takes, skipped, warnings, datasets = [], [], [], []
    left_out, total = Counter[str](), sum(written.frames)
    for mixed, part, frames in zip(run.mix, parts, written.frames, strict=True):
        episodes = [name for name, copies in part.copies.items() for _ in range(copies)]
        unused = [name for name in part.dataset.take_names() if name not in part.copies]
        takes += episodes
        skipped += [f"{part.label}/{name}" for name in unused] if len(parts) > 1 else unused
        warnings += mixed.chosen.warnings
        left_out.update(mixed.chosen.left_out)
        counts = len(part.copies), len(episodes), frames
        datasets.append(ExportedDataset(part.label, *counts, frames / total))
    warnings += written.notes
    return ConvertResult(
        output.path, format_name(to), takes, total, skipped, dict(left_out), warnings, datasets
    )


def _open(query: str) -> DatasetReader:
    path = expand_home(query)
    dataset = None if path.is_file() else find_dataset(query)
    if not (dataset and (dataset.has_metadata() or dataset.take_names())):
        raise DemoforgeError(
            f"{path} is not a dataset. Another tool's files become one with `dataset import`."
        )
    dataset.metadata()
    return dataset


def _default_path(dataset: DatasetReader, format: str, suffix: str) -> Path:
    # The format comes first, so that a prefix of the dataset's name is not one of this too.
    path = new_path(f"{format}-{dataset.path.resolve().name}")
    return path.with_name(path.name + suffix)
