"""Registers robomimic's files."""

from pathlib import Path
from typing import TYPE_CHECKING

from demoforge_data.dataset.foreign import TakeSource
from demoforge_formats.base import Format, ReadOptions
from demoforge_formats.imports.signatures import is_hdf5

if TYPE_CHECKING:
    from demoforge_formats.robomimic.writer import RobomimicExporter


class RobomimicFormat(Format):
    accepts = ("rate_hz", "quaternions")

    def open(self, path: Path, options: ReadOptions) -> TakeSource | None:
        if not is_hdf5(path):
            return None
        from demoforge_formats.robomimic.reader import open_robomimic
        from demoforge_formats.robosuite.source import with_scenes

        source = open_robomimic(path, options)
        return with_scenes(source, options) if source else None

    def exporter(self) -> "type[RobomimicExporter]":
        from demoforge_formats.robomimic.writer import RobomimicExporter

        return RobomimicExporter
