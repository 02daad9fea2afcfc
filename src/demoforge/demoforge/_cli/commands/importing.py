"""`demoforge dataset import`."""

import tempfile
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli.options import Assets, Force, Json, MappingOption, Namespace, NoVideo, Out
from demoforge._cli.output import plain, print_json, progress_bar, remark
from demoforge_core.errors import DemoforgeError

if TYPE_CHECKING:
    from demoforge_data.dataset.foreign import Source
    from demoforge_formats.imports.copy import Imported

_MAX_REASONS = 5


class _Order(StrEnum):
    wxyz = "wxyz"
    xyzw = "xyzw"


def import_(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A bag, take folders, a LeRobot folder, or a robomimic or Isaac HDF5 file.",
        ),
    ],
    out: Out = None,
    force: Force = False,
    mapping: MappingOption = None,
    namespace: Namespace = None,
    assets: Assets = None,
    video_size: Annotated[
        str, typer.Option(metavar="WxH", help="Of the videos that a simulated bag gets.")
    ] = "1280x720",
    no_video: NoVideo = False,
    rate_hz: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="An HDF5 file's rate, in place of what it states."),
    ] = None,
    quaternions: Annotated[
        _Order | None, typer.Option(help="An HDF5 file's order, where it is not its format's.")
    ] = None,
    json: Json = False,
) -> None:
    """Copy another tool's demonstrations into a new dataset. One that is unreadable exits 1."""
    from demoforge._workflows.inputs import asset_folders, open_any
    from demoforge._workflows.sharing.downloaded import refuse_unfinished
    from demoforge_core.config.base import as_name
    from demoforge_data.dataset.catalog import new_path, refuse_inside
    from demoforge_data.dataset.owner import refuse_overlap
    from demoforge_data.dataset.reader import Dataset
    from demoforge_data.video.h264 import Size
    from demoforge_formats.imports.steps import Hints
    from demoforge_formats.reference_rig.reader import TakeFolders

    if rate_hz is not None and not 0.01 <= rate_hz <= 10_000:
        raise typer.BadParameter(f"--rate-hz {rate_hz} is not from 0.01 to 10000.")
    if mapping and namespace is not None:
        raise typer.BadParameter("--mapping names whole topics, so it takes no --namespace.")
    folders, size = asset_folders(assets or ()), None if no_video else Size.parse(video_size)
    hints = Hints(rate_hz, quaternions.value if quaternions else None)
    refuse_unfinished(source)
    found = open_any(source, mapping, assets or (), size, hints, namespace)
    opened = TakeFolders(found, folders) if isinstance(found, Dataset) else found
    task = _task(opened)
    out = out or new_path(as_name(task))
    refuse_overlap(out, opened.path, *folders, *filter(None, [mapping]))
    if isinstance(found, Dataset):
        refuse_inside(out, found)
    imported = _import(partial(_copy, opened, task, not no_video), out, force)

    issues, warnings = opened.issues(), opened.warnings()
    for text in (*issues, *warnings):
        remark(plain(f"Warning: {text}"))
    for name, problem in imported.unreadable.items():
        remark(plain(f"Left out {name}: {problem}"))
    if json:
        takes = [{"name": name} for name in imported.takes]
        print_json(
            {"path": out, "format": opened.format, "takes": takes}
            | {"unreadable": imported.unreadable, "issues": issues, "warnings": warnings}
        )
    else:
        print(f"{len(imported.takes)} take(s) from {opened.format} are in {plain(out)}")
    raise typer.Exit(bool(imported.unreadable))


def _task(source: "Source") -> str:
    """That of the first take which can be read. Without one, nothing is written."""
    reasons = {}
    for name in source.take_names():
        try:
            return source.read(name).meta.task or source.path.resolve().stem
        except DemoforgeError as error:
            reasons[name] = str(error)
    raise _nothing(source, reasons)


def _import(copy: Callable[[Path], "Imported"], out: Path, force: bool) -> "Imported":
    """A dataset that --force replaces stays until the new one is done."""
    from demoforge_data.dataset.metadata import METADATA
    from demoforge_data.dataset.owner import clear_destination
    from demoforge_data.files.durable import PARTIAL

    try:
        if not (force and (out / METADATA).exists()):
            clear_destination(out, force)
            return copy(out)
        out = out.resolve()
        with tempfile.TemporaryDirectory(PARTIAL, ".", out.parent) as aside:
            imported = copy(new := Path(aside, out.name))
            clear_destination(out, force)
            new.replace(out)
        return imported
    except OSError as error:
        raise DemoforgeError(f"{out}: not written ({error.strerror}).") from None


def _copy(source: "Source", task: str, video: bool, out: Path) -> "Imported":
    from demoforge_data.dataset.owner import clear_destination
    from demoforge_formats.imports.copy import import_takes

    existed = out.exists()
    with progress_bar() as bar:
        line = bar.add_task("import", total=len(source.take_names()))
        imported = import_takes(source, out, task, lambda: bar.advance(line), video)
    if not imported.takes:
        clear_destination(out, force=True)
        if not existed:
            out.rmdir()
        raise _nothing(source, imported.unreadable)
    return imported


def _nothing(source: "Source", unreadable: dict[str, str]) -> DemoforgeError:
    reasons = [f"{name}: {problem}" for name, problem in unreadable.items()][:_MAX_REASONS]
    lines = "".join(f"\n  {plain(line)}" for line in reasons or source.issues() + source.warnings())
    return DemoforgeError(f"{plain(source.path)} has no take that can be imported.{lines}")
