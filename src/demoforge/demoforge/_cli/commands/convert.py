"""`demoforge dataset convert`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, print_warnings
from demoforge._cli.share_options import DatasetsArgument, SharesOption
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge._workflows.convert import ConvertResult


class _Action(StrEnum):
    joints = "joints"
    tool_pose = "tool_pose"
    tool_delta = "tool_delta"


def convert(
    to: Annotated[
        str,
        typer.Option(
            metavar="FORMAT",
            help="lerobot, lerobot-v2, groot, robomimic, isaaclab, episodes or FILE.py:NAME.",
        ),
    ],
    datasets: DatasetsArgument = None,
    shares: SharesOption = None,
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
        _Action | None,
        typer.Option(help="By default an import's own; else joints, or for isaaclab tool_delta."),
    ] = None,
    robot_units: Annotated[
        bool,
        typer.Option("--robot-units", help="Write an SO-101's numbers as LeRobot's tools do."),
    ] = False,
    degrees: Annotated[
        bool, typer.Option("--degrees", help="With --robot-units: degrees, whatever was imported.")
    ] = False,
    calibration: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="With --robot-units: -100 to 100, for this follower."),
    ] = None,
    env_name: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The environment, for isaaclab and robomimic."),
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
    where: options.WhereFilter = None,
    thresholds: options.ThresholdsOption = None,
    assets: options.Assets = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Export datasets for LeRobot, GR00T, robomimic or Isaac.

    Their kept, successful takes are validated first.
    """
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import convert as workflow

    with running_workflow() as progress:
        result = workflow.convert(
            datasets or "latest",
            to=to,
            shares=shares or (),
            selection=options.selection(
                takes, operators, instructions, since, until, verdict, where
            ),
            include_rejected=include_rejected,
            include_failed=include_failed,
            config=config,
            action=action.value if action else None,
            robot_units=robot_units,
            degrees=degrees,
            calibration=calibration,
            env_name=env_name,
            video=not no_video,
            thresholds=thresholds,
            assets=assets or (),
            out=out,
            force=force,
            progress=progress,
        )
    if json:
        print_json(
            {
                "path": result.path,
                "format": result.format,
                "episodes": len(result.takes),
                "frames": result.frames,
                "takes": [{"name": name} for name in result.takes],
                "skipped": result.skipped,
                "skipped_by_reason": result.skipped_by_reason,
                "warnings": result.warnings,
                "datasets": [vars(each) for each in result.datasets],
            }
        )
    else:
        print_export(result)


def print_export(result: "ConvertResult") -> None:
    from demoforge._workflows.exporting import describe_left_out

    print_warnings(result.warnings)
    print(describe_left_out(result.skipped_by_reason))
    for each in result.datasets if len(result.datasets) > 1 else ():
        print(
            f"{plain(each.name)}: {each.takes} take(s) as {each.episodes} episode(s), "
            f"{each.share:.0%} of the frames"
        )
    place = plain(result.path.absolute())
    print(f"{len(result.takes)} episode(s) with {result.frames} frames are in {place}")
