"""Where a new dataset goes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.metadata import Status
from demoforge_data.dataset.own_files import DatasetKind
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.output import Output


class DatasetOutput(Output):
    """An `Output` that is a dataset. It cannot go inside a dataset that it is made from."""

    def __init__(
        self,
        path: Path,
        force: bool = False,
        resume: bool | None = None,
        sources: Iterable[Path] = (),
    ) -> None:
        sources = list(sources)
        # One inside another would be uploaded along with it, or be read as a damaged take.
        refuse_inside(path, (source for source in sources if DatasetReader(source).has_metadata()))
        super().__init__(path, DatasetKind(), force, resume, sources)

    def refuse_partial_replacement(self, unreadable: Mapping[str, str]) -> None:
        """Keep the old dataset if the new one lacks a take. It may hold the only sound copy."""
        if unreadable and self.replaces:
            name, problem = next(iter(unreadable.items()))
            raise DemoforgeError(
                f"{len(unreadable)} take(s) could not be read, so {self.path} stays as it was. "
                f"To keep the rest, name a new --out. {name}: {problem}"
            )

    @contextmanager
    def owned(
        self,
        task: str,
        kind: str,
        status: Status = "generating",
        provenance: Mapping[str, str | int] | None = None,
        keys: Mapping[str, object] | None = None,
    ) -> Iterator[DatasetOwner]:
        """Write the dataset as its owner. It takes an old one's place if the block ends well."""
        with (
            self.writing() as folder,
            DatasetOwner(
                folder, task, kind, status, provenance=provenance, keys=keys, is_locked=True
            ) as owner,
        ):
            yield owner


def refuse_inside(out: Path, folders: Iterable[Path]) -> None:
    # A NUL, or a loop of links for which pathlib would raise, is for `Output` to report.
    if "\0" in str(out):
        return
    parents = Path(os.path.realpath(out)).parents
    for folder in folders:
        if folder.resolve() in parents:
            raise DemoforgeError(f"--out {out} is inside {folder}. Name a place beside it.")
