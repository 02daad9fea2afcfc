"""`demoforge dataset generate`, `train` and `evaluate`, when they are given an experiment file."""

from typing import Annotated

import typer

from demoforge._cli.detaching import DryRun, RunName
from demoforge._cli.options import Force, Json, Out

_File = Annotated[str, typer.Argument(metavar="EXPERIMENT.yaml", help="It names the script.")]
_Words = Annotated[
    list[str] | None, typer.Argument(metavar="ARGS", help="The script gets them as they are.")
]
# So that it does not reach the script.
_Detach = Annotated[bool, typer.Option("--detach", hidden=True)]


def generate(
    file: _File,
    words: _Words = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Passed on, and kept in metadata.json.")
    ] = None,
    images: Annotated[bool, typer.Option("--record-images", help="Passed on.")] = False,
    depth: Annotated[bool, typer.Option("--record-depth", help="Passed on.")] = False,
    lidar: Annotated[bool, typer.Option("--record-lidar", help="Passed on.")] = False,
    name: RunName = None,
    out: Out = None,
    force: Force = False,
    dry_run: DryRun = False,
    json: Json = False,
    _: _Detach = True,
) -> None:
    """Run an experiment's script in the background, to fill a new dataset."""
    from demoforge._cli.submit import submit
    from demoforge._runs.experiment_jobs import generation_job

    wanted = {"--record-images": images, "--record-depth": depth, "--record-lidar": lidar}
    flags = [flag for flag, is_given in wanted.items() if is_given]
    job = generation_job(file, [*flags, *(words or ())], name, episodes, out, force)
    submit(job, dry_run, json, "Dataset generation started")


def train(
    file: _File,
    words: _Words = None,
    dataset: Annotated[
        str | None,
        typer.Option(
            metavar="DATASET", help="A path, 'latest' or a name. Passed on as a full path."
        ),
    ] = None,
    name: RunName = None,
    dry_run: DryRun = False,
    json: Json = False,
    _: _Detach = True,
) -> None:
    """Run an experiment's script in the background."""
    from demoforge._cli.submit import submit
    from demoforge._runs.experiment_jobs import training_job

    submit(training_job(file, words or (), name, dataset), dry_run, json)


def evaluate(
    file: _File,
    words: _Words = None,
    checkpoint: Annotated[
        str | None, typer.Option(metavar="PATH", help="Passed on as a full path.")
    ] = None,
    name: RunName = None,
    dry_run: DryRun = False,
    json: Json = False,
    _: _Detach = True,
) -> None:
    """Run an experiment's evaluate_script in the background."""
    from demoforge._cli.submit import submit
    from demoforge._runs.experiment_jobs import evaluation_job

    submit(evaluation_job(file, words or (), name, checkpoint), dry_run, json)
