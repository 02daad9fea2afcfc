"""Tells a user when a run will make the same takes as another."""

from contextlib import suppress
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.catalog import list_datasets
from demoforge_generate.run.job import GenerationJob


def repeat_warnings(job: GenerationJob, out: Path, seed_is_default: bool) -> list[str]:
    """Name the datasets that this job has already filled, or say that a default seed repeats.

    They are looked for beside `out`, and in the datasets folder.
    """
    same = {"seed": job.seed, "layout": job.layout, "task_and_sources": job.fingerprint()}
    twins = set()
    for dataset in [*list_datasets(out.parent), *list_datasets()]:
        with suppress(DemoforgeError):
            if same.items() <= dataset.metadata().provenance.items():
                twins.add(dataset.path.resolve())
    twins.discard(out.resolve())
    if twins:
        return [
            f"this run repeats the takes of {', '.join(map(str, sorted(twins)))}, which has the "
            f"same sources, layout and seed ({job.seed}). For new takes, give another --seed"
        ]
    if seed_is_default:
        return [
            f"the seed is the task's default, {job.seed}, so every run like this one makes the "
            "same takes. For other takes, give --seed"
        ]
    return []
