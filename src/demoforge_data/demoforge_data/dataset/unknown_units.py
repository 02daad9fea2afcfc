"""Refuses a dataset's unknown values, with the mapping and the command that mend them."""

import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress

from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.units.proposal import evenly_spaced, propose_mapping
from demoforge_data.take.units.stated import STREAMS, Quantity
from demoforge_data.take.units.unknown import UnknownUnitsError, all_unknown, unknown_values


def unknown_by_take(
    dataset: DatasetReader, names: Sequence[str], needed: Collection[Quantity] = STREAMS
) -> dict[str, list[str]]:
    """List what is unknown in each take that has anything unknown, and that can be read."""
    found = {}
    for name in names:
        with suppress(DemoforgeError):
            if unknown := unknown_values(dataset.recorded_meta(name), needed):
                found[name] = unknown
    return found


def require_known_takes(
    dataset: DatasetReader,
    names: Sequence[str],
    purpose: str,
    needed: Collection[Quantity] = STREAMS,
) -> None:
    """Do as `require_known` does, for takes of a dataset."""
    if found := unknown_by_take(dataset, names, needed):
        raise refusal(dataset, list(found), purpose, all_unknown(found.values()))


def refusal(
    dataset: DatasetReader, names: Sequence[str], purpose: str, unknown: Sequence[str]
) -> UnknownUnitsError:
    """Make the error, with a mapping that is proposed from these takes."""
    path = shlex.quote(str(dataset.path))
    return UnknownUnitsError.of(
        plain(dataset.path), purpose, unknown, proposed_mapping(dataset, names), plain(path)
    )


def proposed_mapping(dataset: DatasetReader, names: Sequence[str]) -> str:
    takes = []
    for name in evenly_spaced(names):
        with suppress(DemoforgeError):
            takes.append(dataset.stored(name).take())
    return propose_mapping(takes)
