"""A dataset's meshes and textures, each stored once under its hash."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from demoforge_core.documents import Asset
from demoforge_core.errors import DemoforgeError
from demoforge_data.durable import write_whole


class AssetStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, files: Iterable[bytes]) -> None:
        for content in files:
            path = self.folder / Asset.of(content).sha256
            if not path.is_file():
                write_whole(path, content)

    def read(self, name: str, asset: Asset) -> bytes:
        path = self.folder / asset.sha256
        try:
            content = path.read_bytes()
        except OSError as error:
            raise DemoforgeError(
                f"the asset {name} is missing: {path}: {error.strerror}."
            ) from None
        if Asset.of(content) != asset:
            raise DemoforgeError(f"the asset {name} was altered: {path} does not have that hash.")
        return content

    def read_all(self, manifest: Mapping[str, Asset]) -> dict[str, bytes]:
        return {name: self.read(name, asset) for name, asset in manifest.items()}
