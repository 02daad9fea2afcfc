"""`demoforge dataset convert`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import plain, print_json, progress_bar, remark
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_data.checks import Thresholds
    from demoforge_data.dataset.reader import Dataset
    from demoforge_data.features.provenance import Provenance
    from demoforge_data.features.settings import ExportSettings
    from demoforge_formats.exports.convert import Choice
    from demoforge_formats.isaac_episodes.exporter import Written

_MAX_ISSUES = 20


class _Format(StrEnum):
    lerobot = "lerobot"
    robomimic = "robomimic"
    isaaclab = "isaaclab"
    episodes = "episodes"


class _Action(StrEnum):
    joints = "joints"
    tool_pose = "tool_pose"
    tool_delta = "tool_delta"


def convert(
    context: typer.Context,
    to: Annotated[_Format, typer.Option(help="A trainer's format, or Isaac Sim's episodes.")],
    dataset: options.DatasetArgument = "latest",
    out: Annotated[
        Path | None,
        options.path_option(
            metavar="PATH", help="The new folder or file. By default, under ./datasets."
        ),
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="YAML", help="Export settings: a built-in name or a path.")
    ] = None,
    action: Annotated[
        _Action | None, typer.Option(help="By default joints, or for isaaclab tool_delta.")
    ] = None,
    no_video: options.NoVideo = False,
    include_rejected: Annotated[
        bool, typer.Option("--include-rejected", help="Export rejected takes too.")
    ] = False,
    include_failed: Annotated[
        bool, typer.Option("--include-failed", help="Export takes that missed the goal too.")
    ] = False,
    takes: options.TakeFilter = None,
    operators: options.OperatorFilter = None,
    instructions: options.InstructionFilter = None,
    since: options.Since = None,
    until: options.Until = None,
    verdict: options.VerdictFilter = None,
    thresholds: options.ThresholdsOption = None,
    assets: options.Assets = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Export a dataset for LeRobot, robomimic or Isaac.

    Its kept, successful takes are validated first.
    """
    if assets and to != _Format.episodes:
        raise typer.BadParameter("--assets goes with --to episodes.")
    from demoforge._workflows.sharing.converting import imported_download
    from demoforge_data.checks import load_thresholds
    from demoforge_data.features.settings import load_settings
    from demoforge_formats.exports.convert import choose_takes

    settings, limits = load_settings(config), load_thresholds(thresholds)
    if action:
        settings = settings.model_copy(update={"action": action.value})
    if no_video:
        settings = settings.model_copy(update={"cameras": {}})
    imported = context.with_resource(imported_download(dataset, out, not no_video))
    found = imported or _open(dataset)
    out = out or _default_out(found, to)
    selection = options.selection(takes, operators, instructions, since, until, verdict)
    choice = choose_takes(found, selection, include_rejected, include_failed)
    if to == _Format.episodes:
        written = _export_episodes(found, choice, settings, assets or (), out, force, limits)
        frames, notes = written.frames, written.notes
    else:
        provenance = run_export(found, choice, to, settings, out, force, limits)
        frames, notes = sum(episode.length for episode in provenance.episodes), provenance.notes
    if json:
        chosen = set(choice.takes)
        print_json(
            {
                "path": out,
                "format": to.value,
                "episodes": len(choice.takes),
                "frames": frames,
                "takes": [{"name": name} for name in choice.takes],
                "skipped": [name for name in found.take_names() if name not in chosen],
                "skipped_by_reason": choice.left_out,
                "warnings": notes,
            }
        )
    else:
        _print_written(frames, notes, choice, out)


def run_export(
    dataset: "Dataset",
    choice: "Choice",
    to: str,
    settings: "ExportSettings",
    out: Path,
    force: bool,
    thresholds: "Thresholds | None",
) -> "Provenance":
    """With no thresholds, the takes have been validated already."""
    from demoforge_data.checks import validate
    from demoforge_formats.exports import convert as converting
    from demoforge_formats.exports.destination import check_destination
    from demoforge_formats.registry import EXPORTERS

    exporter, names = EXPORTERS[to], choice.takes
    check_destination(out, dataset, exporter, force)
    _refuse_none(dataset, choice)
    try:
        plan = converting.plan_export(dataset, names[0], exporter, settings)
    except DemoforgeError:
        # Settings are refused before the long check, but a damaged take is reported with the rest.
        if thresholds and converting.obstacles(
            dataset, validate(dataset, names[:1], thresholds).issues
        ):
            refuse_invalid(dataset, names, thresholds)
        raise
    refuse_invalid(dataset, names, thresholds)
    with _writing(len(names)) as advance:
        return converting.convert(dataset, names, exporter, plan, out, force, advance)


