"""Where an export goes. What was there stays until the new one is whole."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, Protocol

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.owner import refuse_overlap
from demoforge_data.dataset.reader import Dataset
from demoforge_data.files.durable import PARTIAL, remove, staged


class Format(Protocol):
    suffix: ClassVar[str]

    @staticmethod
    def wrote(path: Path) -> bool: ...


def check_destination(out: Path, dataset: Dataset, exporter: type[Format], force: bool) -> None:
    # A folder that merely has takes in it may hold anything else too.
    sources = [dataset.path]
    if not dataset.has_metadata():
        sources = [dataset.take_folder(name) for name in dataset.take_names()]
    try:
        refuse_overlap(out, *sources)
        if any(out.resolve().is_relative_to(source.resolve()) for source in sources):
            raise DemoforgeError(f"--out {out} is inside the dataset. Name a place beside it.")
        if file := next((parent for parent in out.parents if parent.is_file()), None):
            raise DemoforgeError(f"--out {out}: {file} is a file, not a folder.")
        if not out.exists() or (not exporter.suffix and out.is_dir() and not any(out.iterdir())):
            return
    except (OSError, RuntimeError) as error:
        problem = getattr(error, "strerror", error)
        raise DemoforgeError(f"{out}: cannot be written ({problem}).") from None
    if not exporter.wrote(out):
        raise DemoforgeError(
            f"{out} exists and is not such an export, so even --force leaves it. "
            f"Name a new {'file' if exporter.suffix else 'folder'}."
        )
    if not force:
        raise DemoforgeError(f"{out} exists. Name a new one, or replace it with --force.")


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """As `staged`, for a destination that has been checked."""
    out = out.resolve()
    old = out.with_name(f".{out.name}.{os.getpid()}.old")
    try:
        with staged(out) as partial:
            _remove_abandoned(out)
            yield partial
            if out.is_dir():
                out.rename(old)
    finally:
        if os.path.lexists(old):
            if out.exists():
                remove(old)
            else:
                old.rename(out)


def _remove_abandoned(out: Path) -> None:
    """What exports to the same place left when they were killed."""
    for partial in out.parent.glob(f".{glob.escape(out.name)}.*{PARTIAL}"):
        process = partial.name.removeprefix(f".{out.name}.").removesuffix(PARTIAL)
        if process.isdecimal() and not _is_running(int(process)):
            remove(partial)


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    except (PermissionError, OverflowError):
        pass
    return True
