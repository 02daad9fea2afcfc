"""`demoforge dataset recover`."""

from dataclasses import asdict
from typing import Annotated

import typer

from demoforge._cli.options import Assets, DatasetArgument, Json, NoVideo
from demoforge._cli.output import plain, print_json, progress_bar, remark


def recover(
    dataset: DatasetArgument = "latest",
    no_video: NoVideo = False,
    video_size: Annotated[
        str,
        typer.Option(metavar="WxH", help="Of rendered videos. By default, as in the other takes."),
    ] = "",
    assets: Assets = None,
    json: Json = False,
) -> None:
    """Rebuild takes from bags after a crash, and say what was lost."""
    from demoforge._workflows.inputs import asset_folders
    from demoforge_data.dataset.camera_drift import FirstDay
    from demoforge_data.dataset.catalog import find_dataset
    from demoforge_data.video.h264 import Size
    from demoforge_record.take_builder.recovery import Recovery

    found, folders = find_dataset(dataset).whole(), asset_folders(assets or ())
    size: Size | None = Size.parse(video_size or "1280x720")
    if not video_size and (first := FirstDay.of(found)):
        camera = next(iter(first.meta.cameras.values()), None)
        wanted = not first.meta.simulated or any("no video" in p for p in first.meta.problems)
        size = Size(camera.width, camera.height) if camera else size if wanted else None
    with progress_bar() as bar:
        line = bar.add_task("recover", total=None)

        def show(done: int, total: int) -> None:
            bar.update(line, completed=done, total=total)

        takes = Recovery(found, None if no_video else size, folders, show).run()

    if json:
        listed = [{"name": each.pop("take")} | each for each in map(asdict, takes)]
        print_json({"path": found.path, "takes": listed})
    else:
        for take in takes:
            length = f", {take.duration_s:.1f} s, {take.verdict}" if take.verdict else ""
            print(plain(f"{take.take}: {take.outcome}{length}"))
            for text in take.lost:
                print(plain(f"  {text}"))
        print(f"{len(found.take_names())} take(s) are in {plain(found.path)}")
    if any(take.outcome == "partial" and take.verdict == "reject" for take in takes):
        remark(
            "A take that was cut off is rejected. To use it: demoforge dataset mark --take N --keep"
        )
    raise typer.Exit(any(take.outcome == "failed" for take in takes))
