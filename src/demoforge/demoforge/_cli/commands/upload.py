"""`demoforge dataset upload`."""

from typing import Annotated

import typer

from demoforge._cli.options import Json
from demoforge._cli.output import print_json, print_warnings
from demoforge_core.text import plain

_MAX_LISTED = 5


def upload(
    target: Annotated[str, typer.Argument(metavar="hf://OWNER/NAME", help="The repository.")],
    dataset: Annotated[
        str, typer.Argument(metavar="DATASET", help="A dataset, or the path of an export.")
    ] = "latest",
    public: Annotated[bool, typer.Option("--public", help="Let anyone see it.")] = False,
    no_bags: Annotated[bool, typer.Option("--no-bags", help="Leave out the bags.")] = False,
    no_operators: Annotated[
        bool,
        typer.Option("--no-operators", help="Leave out operators' names, and so bags and reports."),
    ] = False,
    include_rejected: Annotated[
        bool, typer.Option("--include-rejected", help="Send rejected takes too.")
    ] = False,
    include_discarded: Annotated[
        bool,
        typer.Option("--include-discarded", help="Send discarded bags and trimmed-off parts too."),
    ] = False,
    licence: Annotated[
        str, typer.Option("--license", metavar="ID", help="For the card, such as cc-by-4.0.")
    ] = "",
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier upload.")] = False,
    json: Json = False,
) -> None:
    """Put a dataset or an export on Hugging Face.

    It is private unless you give --public, and gets a dataset card. Nothing that the operator
    threw away is sent.
    """
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import upload as workflow

    if "://" in dataset:
        target, dataset = dataset, target
    with running_workflow():
        result = workflow.upload(
            target,
            dataset,
            public=public,
            bags=not no_bags,
            operators=not no_operators,
            include_rejected=include_rejected,
            include_discarded=include_discarded,
            license=licence,
            force=force,
        )
    print_warnings(result.warnings)
    if json:
        print_json(
            {"repo": result.repo, "url": result.url, "private": result.private, "tag": result.tag}
            | {"written": result.files, "skipped": result.skipped}
        )
        return
    if result.skipped:
        places = list(dict.fromkeys("".join(name.partition("/")[:2]) for name in result.skipped))
        more = ", ..." if len(places) > _MAX_LISTED else ""
        listed = ", ".join(places[:_MAX_LISTED])
        print(plain(f"Left out {len(result.skipped)} file(s): {listed}{more}"))
    tagged = f", tagged {result.tag}" if result.tag else ""
    seen = "private" if result.private else "public"
    print(plain(f"Uploaded {len(result.files)} file(s) to {result.url} ({seen}{tagged})"))
