"""What a card says of a dataset, or of an export."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.reader import TAKES, DatasetReader
from demoforge_data.files.confinement import confined, open_hdf5
from demoforge_data.take.contents import VECTORS
from demoforge_data.take.meta import TakeMeta, parse_versioned
from demoforge_formats.base import ReadOptions
from demoforge_formats.demo_hdf5 import writer as hdf5
from demoforge_formats.hub.card import CardContents, tally
from demoforge_formats.imports.own_export import ExportProvenance
from demoforge_formats.lerobot.info import PROVENANCE, read_info, read_small
from demoforge_formats.registry import FORMATS, open_as_any_of

_ORIGINS = {
    "teleop": "teleoperated",
    "scripted": "made by a script",
    "generated": "generated from other takes",
    "policy": "made by a policy",
}


def describe_dataset(dataset: DatasetReader, files: Collection[str]) -> CardContents:
    """Describe those of a dataset's takes that are among the files to be sent."""
    metadata, sent = dataset.metadata(), set(files)
    names = [name for name in dataset.take_names() if f"{TAKES}/{name}/{VECTORS}" in sent]
    metas = list(map(dataset.meta, names))
    facts = {"Task": metadata.task} | (_of_takes(metas) if metas else {})
    facts["Status"] = "" if metadata.status == "complete" else metadata.status
    facts["Downloaded from"] = str(getattr(metadata, "source", ""))
    return CardContents(f"demoforge, {'takes' if metas else metadata.kind}", facts)


def open_export(path: Path) -> TakeSource | None:
    """Open a path that is in a format which we write, whoever wrote it."""
    if path.name == VECTORS:
        return None
    writable = (each for each in FORMATS.values() if each.exporter())
    return open_as_any_of(writable, path, ReadOptions())


def describe_export(source: TakeSource) -> CardContents:
    facts = {"Episodes": str(len(source.take_names()))}
    if ours := read_exported(source.path):
        facts |= {
            "Task": ours.task,
            "Robot": ours.robot,
            "Origin": _origins(episode.source for episode in ours.episodes),
            "Instructions": tally(episode.instruction for episode in ours.episodes),
            "Actions": f"{ours.definition.action} at {ours.definition.rate_hz:g} Hz",
        }
    if source.path.is_file():
        return CardContents(f"{source.format}, HDF5", facts)
    info = read_info(source.path)
    facts["Features"] = ", ".join(info.features)
    return CardContents(f"LeRobot {info.codebase_version}", facts, info.codebase_version)


def read_exported(path: Path) -> ExportProvenance | None:
    """Read what an export of ours says about itself. Return None for another tool's."""
    if path.is_file():
        with open_hdf5(path) as file:
            text = file["data"].attrs.get(hdf5.PROVENANCE) if "data" in file else None
    else:
        provenance = confined(path, PROVENANCE)
        text = read_small(provenance) if provenance.exists() else None
    return parse_versioned(ExportProvenance, text, str(path)) if text else None


def _of_takes(metas: Sequence[TakeMeta]) -> dict[str, str]:
    return {
        "Robot": tally(meta.robot for meta in metas),
        "Takes": f"{len(metas)}, {sum(meta.duration_s for meta in metas):.0f} s in all",
        "Origin": _origins(meta.source for meta in metas),
        "Simulated": str(sum(meta.simulated for meta in metas) or ""),
        "Successful": str(sum(bool(meta.task_success_at_stop) for meta in metas) or ""),
        "Rejected": str(sum(meta.verdict == "reject" for meta in metas) or ""),
        "Cameras": ", ".join(sorted({name for meta in metas for name in meta.cameras})),
        "Instructions": tally(meta.instruction for meta in metas),
    }


def _origins(sources: Iterable[str]) -> str:
    return tally(_ORIGINS.get(source, source) for source in sources)
