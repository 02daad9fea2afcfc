"""Checks that compare a take with the others."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median, median_low
from typing import Self

import numpy as np
import xxhash

from demoforge_data.checks.cameras import VideoTraits, camera_mounts, unlike_other_takes
from demoforge_data.checks.causes import Cause
from demoforge_data.checks.conventions import Habits, habits, unlike_peers
from demoforge_data.checks.findings import CheckedTake, Issue, Skipped
from demoforge_data.checks.meaning import TakeWitnesses
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.checks.timing import LEADER, rates
from demoforge_data.measures.grasps import count_regrasps
from demoforge_data.measures.tracks import arm_tracks
from demoforge_data.take.motion import closing_rows
from demoforge_data.take.vectors import layout

_QUORUM = 3


@dataclass(frozen=True, slots=True)
class TakeTraits:
    """The little that is kept of each take while the rest are read."""

    name: str
    kind: tuple[str, ...]
    """Takes are alike only if they were made the same way."""
    digest: bytes
    duration_s: float
    rates: dict[str, float]
    closing_times: dict[str, list[float]]
    regrasps: dict[str, int]
    """How many of those closings are known to repeat the one before."""
    habits: Habits
    rig: tuple[str, ...]
    """The task and the robot."""
    videos: dict[str, VideoTraits]
    mounts_differ: bool
    """Whether the take itself can tell its cameras apart."""

    @classmethod
    def of(
        cls,
        name: str,
        checked: CheckedTake,
        witnesses: TakeWitnesses,
        videos: Mapping[str, VideoTraits],
    ) -> Self:
        meta, arms = checked.take.meta, checked.take.arms
        closing_times = {
            checked.group(arm, "gripper"): gripper.t[closing_rows(gripper.command)].tolist()
            for arm, streams in arms.items()
            if (gripper := streams.gripper)
            and gripper.command is not None
            and "gripper_command" not in meta.arms[arm].unknown
        }
        kind = (meta.source, meta.imported_from.partition(":")[0], meta.instruction)
        steady = {group: hz for group, hz in rates(checked).items() if not group.endswith(LEADER)}
        return cls(
            name,
            kind,
            motion_digest(checked),
            meta.duration_s,
            steady,
            closing_times,
            _measured_regrasps(checked, closing_times),
            habits(witnesses),
            (meta.task, meta.robot),
            dict(videos),
            len({arm for camera, arm in camera_mounts(checked).items() if camera in videos}) > 1,
        )


def _measured_regrasps(checked: CheckedTake, closings: Mapping[str, list[float]]) -> dict[str, int]:
    if max(map(len, closings.values()), default=0) < 2:
        return {}
    t, tracks = arm_tracks(checked.take)
    return {
        checked.group(arm, "gripper"): count_regrasps(checked.take, t, track) or 0
        for arm, track in tracks.items()
    }


def compare(
    traits: Sequence[TakeTraits], limits: Thresholds
) -> Iterator[tuple[str, Issue | Skipped]]:
    """Compare the kept takes. It yields each finding with its take's name."""
    found = list(_duplicates(traits))
    kinds, rigs = defaultdict(list), defaultdict(list)
    for take in traits:
        kinds[take.kind].append(take)
        rigs[take.rig].append(take)
    for alike in kinds.values():
        if len(alike) >= _QUORUM:
            found += [*_regrasps(alike), *_odd_rates(alike, limits), *_long_takes(alike, limits)]
    yield from ((issue.take, issue) for issue in found)
    for alike in rigs.values():
        yield from unlike_other_takes({take.name: take.videos for take in alike})
        yield from unlike_peers({take.name: take.habits for take in alike})
        for take in alike if len(alike) < _QUORUM else ():
            if take.habits:
                yield take.name, Skipped("unlike_peers", "its task has fewer than three takes")
        yield from _videos_without_peers([take for take in alike if take.videos])


def _videos_without_peers(filmed: Sequence[TakeTraits]) -> Iterator[tuple[str, Skipped]]:
    for take in filmed if len(filmed) < _QUORUM else ():
        yield take.name, Skipped("flipped_video", "its task has fewer than three filmed takes")
        if len(filmed) == 1 and len(take.videos) > 1 and not take.mounts_differ:
            why = "neither their mounts nor another take can tell its cameras apart"
            yield take.name, Skipped("swapped_cameras", why)


def motion_digest(checked: CheckedTake) -> bytes:
    """Hash what moved, whatever its name and times. A randomised variant is no copy."""
    streams = ("joints", "command", "tcp")
    moving = {layout.OBJECTS, *(checked.group(a, s) for a in checked.take.arms for s in streams)}
    drawn = checked.take.meta.rendering
    look = (drawn.seed, drawn.variant) if drawn and drawn.seed is not None else None
    digest = xxhash.xxh3_128(repr(look).encode())
    for name in sorted(moving & set(checked.tables) or checked.tables):
        for column, values in checked.tables[name].items():
            if column not in (layout.TIME, layout.STAMP):
                digest.update(np.ascontiguousarray(values).data)
    return digest.digest()


def _duplicates(traits: Sequence[TakeTraits]) -> Iterator[Issue]:
    first: dict[bytes, str] = {}
    for take in traits:
        if (original := first.setdefault(take.digest, take.name)) != take.name:
            message = f"its motion is a copy of {original}"
            yield Issue(message, take=take.name, check="duplicates", cause=Cause.COPY)


def _odd_rates(alike: Sequence[TakeTraits], limits: Thresholds) -> Iterator[Issue]:
    for group in dict.fromkeys(group for take in alike for group in take.rates):
        measured = {take.name: take.rates[group] for take in alike if group in take.rates}
        usual = median(measured.values())
        for name, rate in measured.items():
            if len(measured) >= _QUORUM and abs(rate / usual - 1) > limits.rate_spread:
                message = f"its rate is {rate:.1f} Hz, and the other takes' {usual:.1f} Hz"
                yield Issue(message, group, 0.0, name, "wrong_rate")


def _long_takes(alike: Sequence[TakeTraits], limits: Thresholds) -> Iterator[Issue]:
    usual = median(take.duration_s for take in alike)
    for take in alike:
        if take.duration_s > limits.long_take_ratio * usual:
            message = f"it lasts {take.duration_s:.1f} s, and the median take {usual:.1f} s"
            yield Issue(message, take=take.name, check="long_take", warning=True)


def _regrasps(alike: Sequence[TakeTraits]) -> Iterator[Issue]:
    """Find the takes whose gripper closes more often than the usual take needs."""
    for group in dict.fromkeys(group for take in alike for group in take.closing_times):
        closings = {take.name: take.closing_times.get(group, []) for take in alike}
        # Without their own re-grasps, since most takes of a beginner may have one.
        needed = (len(closings[take.name]) - take.regrasps.get(group, 0) for take in alike)
        usual = max(median_low(needed), 1)
        for name, times in closings.items():
            if len(times) > usual:
                message = f"a re-grasp: the gripper closes {len(times)} times, not {usual}"
                yield Issue(message, group, times[usual], name, "regrasps", warning=True)
