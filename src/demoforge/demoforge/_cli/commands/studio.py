"""`demoforge studio`."""

from contextlib import suppress
from typing import Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import remark


def studio(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="DATASET | ARG:=VALUE",
            help="A dataset to review, or arguments for teleop_sim.",
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="P", help="The TCP port. 0 picks a free one.")
    ] = 8080,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="Serve beyond this machine, with HTTPS and a token."),
    ] = "127.0.0.1",
    robot: Annotated[
        str, typer.Option(metavar="R", help="What to draw for takes that hold no scene.")
    ] = "",
    task: options.TaskOption = None,
    descriptor: options.DescriptorOption = None,
    source_map: options.SourceMapOption = None,
) -> None:
    """Operate or review in a browser.

    Without a dataset, it joins the rig that is running, or else starts the simulation.
    """
    from demoforge._workflows.studio import open_review, operate
    from demoforge_studio.extra import check_extra

    check_extra()
    words = words or []
    if not host.strip():
        raise typer.BadParameter("--host needs an address.")
    if all(":=" in word for word in words):
        if descriptor or source_map:
            raise typer.BadParameter("--descriptor and --source-map are for reviewing a dataset.")
        given = [f"{name}:={value}" for name, value in (("task", task), ("robot", robot)) if value]
        raise typer.Exit(operate([*given, *words], host, port, remark))
    if len(words) > 1:
        raise typer.BadParameter("give one dataset, or only arguments of the form ARG:=VALUE.")
    review = open_review(words[0], host, port, robot, task, descriptor, source_map)
    print(f"The studio is at {review.server.url}", flush=True)
    with suppress(KeyboardInterrupt):
        review.run()
