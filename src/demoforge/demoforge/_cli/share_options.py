"""The argument and the option of a command that takes several datasets."""

from typing import Annotated

import typer

DatasetsArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="DATASET",
        help="One or more: a path, 'latest' (the default), or a name or prefix under ./datasets.",
    ),
]
SharesOption = Annotated[
    list[float] | None,
    typer.Option(
        "--share",
        metavar="S",
        help="Once for each dataset, in order: its share of the rows. By default, its size.",
    ),
]
