"""Exports a dataset in a trainer's format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from demoforge._workflows.arguments import PathLike, optional_path, workflow
from demoforge._workflows.inputs import asset_folders
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.sharing.converting import imported_download
from demoforge._workflows.usage import UsageError
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.action import ActionSpace
from demoforge_data.checks import Thresholds, load_thresholds
from demoforge_data.dataset.asset_search import AssetSearch
from demoforge_data.dataset.catalog import find_dataset, new_path
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import ChosenTakes, Selection, choose_takes
from demoforge_data.dataset.soundness import refuse_invalid
from demoforge_data.features.settings import ExportSettings, load_settings
from demoforge_data.files.output import Output
from demoforge_formats.exports import convert as exporting
from demoforge_formats.exports.base import Exporter
from demoforge_formats.exports.destination import export_output
from demoforge_formats.exports.planning import plan_export
from demoforge_formats.registry import find_exporter, format_name

_Write = Callable[[Path, Callable[[], None]], tuple[int, list[str]]]
"""Writes an export at a path, and returns the number of its frames and its warnings."""


@dataclass(frozen=True)
class ConvertResult:
    path: Path
    format: str
    takes: list[str]
    """One for each episode, in order."""
    frames: int
    skipped: list[str]
    skipped_by_reason: dict[str, int]
    """How many were `rejected`, `failed` or `filtered`."""
    warnings: list[str]


@workflow
def convert(
    dataset: PathLike = "latest",
    *,
    to: str,
    selection: Selection | None = None,
    include_rejected: bool = False,
    include_failed: bool = False,
    config: PathLike | None = None,
    action: ActionSpace | None = None,
    env_name: str | None = None,
    video: bool = True,
    thresholds: PathLike | None = None,
    assets: Sequence[PathLike] = (),
    out: PathLike | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> ConvertResult:
    """Validate a dataset's kept, successful takes, and export them.

    Args:
        to: lerobot, lerobot-v2, groot, robomimic, isaaclab, episodes or a format of your own.
        config: Export settings: a built-in name or a YAML file.
        action: By default, the one that an imported take recorded, or else the format's.
        env_name: For isaaclab and robomimic, the environment that the file names.
        assets: For episodes, more folders to search for meshes and textures.
    """
    if assets and to != "episodes":
        raise UsageError("--assets goes with --to episodes.")
    if env_name is not None and to not in ("isaaclab", "robomimic"):
        raise UsageError("--env-name goes with --to isaaclab or robomimic.")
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
    with imported_download(str(dataset), path, video, reporter) as imported:
        found = imported or _open(str(dataset))
        path = path or _default_path(found, format_name(to), exporter.suffix)
        output = export_output(path, found, exporter, force)
        chosen = choose_takes(found, selection or Selection(), include_rejected, include_failed)
        export = _Export(found, chosen, settings, limits, reporter)
        return export.run(to, output, [Path(folder) for folder in assets])


def convert_validated(
    dataset: DatasetReader, to: str, out: Path, force: bool, progress: ProgressCallback | None
) -> ConvertResult:
    """Export, with the default settings, a dataset that has just passed validation."""
    output = export_output(out, dataset, find_exporter(to), force)
    chosen, reporter = choose_takes(dataset, Selection()), ProgressReporter(progress)
    return _Export(dataset, chosen, load_settings(None), None, reporter).run(to, output)


@dataclass(frozen=True)
class _Export:
    """Checks the chosen takes and the settings, and writes them in either kind of format."""

    dataset: DatasetReader
    chosen: ChosenTakes
    settings: ExportSettings
    thresholds: Thresholds | None
    """None if the takes have been validated already."""
    reporter: ProgressReporter

    def run(self, to: str, output: Output, assets: Sequence[Path] = ()) -> ConvertResult:
        chosen, exporter = self.chosen, find_exporter(to)
        _refuse_none(self.dataset, chosen)
        if issubclass(exporter, Exporter):
            write = self._action_writer(exporter)
        else:
            write = self._pose_writer(assets)
        try:
            with output.writing() as location:
                frames, notes = write(location, self.reporter.counter("writing", len(chosen.takes)))
        except KeyboardInterrupt as error:
            error.add_note("Interrupted. Nothing was written.")
            raise
        used = set(chosen.takes)
        skipped = [name for name in self.dataset.take_names() if name not in used]
        warnings = [*chosen.warnings, *notes]
        return ConvertResult(
            output.path, format_name(to), chosen.takes, frames, skipped, chosen.left_out, warnings
        )

    def _action_writer(self, exporter: type[Exporter]) -> _Write:
        dataset, names = self.dataset, self.chosen.takes
        try:
            plan = plan_export(dataset, names, exporter, self.settings)
        except DemoforgeError:
            # Settings are refused before the long check, but a damaged take with all the others.
            try:
                refuse_invalid(dataset, names[:1], self.thresholds or Thresholds())
            except DemoforgeError:
                self._validate(decode=True)
            raise
        self._validate(decode=True)

        def write(path: Path, advance: Callable[[], None]) -> tuple[int, list[str]]:
            provenance = exporting.convert(dataset, names, exporter, plan, path, advance)
            return sum(episode.length for episode in provenance.episodes), provenance.notes

        return write

    def _pose_writer(self, assets: Sequence[Path]) -> _Write:
        from demoforge_formats.isaac_episodes.exporter import EpisodesExport

        search = AssetSearch(self.dataset.path, asset_folders(assets))
        export = EpisodesExport(self.dataset, self.settings, search)
        self._validate(decode=False)

        def write(path: Path, advance: Callable[[], None]) -> tuple[int, list[str]]:
            written = export.write(self.chosen.takes, path, advance)
            return written.frames, written.notes

        return write

    def _validate(self, decode: bool) -> None:
        if self.thresholds is not None:
            advance = self.reporter.counter("checking", len(self.chosen.takes))
            refuse_invalid(self.dataset, self.chosen.takes, self.thresholds, decode, advance)


def describe_left_out(counts: dict[str, int]) -> str:
    filtered = f", {counts['filtered']} by the filters" if counts["filtered"] else ""
    return f"Left out: {counts['rejected']} rejected, {counts['failed']} failed{filtered}."


def _refuse_none(dataset: DatasetReader, chosen: ChosenTakes) -> None:
    if not chosen.takes:
        flags = [f"--include-{why}" for why in ("rejected", "failed") if chosen.left_out[why]]
        fix = f" Add {' and '.join(flags)} to export them." if flags else ""
        reasons = "".join(f"\n  {warning}." for warning in chosen.warnings)
        left_out = describe_left_out(chosen.left_out)
        raise DemoforgeError(f"{dataset.path} has no take to export. {left_out}{fix}{reasons}")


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
