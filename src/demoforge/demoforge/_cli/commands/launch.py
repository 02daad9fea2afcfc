"""`demoforge launch`."""

from typing import Annotated

import typer


def launch(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A built-in one, such as teleop_sim, or a path.")
    ],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="ARG:=VALUE", help="See --show-args.")
    ] = None,
    show_args: Annotated[
        bool, typer.Option("--show-args", "-s", help="List the file's arguments and exit.")
    ] = False,
) -> None:
    """Start a launch file, through `ros2 launch` where that exists."""
    from demoforge_ros import launch as launcher

    if show_args:
        print(launcher.describe_arguments(name))
    else:
        raise typer.Exit(launcher.launch(name, arguments or ()))
