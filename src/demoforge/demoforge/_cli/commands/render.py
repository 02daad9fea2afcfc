"""`demoforge dataset render`."""

import time
from enum import StrEnum
from typing import Annotated

import typer
from rich import filesize

from demoforge._cli import options
from demoforge._cli.output import plain, print_json, progress_bar, remark


class _Quality(StrEnum):
    fast = "fast"
    high = "high"


def render(
    dataset: options.DatasetArgument = "latest",
    writers: Annotated[
        str,
        typer.Option(
            metavar="NAME,...",
            help="Any of rgb, depth, segmentation, normals, lidar, bounding_boxes, metadata and "
            "FILE.py:FUNCTION. By default, all but normals and lidar.",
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
    size: Annotated[
        str, typer.Option(metavar="WxH", help="Of each picture, in pixels.")
    ] = "640x360",
    quality: Annotated[_Quality, typer.Option(help="High has shadows.")] = _Quality.fast,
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
    options.check_resume(resume, force, out)
    if video and (captures or jpeg):
        raise typer.BadParameter(
            "--captures and --jpeg are for stills, and do not go with --video."
        )
    from demoforge._workflows.inputs import asset_folders
    from demoforge_data.dataset.catalog import find_dataset, refuse_inside
    from demoforge_data.video.h264 import Size
    from demoforge_sim.synthetic.plan import load_plan
    from demoforge_sim.synthetic.run import Render, Request

    request = Request(
        plan=load_plan(config, Size.parse(size), quality.value, seed),
        takes=take or (),
        cameras=camera or (),
        writers=[word for each in writers.split(",") if (word := each.strip())],
        captures=captures,
        variants=variants,
        video=video,
        jpeg=jpeg,
        assets=asset_folders(assets or ()),
        out=out,
        force=force,
        resume=resume,
        workers=workers,
        scheduler=scheduler,
    )
    began_s, source = time.monotonic(), find_dataset(dataset)
    if out:
        refuse_inside(out, source)
    run, bar = Render(source, request), progress_bar()
    line = bar.add_task("render", total=run.total, completed=run.total - run.left)
    if run.skipped:
        remark(f"Leaving out {len(run.skipped)} rejected take(s).")

    def started() -> None:
        remark(
            plain(f"{run.left:,} captures, about {filesize.decimal(run.estimate)}, by {run.driver}")
        )
        bar.start()

    try:
        run.run(started, lambda count: bar.advance(line, count))
    except BaseException:
        if bar.live.is_started:
            bar.stop()
            remark(options.how_to_resume(source.path, run.out))
        raise
    bar.stop()
    wall_s = round(time.monotonic() - began_s, 1)
    if json:
        made = {"captures": run.total, "cameras": run.job.cameras, "skipped": run.skipped}
        print_json({"path": run.out, **made, "renderer": run.driver, "wall_time_s": wall_s})
    else:
        print(f"The {'takes' if video else 'images'} are in {plain(run.out)}")
