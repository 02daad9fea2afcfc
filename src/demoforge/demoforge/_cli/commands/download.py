"""`demoforge dataset download`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.detaching import DryRun
from demoforge._cli.output import print_json, print_warnings
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge._workflows.download import DownloadRequest


def download(
    ref: Annotated[
        str, typer.Argument(metavar="SOURCE", help="hf://OWNER/NAME, ngc://ORG/NAME or an address.")
    ],
    extra: Annotated[
        list[str] | None, typer.Argument(metavar="ARGS", help="For the client, as they are.")
    ] = None,
    backend: Annotated[
        str | None,
        typer.Option(metavar="hf|ngc|url", help="The client, where the scheme does not say."),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="Names the dataset. By default, as the source."
        ),
    ] = None,
    out: options.Out = None,
    force: options.Force = False,
    detach: Annotated[
        bool, typer.Option("--detach", help="Run in the background, as a tracked run.")
    ] = False,
    dry_run: DryRun = False,
    json: options.Json = False,
) -> None:
    """Fetch a dataset with hf, ngc or curl. An archive is unpacked."""
    from demoforge._cli.progress import running_workflow
    from demoforge._workflows import download as workflow

    if ref.startswith("-"):
        raise typer.BadParameter(f"put the source before {ref!r} and the client's other options.")
    if dry_run or detach:
        wanted = workflow.DownloadRequest.of(ref, backend, name, extra or (), out)
        if dry_run:
            _print_dry_run(wanted.command(wanted.path), wanted.path, json)
        else:
            _detach(wanted, ref, force, json)
        return
    with running_workflow():
        result = workflow.download(
            ref, backend=backend, name=name, client_args=extra or (), out=out, force=force
        )
    if json:
        print_json({"path": result.path, "source": result.source, "status": result.status})
    else:
        print(plain(f"Downloaded {result.source} to {result.path}"))
    print_warnings(result.warnings)


def _print_dry_run(command: tuple[str, ...], out: Path, json: bool) -> None:
    if json:
        print_json({"run_id": None, "command": command, "path": out})
    else:
        print("Dry run — nothing was started:")
        print(f"  command: {plain(shlex.join(command))}\n  dest:    {plain(out)}")


def _detach(wanted: "DownloadRequest", ref: str, force: bool, json: bool) -> None:
    from demoforge._runs.starting import start

    job = wanted.background_job(ref, force)
    run, command, out = start(job), job.command, wanted.path
    if json:
        print_json({"run_id": run.id, "command": command, "path": out})
    else:
        print(f"Dataset download started: {plain(out)}")
        print(f"  Run: {run.id} — follow it with 'demoforge logs {run.id} -f'")
