"""Whether the folders that demoforge fills can be written, and have room."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from rich.filesize import decimal

from demoforge._doctor.finding import Finding
from demoforge_core.config.user_settings import load_settings

_FULL_BYTES = 200 * 10**6
# A thousand generated takes without video need about 2 GB.
_LOW_BYTES = 5 * 10**9


def check() -> Iterator[Finding]:
    paths = load_settings().paths
    yield _folder("datasets", paths.datasets.absolute(), _LOW_BYTES)
    yield _folder("runs", paths.runs.absolute(), _FULL_BYTES)


def _folder(key: str, path: Path, low_bytes: int) -> Finding:
    name, move = f"paths.{key}", f"name another folder: `demoforge config set paths.{key} DIR`."
    nearest = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
    if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        detail = f"{nearest} is not a folder that you may write in"
        return Finding(name, "issue", detail, f"Mend that, or {move}")
    free = shutil.disk_usage(nearest).free
    detail = f"{decimal(free)} free at {path}"
    if free >= low_bytes:
        return Finding(name, "ok", detail)
    return Finding(
        name, "issue" if free < _FULL_BYTES else "warning", detail, f"Make room, or {move}"
    )
