"""All that the layers below learn of the reference rig, through the entry point of this class."""

from collections.abc import Collection
from pathlib import Path

from demoforge_data.take.contents import Take
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.vectors import StoredTake, layout
from demoforge_data.take.vectors.foreign_recorder import KnownFault
from demoforge_data.take.vectors.layout import STAMP, Tables
from demoforge_formats.reference_rig.normalisation import normalise
from demoforge_formats.reference_rig.vectors import describe, without_blanks

_KNOWN_FAULTS = (
    # It always stamps its leader on another clock, and nothing here reads those stamps.
    KnownFault("mixed_clocks", f"{layout.ARM_GROUPS['leader'].name}/{STAMP}", is_warning=True),
    KnownFault("unequal_columns", mended_by_import=True),
    KnownFault("stale_layout", mended_by_import=True),
    # Its cameras are slower than its videos say, but frames are used by their times.
    KnownFault("video_rate", mended_by_import=True, affects_use=False),
    KnownFault("wrong_rate", layout.FRAMES, affects_use=False),
)


class ReferenceRig:
    def translate(
        self, path: Path, sim_meta: str, tables: Tables
    ) -> tuple[TakeMeta, Tables] | None:
        if layout.ARM_GROUPS["joints"].name not in tables:
            return None
        meta = describe(path, sim_meta, tables)
        return meta, {name: without_blanks(table) for name, table in tables.items()}

    def normalise(self, recorded: StoredTake, shifted: Collection[str]) -> Take:
        return normalise(recorded, shifted)

    def known_fault(self, check: str, stream: str) -> KnownFault | None:
        found = (f for f in _KNOWN_FAULTS if f.check == check and stream.endswith(f.stream))
        return next(found, None)
