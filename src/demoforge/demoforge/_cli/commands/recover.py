"""`demoforge dataset recover`."""

from dataclasses import asdict
from typing import Annotated

import typer

from demoforge._cli.options import Assets, DatasetArgument, Json, NoVideo
from demoforge._cli.output import print_json, remark
from demoforge_core.text import plain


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
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import recover as workflow
    from demoforge_data.dataset.reader import DatasetReader

    with running_workflow() as progress:
        result = workflow.recover(
            dataset,
            video=not no_video,
            video_size=video_size,
            assets=assets or (),
            progress=progress,
        )
    found, takes = DatasetReader(result.path), result.takes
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
    raise typer.Exit(any(take.unmended for take in takes))
