"""Copies a source's demonstrations into a new dataset."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.credits import keep_credits
from demoforge_data.dataset.foreign import Source
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import Take
from demoforge_data.take.writer import save_take

# The reference rig lets its operator add a tag.
_OUR_NAME = re.compile(r"take_[0-9]{1,9}_[0-9]{8}_[0-9]{6}(_[a-z0-9_]{1,128})?")


@dataclass(frozen=True)
class Imported:
    takes: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why, by the name that each has in the source."""


def import_takes(
    source: Source,
    out: Path,
    task: str,
    advance: Callable[[], None] = lambda: None,
    video: bool = True,
) -> Imported:
    """One demonstration that cannot be read does not stop the rest."""
    result = Imported()
    provenance = {"format": source.format, "source": source.path.resolve().name}
    with DatasetOwner(
        out, task, "imported", "generating", **provenance, **source.provenance()
    ) as owner:
        keep_credits(source.path, out)
        for name in source.take_names():
            try:
                take = _named(source.read(name), f"{source.format}: {name}", owner.next_index())
                owner.dataset.assets.add(source.assets(take))
                annotation = source.annotation(name)
                take, film = (
                    (take, partial(source.film, name)) if video else (take.without_video(), None)
                )
                folder = save_take(owner.dataset, take, film)
            except DemoforgeError as error:
                result.unreadable[name] = str(error)
            else:
                if annotation != Annotation():
                    annotation.write(owner.dataset.annotation_file(folder.name))
                owner.note_in_bulk(owner.dataset.summary(folder.name))
                result.takes.append(folder.name)
            advance()
    return result


def _named(take: Take, origin: str, index: int) -> Take:
    meta = take.meta
    update: dict[str, object] = {"imported_from": origin}
    if not _OUR_NAME.fullmatch(meta.take_name):
        name = f"take_{index:02d}_{meta.started_at:%Y%m%d_%H%M%S}"
        update |= {"take_name": name, "take_index": index}
    return replace(take, meta=meta.model_copy(update=update))
