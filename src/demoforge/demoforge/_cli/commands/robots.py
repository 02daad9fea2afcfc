"""`demoforge robot list` and `validate`."""

from pathlib import Path
from typing import Annotated

import typer

from demoforge._cli.options import Json, path_option
from demoforge._cli.output import print_findings, print_json, print_table, printable
from demoforge_core.text import plain


def list_(json: Json = False) -> None:
    """List the built-in robots."""
    from demoforge._workflows.robots import list_robots

    entries = list_robots()
    if json:
        print_json([vars(entry) for entry in entries])
        return
    rows = (
        (
            entry.name,
            ", ".join(entry.joints),
            ", ".join(str(len(joints)) for joints in entry.joints.values()),
            ", ".join(entry.grippers.values()),
        )
        for entry in entries
    )
    print_table(("name", "arms", "joints", "grippers"), rows)


def validate(
    robot: Annotated[
        str, typer.Argument(help="A built-in robot, a robot's file, or a bare MJCF or URDF.")
    ],
    out: Annotated[
        Path,
        path_option(metavar="PNG", help="The picture, or a folder to have NAME_frames.png."),
    ] = Path(),
    force: Annotated[
        bool, typer.Option("--force", help="Replace a file that is not an earlier such picture.")
    ] = False,
    json: Json = False,
) -> None:
    """Try a robot: its frames, home, reach, servo and grasp. Propose the keys that it lacks."""
    from demoforge._workflows.validate_robot import validate_robot

    result = validate_robot(robot, out=out, force=force)
    if json:
        print_json({"robot": result.robot, "valid": result.valid} | vars(result))
        raise typer.Exit(not result.valid)
    print_findings(result.passed, result.warnings, result.errors)
    if result.picture:
        print(f"The flange, tool and grasp frames are drawn in {plain(result.picture)}")
    if result.proposal:
        keys = {
            key.rpartition(".")[2]: None for arm in result.proposed_keys.values() for key in arm
        }
        print(f"\n# A proposed robot file. New in it: {', '.join(keys)}.")
        for error in result.proposal_errors:
            print(f"# Still wrong: {plain(error)}")
        if not result.proposal_errors:
            print("# With these keys, no check fails.")
        print(printable(result.proposal), end="")
    raise typer.Exit(not result.valid)
