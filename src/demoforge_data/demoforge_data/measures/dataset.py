"""Measures a dataset's takes, reading only those that have changed since the last time."""

from collections.abc import Mapping, Sequence

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.take_cache import TakeCache, fingerprint
from demoforge_data.measures.definitions import TakeMeasures
from demoforge_data.measures.peers import with_peer_distances
from demoforge_data.measures.take import MeasuredTake, measure_take


def measure_takes(
    dataset: DatasetReader,
    names: Sequence[str],
    with_peers: bool = True,
    measured: Mapping[str, MeasuredTake] | None = None,
) -> dict[str, TakeMeasures]:
    """Give these takes' measures. None of an unreadable take's is known.

    Args:
        with_peers: Whether to find `peer_distance`, which needs every take of the dataset.
        measured: The takes that the caller has measured already.
    """
    whole, found = dataset.whole(), dict(measured or {})
    cache = TakeCache[MeasuredTake](whole, "measures")
    try:
        for name in whole.take_names() if with_peers else names:
            if name not in found:
                files = fingerprint(whole, name)
                found[name] = cache.get(name, files) or read_measured(whole, name)
                cache.put(name, files, found[name])
    finally:
        cache.save()
    if not with_peers:
        return {name: found[name].measures for name in names}
    completed = with_peer_distances(found)
    return {name: completed.get(name, TakeMeasures()) for name in names}


def read_measured(dataset: DatasetReader, name: str) -> MeasuredTake:
    try:
        take = dataset.read(name, lean=True)
        is_whole = not dataset.annotation(name).retimes()
        return measure_take(take, take if is_whole else dataset.stored(name).take())
    except DemoforgeError:
        return MeasuredTake(TakeMeasures())
