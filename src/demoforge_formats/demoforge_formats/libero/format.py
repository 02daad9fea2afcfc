"""Registers LIBERO's files."""

from pathlib import Path

from demoforge_data.dataset.foreign import TakeSource
from demoforge_formats.base import Format, ReadOptions
from demoforge_formats.demo_hdf5.folder import hdf5_files


class LiberoFormat(Format):
    accepts = ("rate_hz",)

    def open(self, path: Path, options: ReadOptions) -> TakeSource | None:
        if not (files := hdf5_files(path)):
            return None
        from demoforge_formats.libero.reader import open_libero

        return open_libero(path, files, options)
