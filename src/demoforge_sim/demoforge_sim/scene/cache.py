"""Keeps the meshes and textures that were converted for MuJoCo, under the hash of their content."""

import hashlib
from pathlib import Path

from demoforge_core.config.user_settings import cache_folder
from demoforge_core.errors import DemoforgeError
from demoforge_data.files.durable import write_whole


def model_cache() -> Path:
    folder = cache_folder() / "models"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DemoforgeError(
            f"{folder}: {error.strerror}. Set XDG_CACHE_HOME to a folder that can be written."
        ) from None
    return folder


def cached_file(content: bytes, suffix: str) -> Path:
    path = model_cache() / f"{hashlib.sha256(content).hexdigest()[:24]}{suffix}"
    if not (path.is_file() and path.read_bytes() == content):
        write_whole(path, content)
    return path
