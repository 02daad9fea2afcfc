"""`demoforge dataset render`."""

import time
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import print_json
from demoforge_core.text import plain


def render(
    dataset: options.DatasetArgument = "latest",
    writers: Annotated[
        str,
        typer.Option(
            metavar="NAME,...",
            help="Any of rgb, depth, segmentation, normals, motion_vectors, lidar, bounding_boxes, "
            "metadata and FILE.py:FUNCTION. By default, all but normals, motion_vectors and lidar.",
        ),
    ] = "",
    captures: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Evenly spaced frames of each take. By default, all."
        ),
    ] = None,
    camera: Annotated[
        list[str] | None, typer.Option(metavar="CAM", help="Only this camera. Repeatable.")
    ] = None,
    size: Annotated[str, typer.Option(metavar="WxH", help="Of each image, in pixels.")] = "640x360",
    quality: Annotated[
        options.RenderQuality, typer.Option(help="High has shadows, and needs OpenGL.")
    ] = options.RenderQuality.fast,
    config: Annotated[
        str | None,
        typer.Option(metavar="YAML", help="Randomisers and new cameras: a file, or `varied`."),
    ] = None,
    variants: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="K", help="Randomised versions of each take.")
    ] = 1,
    seed: Annotated[
        int, typer.Option(min=0, max=options.MAX_SEED, metavar="S", help="Seeds the randomisers.")
    ] = 0,
    video: Annotated[bool, typer.Option("--video", help="Make new takes, not stills.")] = False,
    jpeg: Annotated[bool, typer.Option("--jpeg", help="Write rgb as JPEG, not PNG.")] = False,
    task: Annotated[
        str | None, typer.Option(metavar="TASK", help="The scene for takes that hold only poses.")
    ] = None,
    robot: Annotated[
        str | None, typer.Option(metavar="ROBOT", help="In place of that task's own.")
    ] = None,
    take: options.TakeFilter = None,
    assets: options.Assets = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    out: options.Out = None,
    force: options.Force = False,
    resume: options.Resume = False,
    json: options.Json = False,
) -> None:
    """Draw takes again, as labelled images or with new videos."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import render as workflow

    began_s = time.monotonic()
    with running_workflow() as progress:
        result = workflow.render(
            dataset,
            task=task,
            robot=robot,
            takes=take or (),
            cameras=camera or (),
            writers=[word.strip() for word in writers.split(",") if word.strip()],
            captures=captures,
            size=size,
            quality=quality.value,
            config=config,
            variants=variants,
            seed=seed,
            video=video,
            jpeg=jpeg,
            assets=assets or (),
            workers=workers,
            scheduler=scheduler,
            out=out,
            force=force,
            resume=resume,
            progress=progress,
        )
    if json:
        print_json(vars(result) | {"wall_time_s": round(time.monotonic() - began_s, 1)})
    else:
        print(f"The {'takes' if video else 'images'} are in {plain(result.path)}")
