"""A dataset of synthetic images, ours or another generator's. It is counted, and never decoded."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.checks.findings import Issue, Validation
from demoforge_data.dataset.catalog import STILLS_FOLDERS, find_dataset
from demoforge_data.dataset.metadata import METADATA
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.confinement import confined
from demoforge_data.files.litter import is_litter

KIND = "synthetic"
RGB, *_MATCHED = STILLS_FOLDERS
FOLDERS = (*STILLS_FOLDERS, "metadata")


class SyntheticTree:
    """A folder of stills, with one subfolder for each writer."""

    def __init__(self, path: Path) -> None:
        self.path, self.fault = path, ""
        self.metadata: dict[str, Any] = {}
        try:
            stated = load_json(confined(path, METADATA).read_bytes(), METADATA)
            if not isinstance(stated, dict):
                raise DemoforgeError(f"{METADATA} is not a JSON object")
            self.metadata = stated
        except OSError as error:
            self.fault = f"{METADATA}: {error.strerror}"
        except DemoforgeError as error:
            self.fault = str(error)

    @classmethod
    def find(cls, query: str) -> "SyntheticTree | None":
        """Open the tree that `query` names, or return None if it names anything else."""
        try:
            if (dataset := find_dataset(query)).take_names():
                return None
        except DemoforgeError:
            return None
        tree = cls(dataset.path)
        has_images = any((dataset.path / folder).is_dir() for folder in STILLS_FOLDERS)
        return tree if has_images or tree.metadata.get("kind") == KIND else None

    @property
    def declared(self) -> int | None:
        episodes = self.metadata.get("episodes")
        return episodes if type(episodes) is int else None

    @property
    def produced(self) -> int:
        """Count the files of `rgb/`, or of the first writer if that was not among them."""
        return self.counts[self._first]

    @cached_property
    def counts(self) -> dict[str, int]:
        return {folder: self._count(folder) for folder in dict.fromkeys((*FOLDERS, *self._ours))}

    def elapsed_s(self) -> float | None:
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            created = datetime.fromisoformat(self.metadata["created"]).astimezone()
            return round((datetime.now().astimezone() - created).total_seconds(), 1)
        return None

    def validate(self) -> Validation:
        findings = [Issue(text, check="synthetic") for text in self._issues()]
        if (status := self.metadata.get("status", "complete")) != "complete":
            findings.append(Issue(f"its status is {status}", check="metadata", warning=True))
        return Validation(self.path, self.counts, findings)

    @cached_property
    def _ours(self) -> list[str]:
        """List the writers that `dataset render` was given."""
        writers = self.metadata.get("writers") if self.metadata.get("kind") == KIND else None
        return [str(name) for name in writers] if isinstance(writers, list) else []

    @property
    def _first(self) -> str:
        return RGB if RGB in self._ours or not self._ours else self._ours[0]

    def _issues(self) -> Iterator[str]:
        if self.fault or not self.metadata.get("name"):
            yield self.fault or f"{METADATA} has no name"
        counts = self.counts | {"episodes": self._count("episodes", deep=False)}
        first = self._first
        for folder in ("episodes", first):
            expected = folder in self._ours or (self.path / folder).is_dir()
            if expected and self.declared not in (None, counts[folder]):
                held = f"{folder}/ holds {counts[folder]}"
                yield f"metadata declares {self.declared} episode(s) but {held}"
        present = (folder for folder in _MATCHED if (self.path / folder).is_dir())
        for folder in dict.fromkeys((*present, *self._ours)):
            if counts[folder] != counts[first]:
                yield f"{folder}/ holds {counts[folder]} file(s) but {first}/ holds {counts[first]}"

    def _count(self, folder: str, deep: bool = True) -> int:
        """Count a folder's files, without the hidden ones that a file manager adds."""
        total = 0
        for _, folders, files in os.walk(confined(self.path, folder)):
            total += sum(map(_is_shown, files if deep else (*folders, *files)))
            folders[:] = [name for name in folders if deep and _is_shown(name)]
        return total


def _is_shown(name: str) -> bool:
    return name[0] != "." and not is_litter(name)


def refuse_images(dataset: DatasetReader) -> None:
    """Refuse a tree of stills where takes are needed."""
    if SyntheticTree(dataset.path).metadata.get("kind") == KIND:
        raise DemoforgeError(f"{dataset.path} holds images, and no takes. Name a dataset of takes.")
