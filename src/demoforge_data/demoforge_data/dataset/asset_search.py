"""Finds a scene's meshes and textures by hash, where a take came without them."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import Asset
from demoforge_data.dataset.assets import AssetStore

_NAMED = 3


class AssetSearch(AssetStore):
    """Looks in a dataset's own assets, and then for any file under `folders`, by its hash."""

    def __init__(self, dataset: Path, folders: Sequence[Path]) -> None:
        super().__init__(dataset)
        self._folders = folders

    def find(self, name: str, asset: Asset) -> bytes | None:
        if os.path.lexists(self.folder / asset.sha256):
            return self.read(name, asset)
        for path in self._by_size.get(asset.bytes, ()):
            with suppress(OSError):
                if Asset.of(content := path.read_bytes()) == asset:
                    return content
        return None

    def read_all(self, manifest: Mapping[str, Asset]) -> dict[str, bytes]:
        found = {name: self.find(name, asset) for name, asset in manifest.items()}
        if missing := [name for name, content in found.items() if content is None]:
            raise DemoforgeError(not_found(missing))
        return {name: content for name, content in found.items() if content is not None}

    @cached_property
    def _by_size(self) -> dict[int, list[Path]]:
        """The folders' files by size, so that only those of the right size are hashed."""
        files = defaultdict(list)
        for folder in self._folders:
            for parent, _, names in os.walk(folder):
                for path in (Path(parent, name) for name in names):
                    with suppress(OSError):
                        if path.is_file():
                            files[path.stat().st_size].append(path)
        return files


def not_found(names: Sequence[str]) -> str:
    shown = ", ".join([*names[:_NAMED], "..."] if len(names) > _NAMED else names)
    return (
        f"{len(names)} asset(s) of the scene are missing from the dataset and the installed "
        f"models: {shown}. Name a folder that has them with --assets."
    )
