"""`demoforge camera board` and `demoforge camera calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json, print_warnings
from demoforge._workflows.usage import BOARD_SQUARE_MM, BOARD_SQUARES
from demoforge_core.text import plain

Squares = Annotated[str, typer.Option(metavar="AxD", help="The board's squares, across and down.")]
SquareSide = Annotated[
    float, typer.Option(min=5, max=200, metavar="MM", help="The side of a square, in millimetres.")
]


def board(
    out: Annotated[Path, options.path_option(metavar="PDF", help="The file.")] = Path("board.pdf"),
    squares: Squares = BOARD_SQUARES,
    square_mm: SquareSide = BOARD_SQUARE_MM,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Write a ChArUco board to print."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows.camera import camera_board

    with running_workflow():
        result = camera_board(out, squares=squares, square_mm=square_mm, force=force)
    if json:
        print_json(vars(result))
        return
    width, height = result.sheet_mm
    print(f"Wrote {plain(result.path)}, for a sheet of {width:.0f} x {height:.0f} mm or more.")
    print("Print it at 100%, check its ruler, and glue it to something flat and stiff.")


def calibrate(
    dataset: options.DatasetArgument = "latest",
    camera: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A camera to write; repeatable. By default, all."),
    ] = None,
    take: options.TakeFilter = None,
    robot: options.Robot = "",
    squares: Squares = BOARD_SQUARES,
    square_mm: SquareSide = BOARD_SQUARE_MM,
    intrinsics: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="Keep a camera_info file's lens; repeatable."),
    ] = None,
    keep_intrinsics: Annotated[
        bool, typer.Option("--keep-intrinsics", help="Keep the lenses that the takes hold.")
    ] = False,
    out: Annotated[
        Path, options.path_option(metavar="DIR", help="For each camera's NAME.yaml and NAME.png.")
    ] = Path("cameras"),
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Find cameras' lenses and poses, from a take that shows the board."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows.camera import calibrate_cameras

    with running_workflow() as progress:
        result = calibrate_cameras(
            dataset,
            cameras=camera or (),
            takes=take or (),
            robot=robot,
            squares=squares,
            square_mm=square_mm,
            intrinsics=_files_by_camera(intrinsics or [], camera or []),
            keep_intrinsics=keep_intrinsics,
            out=out,
            force=force,
            progress=progress,
        )
    print_warnings(f"camera {name!r} is left out: {why}" for name, why in result.left_out.items())
    print_warnings(result.warnings)
    if json:
        cameras = {
            name: vars(each) | {"camera": each.camera.model_dump(exclude={"fovy_deg"})}
            for name, each in result.cameras.items()
        }
        print_json(vars(result) | {"cameras": cameras})
        return
    for name, each in result.cameras.items():
        print(f"{name} is {each.summary()}")
        print(f"  Wrote {plain(result.files[name])}. Check it in {plain(result.pictures[name])}.")
    print("A task names a camera's file in place of its keys, as in `cameras: {NAME: FILE}`.")


def _files_by_camera(given: list[str], cameras: list[str]) -> dict[str, str]:
    """Read each NAME=FILE. With one --camera, the name may be left out."""
    files: dict[str, str] = {}
    for text in given:
        name, equals, file = text.partition("=")
        if not equals and len(cameras) != 1:
            raise typer.BadParameter(f"say whose it is: NAME={text}", param_hint="--intrinsics")
        files |= {name: file} if equals else {cameras[0]: text}
    return files
