"""Runs every check over a dataset, or over another tool's where it lies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import files, listing
from demoforge_data.checks.consolidation import consolidate
from demoforge_data.checks.findings import CheckedTake, Issue, Skipped, Validation
from demoforge_data.checks.images import sample_images, sample_video
from demoforge_data.checks.meaning import TakeWitnesses
from demoforge_data.checks.tally import FindingTally, TakeFindings, check_signals
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.checks.videos import TakeVideos
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.annotations import Marks
from demoforge_data.take.contents import VECTORS, VIDEO, Take
from demoforge_data.take.vectors import StoredTake

_DEFAULTS = Thresholds()
_NOT_DECODED = [
    Skipped(check, "the videos were not decoded")
    for check in ("black_video", "frozen_video", "video_motion", "swapped_cameras", "flipped_video")
]


# Damaged numbers are reported by name, not as NumPy's warnings about them.
@np.errstate(all="ignore")
def validate(
    dataset: DatasetReader,
    names: Sequence[str] | None = None,
    thresholds: Thresholds = _DEFAULTS,
    decode: bool = True,
    advance: Callable[[], None] = lambda: None,
    as_recorded: bool = False,
) -> Validation:
    """Run every check over a dataset.

    Args:
        names: The takes to check. What is wrong with the others is left out.
        decode: Whether to look at what the videos show.
        as_recorded: Whether to judge each take whole, with no trim, shift or rejection to hide
            a fault. All of those can be undone.
    """
    tally, checker = FindingTally(thresholds, as_recorded), TakeChecker(dataset, thresholds)
    for name in dataset.take_names() if names is None else names:
        tally.add(checker.check(name, decode, as_recorded)[0])
        advance()
    overall = listing.metadata(dataset, tally.has_ours)
    if names is not None:
        others = set(dataset.take_names()) - set(names)
        overall = (issue for issue in overall if issue.take not in others)
    return tally.close(dataset.path, overall, assets=len(checker.assets))


class TakeChecker:
    """Runs the checks that need only one take of a dataset."""

    def __init__(self, dataset: DatasetReader, thresholds: Thresholds = _DEFAULTS) -> None:
        self._dataset, self._thresholds = dataset, thresholds
        self.assets = listing.AssetAudit(dataset)

    @np.errstate(all="ignore")
    def check(
        self, name: str, decode: bool, as_recorded: bool = False
    ) -> tuple[TakeFindings, CheckedTake | None]:
        """Give a take's findings, and the take if it can be read. See `validate`."""
        dataset = self._dataset
        file, found = f"annotations/{name}.json", list(files.checksums(dataset, name))
        try:
            marks: Marks = dataset.annotation(name)
            file = VECTORS
            marks = Marks(verdict=marks.verdict) if as_recorded else marks
            checked = CheckedTake.of(dataset.stored(name), marks, self._thresholds)
        except DemoforgeError as error:
            unreadable = files.unreadable(error, file)
            return TakeFindings(name, (unreadable, *found), _is_kept(dataset, name)), None
        videos = TakeVideos(checked)
        found += [*self.assets.check(checked), *_folder(dataset, name, checked, videos, decode)]
        return TakeFindings.of(name, checked, found, videos.traits), checked


@np.errstate(all="ignore")
def validate_source(
    source: TakeSource,
    thresholds: Thresholds = _DEFAULTS,
    decode: bool = True,
    advance: Callable[[], None] = lambda: None,
    names: Sequence[str] | None = None,
) -> Validation:
    tally = FindingTally(thresholds)
    for name in source.take_names() if names is None else names:
        try:
            checked = CheckedTake.of(StoredTake.of(source.read(name)), Marks(), thresholds)
        except DemoforgeError as error:
            tally.add(TakeFindings(name, (Issue(str(error), check="unreadable"),), kept=True))
        else:
            checked = replace(checked, is_imported=True)
            videos = TakeVideos(checked)
            found = [Skipped("checksums", "another tool's files have none")]
            images = list(_images(source, name, checked, videos, decode))
            tally.add(TakeFindings.of(name, checked, [*found, *images], videos.traits))
        advance()
    overall = [Issue(text, check="metadata") for text in source.issues()]
    overall += [Issue(text, check="metadata", warning=True) for text in source.warnings()]
    return tally.close(source.path, overall)


@np.errstate(all="ignore")
def validate_take(take: Take, thresholds: Thresholds = _DEFAULTS) -> list[Issue]:
    """Check a take that is in memory, whatever its verdict. Files and videos are left out."""
    # The counts of a take that was read are those of its file, which has more groups.
    take = replace(take, meta=take.meta.model_copy(update={"recorder_counts": {}}))
    checked = CheckedTake.of(StoredTake.of(take), Marks(), thresholds)
    found = check_signals(checked, TakeWitnesses(checked))
    heeded = (each for each in found if each.check not in thresholds.ignore)
    return consolidate([each for each in heeded if isinstance(each, Issue)])


def _is_kept(dataset: DatasetReader, name: str) -> bool:
    """Find the verdict of a take that cannot be read, and so cannot say."""
    try:
        if verdict := dataset.annotation(name).verdict:
            return verdict == "keep"
        return all(t.verdict == "keep" for t in dataset.metadata().takes if t.name == name)
    except DemoforgeError:
        return True


def _folder(
    dataset: DatasetReader, name: str, checked: CheckedTake, videos: TakeVideos, decode: bool
) -> Iterator[Issue | Skipped]:
    yield from files.folder_contents(dataset, name, checked)
    readable = []
    for camera in checked.even.cameras():
        found = list(files.video(dataset, name, checked, camera))
        yield from found
        if not any(issue.check == "unreadable" for issue in found):
            readable.append(camera)
    if readable and not decode:
        yield from _NOT_DECODED
        yield from files.identical_videos(dataset, name, readable)
    for camera in readable if decode else ():
        file, sample = VIDEO.format(camera), partial(sample_video, dataset.video(name, camera))
        try:
            if frames := checked.take.cameras.get(camera):
                yield from videos.check(camera, file, frames, sample)
        except DemoforgeError as error:
            yield files.unreadable(error, file)
    yield from videos.check_together()


def _images(
    source: TakeSource, name: str, checked: CheckedTake, videos: TakeVideos, decode: bool
) -> Iterator[Issue | Skipped]:
    for camera, frames in checked.take.cameras.items():
        numbered = replace(frames, index=np.arange(len(frames), dtype=float))
        try:
            if decode:
                sample = partial(sample_images, partial(source.frames, name, camera))
                yield from videos.check(camera, camera, numbered, sample)
            else:
                yield from _NOT_DECODED
                source.check_video(name, camera)
        except DemoforgeError as error:
            yield Issue(str(error), camera, check="unreadable")
    yield from videos.check_together()
