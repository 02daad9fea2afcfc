"""Gathers what is to be uploaded in a folder of its own. The source is never changed."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.credits import PAPERS
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.confinement import confined
from demoforge_data.files.litter import is_litter
from demoforge_formats.hub.anonymity import OperatorNames, has_operator_fields
from demoforge_formats.hub.thrown_away import Included, KeptFiles, kept_files

README = "README.md"

_BAG = re.compile(
    r"(.*/)?(bags/.*|metadata\.yaml|[^/]*\.(mcap|db3|bag)(\.zstd|-wal|-shm)?)", re.DOTALL
)
# Only of these is it known where a name can be. Reports, for one, are full of names.
_UNDERSTOOD = re.compile(
    r"(failed/)?(metadata\.json|attempts\.jsonl|annotations/[^/]+\.json|assets/[0-9a-f]{64}"
    r"|takes/[^/]+/(vectors\.h5|depth\.h5|lidar\.h5|[^/]+\.mp4))"
)


@dataclass(frozen=True)
class UploadBundle:
    folder: Path
    files: list[str]
    left_out: list[str]
    names: OperatorNames
    """Those that must not appear in it."""
    kept: KeptFiles
    """Says what stays because the operator threw it away."""


def pack(
    source: Path | DatasetReader, scratch: Path, bags: bool, operators: bool, included: Included
) -> UploadBundle:
    """Gather the files to upload, all but the card, in a new folder of `scratch`.

    Those that need no change are links. `source` is a dataset, or the path of an export.
    """

    def is_wanted(name: str) -> bool:
        known = _UNDERSTOOD.fullmatch(name) or PAPERS.fullmatch(name)
        return bool(bags or not _BAG.fullmatch(name)) if operators else bool(known)

    found = _files(source.path if isinstance(source, DatasetReader) else source)
    kept = KeptFiles({name: path for name, path in found.items() if is_wanted(name)})
    if isinstance(source, DatasetReader):
        kept = kept_files(source, kept.files, scratch / "edited", included)
    files, folder = kept.files, scratch / "bundle"
    folder.mkdir()
    documents = {n: p for n, p in files.items() if not operators and has_operator_fields(Path(n))}
    # A note in a take that goes may name the operator of one that stays.
    names = OperatorNames(
        path
        for name, path in found.items()
        if not operators and is_wanted(name) and has_operator_fields(Path(name))
    )
    for name, path in files.items():
        if not name.isprintable():
            raise DemoforgeError(f"{str(path)!r} cannot be a name on the hub. Rename it.")
        # The reference rig lets its operator add a tag to a take's name.
        if names.occur_in(" ".join(re.findall(r"take_[0-9_]+([^/.]*)", name))):
            raise DemoforgeError(
                f"{path} has an operator's name in its path. Upload an export instead: "
                "demoforge dataset convert --to lerobot"
            )
        (destination := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name in documents:
            names.copy_without(path, destination)
        elif name != README:
            destination.symlink_to(path.absolute())
    left_out = sorted(found.keys() - files.keys())
    return UploadBundle(folder, sorted({*files, README}), left_out, names, kept)


def _is_shown(name: str) -> bool:
    return not (name.startswith(".") or is_litter(name))


def _files(source: Path) -> dict[str, Path]:
    """List the files by relative path. Hidden ones and litter stay out."""
    if source.is_file():
        return {source.name: source}

    def refuse(error: OSError) -> None:
        raise error

    files = {}
    for folder, folders, names in os.walk(source, onerror=refuse):
        folders[:] = [name for name in folders if _is_shown(name)]
        linked = [name for name in folders if Path(folder, name).is_symlink()]
        for name in (*linked, *filter(_is_shown, names)):
            relative = Path(folder, name).relative_to(source)
            if not (path := confined(source, relative)).is_file():
                raise DemoforgeError(f"{path} is not a plain file. Put a real copy in its place.")
            files[relative.as_posix()] = path
    return files
