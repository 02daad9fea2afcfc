"""The boundary at which another recorder's `vectors.h5` is translated, so that it opens in place.

A translator is an entry point in the group `demoforge.recorders`. `demoforge_formats` has one.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from demoforge_core.plugins import installed_plugins
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.vectors.layout import Tables

if TYPE_CHECKING:
    from demoforge_data.take.vectors.stored import StoredTake


@dataclass(frozen=True)
class KnownFault:
    """Something that one of `validate`'s checks finds in the takes of a recorder, by habit."""

    check: str
    stream: str = ""
    """How the name of the stream ends. By default, it may be any."""
    is_warning: bool = False
    mended_by_import: bool = False
    affects_use: bool = True
    """Whether it would change an export, or what is generated from the take."""


class ForeignRecorder(Protocol):
    """Knows the quirks of a recorder that shares our layout.

    Its takes state no format version, and have no dataset metadata or assets beside them.
    """

    def translate(
        self, path: Path, sim_meta: str, tables: Tables
    ) -> tuple[TakeMeta, Tables] | None:
        """Give a take's meta and its tables as recorded, or None if it is not this recorder's."""

    def normalise(self, recorded: "StoredTake", shifted: Collection[str]) -> Take:
        """Rid a take of the quirks. The groups in `shifted` were retimed by hand."""

    def known_fault(self, check: str, stream: str) -> KnownFault | None:
        """Say whether a finding is one of the quirks."""


@cache
def foreign_recorders() -> list[ForeignRecorder]:
    return [plugin.load()() for plugin in installed_plugins("recorder").values()]
