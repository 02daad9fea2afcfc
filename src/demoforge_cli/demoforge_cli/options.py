"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DatasetArgument = Annotated[
    str,
    typer.Argument(
        metavar="[DATASET]", help="A path, 'latest', or a unique name or prefix under ./datasets."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Takes = Annotated[int, typer.Option(min=1, metavar="N", help="How many successful takes to keep.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The new dataset. By default, a new folder under ./datasets."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace what is at --out.")]
NoVideo = Annotated[bool, typer.Option("--no-video", help="Store the signals only.")]
