"""Checks that each video is the one that its name says, within a take and against the others."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import xxhash
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_data.checks.causes import Cause
from demoforge_data.checks.findings import CheckedTake, Issue
from demoforge_data.checks.images import CODEC_NOISE, FrameSample

_REFERENCE_TAKES = 15
# One likeness is clearly better than another if it leaves this share of the difference.
_CLEARLY = 0.4
_FLIPS = {"upside down": (0,), "mirrored": (1,), "turned by half a turn": (0, 1)}


@dataclass(frozen=True, slots=True)
class VideoTraits:
    stream: str
    digest: int
    start: NDArray[np.float32]
    """Its first image, very small, with a mean of 0 and a length of 1."""
    changing: float
    """The share of its pixels that ever change."""
    correlations: dict[str, float]
    """Of its changes with each arm's speed."""

    @classmethod
    def of(cls, stream: str, samples: Sequence[FrameSample], by_arm: dict[str, float]) -> Self:
        images = np.array([image for _, image in samples])
        small = images[0].reshape(12, 4, 16, 4).mean(axis=(1, 3), dtype=np.float32)
        small -= small.mean()
        changing = float(np.mean(np.ptp(images, axis=0) > CODEC_NOISE))
        digest = xxhash.xxh3_64_intdigest(images.data)
        return cls(stream, digest, small / (np.linalg.norm(small) + 1e-6), changing, by_arm)


def same_videos(samples: Mapping[str, Sequence[FrameSample]]) -> Iterator[Issue]:
    """Find two streams with the same moving images, even if one was encoded again."""
    for (first, ours), (second, theirs) in combinations(samples.items(), 2):
        others = dict(theirs)
        pairs = [(image, others[number]) for number, image in ours if number in others]
        if len(pairs) > 1 and all(np.abs(a - b).max() <= 2 * CODEC_NOISE for a, b in pairs):
            apart = np.mean([np.abs(a - b).mean() for a, b in pairs])
            moved = max(np.abs(image - pairs[0][0]).max() for image, _ in pairs)
            if apart < 2 and moved > 4 * CODEC_NOISE:
                yield same_video_issue(first, second)


def same_video_issue(first: str, second: str) -> Issue:
    message = "one video looks stored under two names"
    return Issue(message, first, check="same_video", cause=Cause.COPY, also=(second,))


def swapped_mounts(checked: CheckedTake, videos: Mapping[str, VideoTraits]) -> Iterator[Issue]:
    """Find two cameras that each move as the task says that the other is mounted."""
    sim, drawn = checked.take.sim, checked.take.meta.rendering
    cameras = sim.scene.task.get("cameras") if sim else None
    if not isinstance(cameras, dict) or checked.is_imported or (drawn and drawn.randomisers):
        return
    mounts = {n: each.get("arm") for n, each in cameras.items() if isinstance(each, dict)}
    for pair in combinations(sorted(videos.keys() & mounts.keys()), 2):
        one, other = sorted(pair, key=lambda name: bool(mounts[name]))
        first, second = videos[one], videos[other]
        if not mounts[one] and mounts[other] in second.correlations:
            # All of the image moves only if the camera does.
            if first.changing > 0.8 and second.changing < 0.7 * first.changing:
                yield _swapped(first, second, f"{one} is fixed, yet moves as if on the arm")
        elif mounts[one] != mounts[other] and all(
            video.correlations.get(theirs, 0) > video.correlations.get(own, 1) + 0.25
            for video, own, theirs in (
                (first, mounts[one], mounts[other]),
                (second, mounts[other], mounts[one]),
            )
        ):
            yield _swapped(first, second, "each moves with the other's arm")


def unlike_other_takes(takes: Mapping[str, dict[str, VideoTraits]]) -> Iterator[tuple[str, Issue]]:
    """Compare the videos of one task's takes. It yields each issue with its take's name."""
    rigs: dict[tuple[str, ...], dict[str, dict[str, VideoTraits]]] = defaultdict(dict)
    for name, videos in takes.items():
        if videos:
            rigs[tuple(sorted(videos))][name] = videos
    for cameras, alike in rigs.items():
        starts = {name: np.array([v[c].start for c in cameras]) for name, v in alike.items()}
        usual = _most_typical(starts)
        for name, videos in alike.items():
            ordered = [videos[camera] for camera in cameras]
            for issue in _unlike(ordered, starts[name], starts[usual], usual):
                yield name, issue
        yield from _copies(alike)


def _most_typical(starts: Mapping[str, Array]) -> str:
    names = list(starts)[:: len(starts) // _REFERENCE_TAKES + 1]
    flat = np.array([starts[name].ravel() for name in names])
    # Rounded, so that the first of two takes stands.
    return names[int((flat @ flat.T).sum(axis=1).round(3).argmax())]


def _unlike(
    videos: Sequence[VideoTraits], starts: Array, usual: Array, usual_name: str
) -> Iterator[Issue]:
    unlike = 1 - np.einsum("aij,bij->ab", starts, usual)
    for a, b in combinations(range(len(videos)), 2):
        as_named = min(unlike[a, a], unlike[b, b])
        if as_named > 0.3 and max(unlike[a, b], unlike[b, a]) < _CLEARLY * as_named:
            yield _swapped(videos[a], videos[b], f"each shows what the other does in {usual_name}")
    for a, video in enumerate(videos):
        flips = {
            how: 1 - np.sum(np.flip(starts[a], axes) * usual[a]) for how, axes in _FLIPS.items()
        }
        how = min(flips, key=flips.__getitem__)
        if unlike[a, a] > 0.3 and flips[how] < min(_CLEARLY * unlike[a, a], 0.2):
            message = f"it looks {how}, beside that of {usual_name}"
            yield Issue(message, video.stream, check="flipped_video", cause=Cause.FLIPPED_IMAGE)


def _copies(takes: Mapping[str, dict[str, VideoTraits]]) -> Iterator[tuple[str, Issue]]:
    """Find a video that is in two takes. It belongs to the one whose motion it follows."""
    holders = defaultdict(list)
    for name, videos in takes.items():
        for video in videos.values():
            holders[video.digest].append((max(video.correlations.values(), default=0), name, video))
    for same in holders.values():
        best, owner, _ = max(same, key=lambda each: each[0])
        for correlation, name, video in same:
            if name != owner and best > max(correlation + 1e-4, 0.3):
                message = f"it is the same video as in {owner}, so one is a copy"
                yield name, Issue(message, video.stream, check="same_video", cause=Cause.COPY)


def _swapped(first: VideoTraits, second: VideoTraits, why: str) -> Issue:
    message = f"the cameras look swapped: {why}"
    also = (second.stream,)
    return Issue(message, first.stream, check="swapped_cameras", cause=Cause.CAMERAS, also=also)
