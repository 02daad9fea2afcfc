"""Registers ALOHA's files."""

from pathlib import Path

from demoforge_data.dataset.foreign import TakeSource
from demoforge_formats.base import Format, ReadOptions
from demoforge_formats.demo_hdf5.folder import hdf5_files


class AlohaFormat(Format):
    accepts = ("rate_hz",)

    def open(self, path: Path, options: ReadOptions) -> TakeSource | None:
        if not (files := hdf5_files(path)):
            return None
        from demoforge_formats.aloha.reader import open_aloha

        return open_aloha(path, files, options)
