"""Where an export goes. It appears whole or not at all."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Protocol

from demoforge_data.dataset.destination import refuse_inside
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.output import Output
from demoforge_data.files.output_kind import FileTest, OutputKind


class ExportLayout(Protocol):
    """What a format says about the files that it writes."""

    suffix: ClassVar[str]

    @staticmethod
    def wrote(path: Path) -> bool: ...


class ExportKind(OutputKind):
    noun = "such an export"
    markers = ("meta",)

    def __init__(self, exporter: type[ExportLayout]) -> None:
        self._exporter, self.is_file = exporter, bool(exporter.suffix)

    def recognises(self, path: Path) -> bool:
        return self._exporter.wrote(path)

    def own_files(self, folder: Path) -> FileTest:
        pattern = re.compile(getattr(self._exporter, "files", ""))
        return lambda file: bool(pattern.fullmatch(file))


def export_output(
    out: Path, datasets: Sequence[DatasetReader], exporter: type[ExportLayout], force: bool
) -> Output:
    sources = []
    for dataset in datasets:
        if dataset.has_metadata():
            sources.append(dataset.path)
        else:
            # A folder that merely has takes in it may hold anything else too.
            sources += [dataset.take_folder(name) for name in dataset.take_names()]
    refuse_inside(out, sources)
    return Output(out, ExportKind(exporter), force, sources=sources)
