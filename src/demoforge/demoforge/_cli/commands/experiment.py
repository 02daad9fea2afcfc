"""`demoforge dataset generate`, `train` and `evaluate`, when they are given an experiment file."""

import os
from dataclasses import replace
from typing import Annotated

import typer

from demoforge._cli.options import Force, Json, Out
from demoforge._runs.detaching import DryRun, RunName
from demoforge._runs.job import NewDataset, slug
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError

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
    from demoforge._runs.experiments import DATASET_VARIABLE, Experiment, require_replicator
    from demoforge._runs.starting import submit
    from demoforge_data.dataset.catalog import new_path
    from demoforge_data.dataset.destination import DatasetOutput

    experiment = Experiment(file)
    if experiment.backend == "sim":
        require_replicator()
    count = ("--episodes", str(episodes)) if episodes else ()
    wanted = {"--record-images": images, "--record-depth": depth, "--record-lidar": lidar}
    job = experiment.job("dataset", (*count, *filter(wanted.get, wanted), *(words or ())), name)
    out = (out or new_path(slug(job.name))).absolute()
    folder = str(DatasetOutput(out, force, sources=[experiment.path, job.cwd]).location)
    details = {
        "generator": "replicator" if job.backend == "sim" else "script",
        "experiment": experiment.path.name,
        "backend": job.backend,
    } | ({"episodes": episodes} if episodes else {})
    job = replace(
        job,
        command=(*job.command, "--dataset-dir", folder),
        environment=job.environment | {DATASET_VARIABLE: folder},
        dataset=NewDataset(out, job.name, "experiment", "generating", details, force),
    )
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
    from demoforge._runs.experiments import DATASET_VARIABLE, Experiment
    from demoforge._runs.starting import submit
    from demoforge_data.dataset.catalog import find_dataset

    experiment = Experiment(file)
    path = dataset and (
        _existing(dataset) or str(find_dataset(dataset, images=True).path.absolute())
    )
    job = experiment.job("train", (*(("--dataset", path) if path else ()), *(words or ())), name)
    if path:
        job = replace(job, environment=job.environment | {DATASET_VARIABLE: path})
    submit(job, dry_run, json)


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
    from demoforge._runs.experiments import Experiment
    from demoforge._runs.starting import submit

    experiment, given = Experiment(file), list(words or ())
    if checkpoint is not None:
        if not (path := _existing(checkpoint)):
            raise DemoforgeError(f"--checkpoint {checkpoint}: no such file or folder.")
        given = ["--checkpoint", path, *given]
    submit(experiment.job("evaluate", given, name, "evaluate_script"), dry_run, json)


def _existing(given: str) -> str:
    """Make a path absolute, as the script runs elsewhere. It is empty if there is no such path."""
    path = expand_home(given).absolute()
    return str(path) if given and os.path.exists(path) else ""  # noqa: PTH110 (it may be too long)
