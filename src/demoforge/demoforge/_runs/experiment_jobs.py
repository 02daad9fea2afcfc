"""Makes the jobs that run an experiment's script to generate, train or evaluate."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from demoforge._runs.experiments import DATASET_VARIABLE, Experiment, require_replicator
from demoforge._runs.job import BackgroundJob, NewDataset, slug
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.catalog import find_dataset, new_path
from demoforge_data.dataset.destination import DatasetOutput


def generation_job(
    file: str,
    words: Sequence[str],
    name: str | None,
    episodes: int | None,
    out: Path | None,
    force: bool,
) -> BackgroundJob:
    """Make the job whose script fills a new dataset."""
    experiment = Experiment(file)
    if experiment.backend == "sim":
        require_replicator()
    count = ("--episodes", str(episodes)) if episodes else ()
    job = experiment.job("dataset", (*count, *words), name)
    out = (out or new_path(slug(job.name))).absolute()
    folder = str(DatasetOutput(out, force, sources=[experiment.path, job.cwd]).location)
    details = {
        "generator": "replicator" if job.backend == "sim" else "script",
        "experiment": experiment.path.name,
        "backend": job.backend,
    } | ({"episodes": episodes} if episodes else {})
    return replace(
        job,
        command=(*job.command, "--dataset-dir", folder),
        environment=job.environment | {DATASET_VARIABLE: folder},
        dataset=NewDataset(out, job.name, "experiment", "generating", details, force),
    )


def training_job(
    file: str, words: Sequence[str], name: str | None, dataset: str | None
) -> BackgroundJob:
    experiment = Experiment(file)
    if not dataset:
        return experiment.job("train", words, name)
    path = _existing(dataset) or str(find_dataset(dataset, images=True).path.absolute())
    job = experiment.job("train", ("--dataset", path, *words), name)
    return replace(job, environment=job.environment | {DATASET_VARIABLE: path})


def evaluation_job(
    file: str, words: Sequence[str], name: str | None, checkpoint: str | None
) -> BackgroundJob:
    experiment = Experiment(file)
    if checkpoint is not None:
        path = _existing(checkpoint)
        if not path:
            raise DemoforgeError(f"--checkpoint {checkpoint}: no such file or folder.")
        words = ("--checkpoint", path, *words)
    return experiment.job("evaluate", words, name, "evaluate_script")


def _existing(given: str) -> str:
    """Make a path absolute, as the script runs elsewhere. It is empty if there is no such path."""
    path = expand_home(given).absolute()
    return str(path) if given and os.path.exists(path) else ""  # noqa: PTH110 (it may be too long)