def _export_episodes(
    dataset: "Dataset",
    choice: "Choice",
    settings: "ExportSettings",
    assets: Sequence[Path],
    out: Path,
    force: bool,
    thresholds: "Thresholds",
) -> "Written":
    from demoforge._workflows.inputs import asset_folders
    from demoforge_data.dataset.asset_search import AssetSearch
    from demoforge_formats.exports.destination import check_destination
    from demoforge_formats.isaac_episodes.exporter import EpisodesExport
    from demoforge_sim.replay.link_poses import LinkPoses

    poser = LinkPoses(AssetSearch(dataset.path, asset_folders(assets)))
    export = EpisodesExport(dataset, settings, poser)
    check_destination(out, dataset, EpisodesExport, force)
    _refuse_none(dataset, choice)
    refuse_invalid(dataset, choice.takes, thresholds, decode=False)
    with _writing(len(choice.takes)) as advance:
        return export.write(choice.takes, out, force, advance)


def _refuse_none(dataset: "Dataset", choice: "Choice") -> None:
    if not choice.takes:
        flags = [f"--include-{why}" for why in ("rejected", "failed") if choice.left_out[why]]
        fix = f" Add {' and '.join(flags)} to export them." if flags else ""
        raise DemoforgeError(f"{dataset.path} has no take to export. {_left_out(choice)}{fix}")


@contextmanager
def _writing(takes: int) -> Iterator[Callable[[], None]]:
    try:
        with progress_bar() as bar:
            line = bar.add_task("writing", total=takes)
            yield lambda: bar.advance(line)
    except KeyboardInterrupt:
        remark("Interrupted. Nothing was written.")
        raise


def print_export(provenance: "Provenance", choice: "Choice", out: Path) -> None:
    frames = sum(episode.length for episode in provenance.episodes)
    _print_written(frames, provenance.notes, choice, out)


def _print_written(frames: int, notes: list[str], choice: "Choice", out: Path) -> None:
    for note in notes:
        remark(f"Warning: {plain(note)}.")
    print(_left_out(choice))
    print(f"{len(choice.takes)} episode(s) with {frames} frames are in {plain(out.absolute())}")


def _open(query: str) -> "Dataset":
    from demoforge_data.dataset.catalog import find_dataset

    path = expand_home(query)
    dataset = None if path.is_file() else find_dataset(query)
    if not (dataset and (dataset.has_metadata() or dataset.take_names())):
        raise DemoforgeError(
            f"{path} is not a dataset. Another tool's files become one with `dataset import`."
        )
    dataset.metadata()
    return dataset


def _default_out(dataset: "Dataset", to: str) -> Path:
    from demoforge_data.dataset.catalog import new_path
    from demoforge_formats.registry import FORMATS

    # The format comes first, so that a prefix of the dataset's name is not one of this too.
    path = new_path(f"{to}-{dataset.path.resolve().name}")
    return path.with_name(path.name + FORMATS[to].suffix)


def _left_out(choice: "Choice") -> str:
    counts = choice.left_out
    filtered = f", {counts['filtered']} by the filters" if counts["filtered"] else ""
    return f"Left out: {counts['rejected']} rejected, {counts['failed']} failed{filtered}."


def refuse_invalid(
    dataset: "Dataset", names: list[str], thresholds: "Thresholds | None", decode: bool = True
) -> None:
    from demoforge_data.checks import validate
    from demoforge_formats.exports.convert import obstacles

    if not thresholds:
        return
    with progress_bar() as bar:
        line = bar.add_task("checking", total=len(names))
        validation = validate(dataset, names, thresholds, decode, lambda: bar.advance(line))
    if issues := obstacles(dataset, validation.issues):
        lines = [f"  {plain(issue)}" for issue in issues[:_MAX_ISSUES]]
        more = ["  ..."] if len(issues) > _MAX_ISSUES else []
        raise DemoforgeError(
            "\n".join([f"{dataset.path} has {len(issues)} issue(s):", *lines, *more])
            + "\nNothing was written. Reject or trim those takes with `demoforge dataset mark`."
        )
