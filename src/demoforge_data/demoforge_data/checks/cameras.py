"""Checks that each video is the one that its name says, within a take and against the others."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import Self

import numpy as np
import xxhash
from numpy.typing import NDArray

from demoforge_data.checks.causes import Cause
from demoforge_data.checks.findings import CheckedTake, Issue
from demoforge_data.checks.images import CODEC_NOISE, FrameSample

_REFERENCE_TAKES = 15
# One likeness is clearly better than another if it leaves this share of the difference.
_CLEARLY = 0.4
_FLIPS = {"upside down": (0,), "turned by half a turn": (0, 1)}


@dataclass(frozen=True, slots=True)
class VideoTraits:
    stream: str
    digest: int
    look: NDArray[np.float32]
    """Its mean image, very small, with a mean of 0 and a length of 1."""
    changing: float
    """The share of its pixels that ever change."""
    correlations: dict[str, float]
    """Of its changes with each arm's speed."""

    @classmethod
    def of(cls, stream: str, samples: Sequence[FrameSample], by_arm: dict[str, float]) -> Self:
        images = np.array([image for _, image in samples])
        small = images.reshape(-1, 12, 4, 16, 4).mean(axis=(0, 2, 4), dtype=np.float32)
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


def camera_mounts(checked: CheckedTake) -> dict[str, str]:
    """Give the arm that each camera is known to ride on, with "" for a fixed camera."""
    sim, drawn = checked.take.sim, checked.take.meta.rendering
    cameras = sim.scene.task.get("cameras") if sim else None
    if not isinstance(cameras, dict) or checked.is_imported or (drawn and drawn.randomisers):
        return {}
    return {n: each.get("arm") or "" for n, each in cameras.items() if isinstance(each, dict)}


def swapped_mounts(checked: CheckedTake, videos: Mapping[str, VideoTraits]) -> Iterator[Issue]:
    """Find two cameras that each move as the task says that the other is mounted."""
    mounts = camera_mounts(checked)
    for pair in combinations(sorted(videos.keys() & mounts.keys()), 2):
        one, other = sorted(pair, key=lambda name: bool(mounts[name]))
        first, second = videos[one], videos[other]
        if not mounts[one] and mounts[other] in second.correlations:
            # Over a plain table, a moving camera changes only half of its image.
            moves_more = first.changing > max(0.4, 2 * second.changing)
            if _only_first_moves(first, second) or (moves_more and len(checked.take.arms) == 1):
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
        looks = {name: np.array([v[c].look for c in cameras]) for name, v in alike.items()}
        usual = _most_typical(looks)
        ordered = {name: [videos[camera] for camera in cameras] for name, videos in alike.items()}
        unlike = [1 - np.sum(each * looks[usual], axis=(1, 2)) for each in looks.values()]
        for name, its in ordered.items():
            yield from ((name, issue) for issue in _swaps(its, ordered[usual], usual))
        for place, spread in enumerate(np.median(unlike, axis=0)) if len(alike) >= 3 else ():
            for name, its in ordered.items():
                if how := _flip(its[place], ordered[usual][place], spread):
                    message = f"it looks {how}, beside that of {usual}"
                    issue = Issue(message, its[place].stream, check="flipped_video")
                    yield name, replace(issue, cause=Cause.FLIPPED_IMAGE)
        yield from _copies(alike)


def _most_typical(looks: Mapping[str, NDArray[np.float32]]) -> str:
    names = list(looks)[:: len(looks) // _REFERENCE_TAKES + 1]
    flat = np.array([looks[name].ravel() for name in names])
    # Rounded, so that the first of two takes stands.
    return names[int((flat @ flat.T).sum(axis=1).round(3).argmax())]


def _swaps(
    videos: Sequence[VideoTraits], usual: Sequence[VideoTraits], usual_name: str
) -> Iterator[Issue]:
    unlike = np.array([[1 - np.sum(ours.look * u.look) for u in usual] for ours in videos])
    for a, b in permutations(range(len(videos)), 2):
        as_named, crossed = unlike[a, a] + unlike[b, b], unlike[a, b] + unlike[b, a]
        looks_it = a < b and as_named > 0.6 and crossed < _CLEARLY * as_named
        moves_so = _only_first_moves(videos[a], videos[b]) and _only_first_moves(usual[b], usual[a])
        if looks_it or (moves_so and crossed < as_named):
            first, second = (videos[n] for n in sorted((a, b)))
            yield _swapped(first, second, f"each shows what the other does in {usual_name}")


def _flip(video: VideoTraits, usual: VideoTraits, spread: float) -> str:
    """Say how a video must be flipped to be as like the usual one as the others are, if at all."""
    unlike = 1 - np.sum(video.look * usual.look)
    flips = {how: 1 - np.sum(np.flip(video.look, a) * usual.look) for how, a in _FLIPS.items()}
    how = min(flips, key=flips.__getitem__)
    is_apart = unlike > max(0.4, 3 * spread)
    return how if is_apart and flips[how] < min(_CLEARLY * unlike, 2 * spread + 0.1) else ""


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


def _only_first_moves(first: VideoTraits, second: VideoTraits) -> bool:
    """Tell a moving camera from a fixed one: only the first changes nearly all of its image."""
    return first.changing > 0.8 and second.changing < 0.7 * first.changing


def _swapped(first: VideoTraits, second: VideoTraits, why: str) -> Issue:
    message = f"the cameras look swapped: {why}"
    also = (second.stream,)
    return Issue(message, first.stream, check="swapped_cameras", cause=Cause.CAMERAS, also=also)
