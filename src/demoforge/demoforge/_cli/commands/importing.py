"""`demoforge dataset import`."""

import shlex
from enum import StrEnum
from typing import Annotated

import typer
import yaml

from demoforge._cli.options import Assets, Force, Json, MappingOption, Namespace, NoVideo, Out
from demoforge._cli.output import print_json, remark
from demoforge_core.text import plain


class _Order(StrEnum):
    wxyz = "wxyz"
    xyzw = "xyzw"


def import_(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A bag, take folders, a LeRobot folder, an HDF5 file, or a dataset to map.",
        ),
    ],
    out: Out = None,
    force: Force = False,
    format: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="FORMAT", help="A name or FILE.py:NAME. By default, it is detected."
        ),
    ] = None,
    mapping: MappingOption = None,
    robot: Annotated[
        str | None,
        typer.Option(metavar="R", help="The robot whose joints it holds: built in, or a path."),
    ] = None,
    degrees: Annotated[
        bool, typer.Option("--degrees", help="LeRobot recorded this SO-101 in degrees.")
    ] = False,
    calibration: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="The SO-101 follower's, for joints from -100 to 100. Two arms: left, then right.",
        ),
    ] = None,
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
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import importing as workflow
    from demoforge_data.take.units.unknown import explanation

    with running_workflow() as progress:
        result = workflow.import_dataset(
            source,
            format=format,
            mapping=mapping,
            robot=robot,
            degrees=degrees,
            calibration=calibration,
            namespace=namespace,
            rate_hz=rate_hz,
            quaternions=quaternions.value if quaternions else None,
            assets=assets or (),
            video=not no_video,
            video_size=video_size,
            out=out,
            force=force,
            progress=progress,
        )
    for text in (*result.issues, *result.warnings):
        remark(plain(f"Warning: {text}"))
    for name, problem in result.unreadable.items():
        remark(plain(f"Left out {name}: {problem}"))
    if result.unknown:
        dataset = plain(shlex.quote(str(result.path)))
        remark(f"Warning: {explanation(result.unknown, result.mapping, dataset)}\n")
    if json:
        takes = [{"name": name} for name in result.takes]
        print_json(vars(result) | {"takes": takes, "mapping": yaml.safe_load(result.mapping)})
    else:
        print(f"{len(result.takes)} take(s) from {result.format} are in {plain(result.path)}")
    raise typer.Exit(bool(result.unreadable))
