"""Opens what a command's DATASET or SOURCE names. It is heavy: import it inside a command."""

from collections.abc import Sequence
from pathlib import Path

from demoforge_core.share import expand_home
from demoforge_data.catalog import find_dataset
from demoforge_data.dataset import Dataset
from demoforge_data.sources.base import Source
from demoforge_data.sources.formats import open_foreign


def open_any(
    query: str, mapping: Path | None = None, assets: Sequence[Path] = ()
) -> Dataset | Source:
    """A dataset by path, `latest` or prefix, or another tool's file or folder, in place.

    The reference rig's take folders are a `Dataset`.
    """
    if query and (source := open_foreign(expand_home(Path(query)))):
        return source
    return find_dataset(query)
