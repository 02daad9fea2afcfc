"""A dataset's meshes and textures, each stored once under its hash."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import Asset
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import write_whole


class AssetStore:
    def __init__(self, dataset: Path) -> None:
        self._dataset = dataset
        self.folder = dataset / "assets"

    def add(self, files: Iterable[bytes]) -> None:
        for content in files:
            path = self._path(Asset.of(content))
            if not path.is_file():
                write_whole(path, content)

    def read(self, name: str, asset: Asset) -> bytes:
        path = self._path(asset)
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

    def _path(self, asset: Asset) -> Path:
        return confined(self._dataset, self.folder.name, asset.sha256)
