"""`demoforge dataset download`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from demoforge._cli import options
from demoforge._cli.output import plain, print_json, remark
from demoforge._runs.detaching import OWN_PATIENCE_S, DryRun

if TYPE_CHECKING:
    from demoforge._workflows.sharing.downloading import Download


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
    from demoforge._runs.starting import slug
    from demoforge._workflows.sharing.downloading import Download
    from demoforge_data.dataset.catalog import new_path
    from demoforge_formats.hub.references import parse_reference

    if ref.startswith("-"):
        raise typer.BadParameter(f"put the source before {ref!r} and the client's other options.")
    reference = parse_reference(ref, backend)
    wanted = Download(reference, slug((name or reference.name).replace("_", "-")), extra or ())
    out = (out or new_path(wanted.name)).absolute()
    if dry_run:
        _print_dry_run(wanted.command(out), out, json)
        return
    wanted.check(out, force)
    if detach:
        _detach(wanted, ref, out, force, json)
    else:
        _run(wanted, out, force, json)


def _print_dry_run(command: tuple[str, ...], out: Path, json: bool) -> None:
    if json:
        print_json({"run_id": None, "command": command, "path": out})
    else:
        print("Dry run — nothing was started:")
        print(f"  command: {plain(shlex.join(command))}\n  dest:    {plain(out)}")


def _detach(wanted: "Download", ref: str, out: Path, force: bool, json: bool) -> None:
    from demoforge._runs.job import Job, own_command
    from demoforge._runs.starting import start
    from demoforge_data.dataset.metadata import METADATA

    backend = wanted.reference.backend
    words = ["--backend", backend, "--name", wanted.name, "--out", str(out), *["--force"] * force]
    command = own_command("dataset", "download", *words, "--", ref, *wanted.extra)
    ready = out / METADATA
    run = start(
        Job(wanted.name, "dataset", command, backend, ready=ready, patience_s=OWN_PATIENCE_S)
    )
    if json:
        print_json({"run_id": run.id, "command": command, "path": out})
    else:
        print(f"Dataset download started: {plain(out)}")
        print(f"  Run: {run.id} — follow it with 'demoforge logs {run.id} -f'")


def _run(wanted: "Download", out: Path, force: bool, json: bool) -> None:
    from demoforge._workflows.sharing.downloaded import readable_in
    from demoforge_data.dataset.reader import Dataset

    try:
        metadata = wanted.run(out, force)
    except KeyboardInterrupt:
        remark("Interrupted. The download is not complete.")
        raise
    source, dataset = wanted.reference.source, Dataset(out)
    if json:
        print_json({"path": out, "source": source, "status": metadata.status})
    else:
        print(plain(f"Downloaded {source} to {out}"))
    if metadata.status != "complete":
        remark(f"Warning: its maker left it with the status {metadata.status}.")
    elif not (dataset.take_names() or readable_in(dataset)):
        remark("Warning: it holds no takes, bag, LeRobot folder or HDF5 file.")
