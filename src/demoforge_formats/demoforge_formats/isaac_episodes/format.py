"""Registers the files of Isaac Sim's episode recorder."""

from pathlib import Path
from typing import TYPE_CHECKING

from demoforge_data.dataset.foreign import TakeSource
from demoforge_formats.base import Format, ReadOptions
from demoforge_formats.imports.signatures import is_hdf5

if TYPE_CHECKING:
    from demoforge_formats.isaac_episodes.exporter import EpisodesExport


class EpisodesFormat(Format):
    def open(self, path: Path, options: ReadOptions) -> TakeSource | None:
        if not is_hdf5(path):
            return None
        from demoforge_formats.isaac_episodes.importer import open_episodes

        return open_episodes(path)

    def exporter(self) -> "type[EpisodesExport]":
        from demoforge_formats.isaac_episodes.exporter import EpisodesExport

        return EpisodesExport
