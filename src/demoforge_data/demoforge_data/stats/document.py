"""`dataset_stats.json`."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from demoforge_core.streams.sensors import EffortUnit, GripperFeedback, WrenchFrame
from demoforge_data.measures.definitions import MEASURES
from demoforge_data.stats.cameras import CameraStats
from demoforge_data.stats.generation import GenerationSummary
from demoforge_data.stats.layouts import Coverage
from demoforge_data.stats.leader import JointAgreement
from demoforge_data.stats.moments import Spread, ValueRange
from demoforge_data.stats.rates import Rate
from demoforge_data.stats.takes import TakeStats
from demoforge_data.stats.tracking import TimestampLag

_DECIMALS = 9


@dataclass(frozen=True)
class Scope:
    """Which of the dataset's takes were measured."""

    whole_dataset: bool
    filters: list[str]
    takes_selected: int
    takes_in_dataset: int
    warnings: list[str]
    """They name the takes that a filter could not judge."""


@dataclass(frozen=True)
class Setup:
    """Every value that any take states."""

    tasks: list[str]
    robots: list[str]
    joint_names: dict[str, list[str]]
    """By arm."""
    leaders: list[str]
    control_modes: list[str]
    gripper_modes: list[str]
    mujoco_versions: list[str]
    effort_units: list[EffortUnit]
    wrench_frames: list[WrenchFrame]
    gripper_feedback: list[GripperFeedback]
    depth: list[str]
    """For each camera that has depth, whether that is registered to its colour."""
    unknown: list[str]
    """The streams whose units some take does not know, such as `arm.gripper`."""
    world_frame_arms: list[str]
    """Those whose tool poses are in the world frame in some take, for want of their base's pose."""


@dataclass(frozen=True)
class Aggregate:
    takes: int
    kept: int
    rejected: int
    successful: int
    failed: int
    """A take that has no success rule is neither."""
    trimmed: int
    takes_with_problems: int
    total_duration_s: float
    duration_s: Spread | None
    shortest_take: str | None
    longest_take: str | None
    gripper_closures: int
    takes_with_several_closures: list[str]
    total_bytes: int
    bytes: dict[str, int]
    sources: dict[str, int]
    operators: dict[str, int]
    instructions: dict[str, int]
    measures: dict[str, Spread | None]
    """Over the takes of which each is known."""

    @classmethod
    def of(cls, takes: Sequence[TakeStats]) -> "Aggregate":
        timed = [take for take in takes if math.isfinite(take.duration_s)]
        timed.sort(key=lambda take: take.duration_s)
        closures = {t.name: [arm.gripper_closures or 0 for arm in t.arms.values()] for t in takes}
        sizes: Counter[str] = Counter()
        for take in takes:
            sizes.update(take.bytes)
        return cls(
            takes=len(takes),
            kept=sum(take.verdict == "keep" for take in takes),
            rejected=sum(take.verdict == "reject" for take in takes),
            successful=sum(take.success is True for take in takes),
            failed=sum(take.success is False for take in takes),
            trimmed=sum(take.trimmed for take in takes),
            takes_with_problems=sum(bool(take.problems) for take in takes),
            total_duration_s=sum(take.duration_s for take in timed),
            duration_s=Spread.of(take.duration_s for take in timed),
            shortest_take=timed[0].name if timed else None,
            longest_take=timed[-1].name if timed else None,
            gripper_closures=sum(map(sum, closures.values())),
            takes_with_several_closures=[n for n, c in closures.items() if max(c, default=0) > 1],
            total_bytes=sizes.total(),
            bytes=dict(sizes),
            sources=dict(Counter(take.source for take in takes).most_common()),
            operators=dict(Counter(t.operator for t in takes if t.operator).most_common()),
            instructions=dict(Counter(t.instruction for t in takes if t.instruction).most_common()),
            measures={name: Spread.of(t.measures[name] for t in takes) for name in MEASURES},
        )


@dataclass(frozen=True)
class DatasetStats:
    generator: str
    format_version: int
    dataset: str
    measured_at: str
    scope: Scope
    unreadable: dict[str, str]
    """Why, by take. These count in nothing below."""
    setup: Setup
    aggregate: Aggregate
    rates: dict[str, Rate]
    """By group."""
    timestamp_lag: TimestampLag
    leader_vs_follower: dict[str, dict[str, JointAgreement]]
    """By arm and joint."""
    cameras: dict[str, CameraStats]
    layouts: list[Coverage]
    value_ranges: dict[str, ValueRange]
    """By `group/column`."""
    takes: list[TakeStats]
    generation: GenerationSummary | None = None
    """Of every attempt behind a generated dataset, whichever takes are measured."""

    def json_pieces(self) -> Iterator[str]:
        """Yield the document in pieces, without ever holding all of its text."""
        yield from json.JSONEncoder(indent=2, default=_record, allow_nan=False).iterencode(self)
        yield "\n"


def _record(value: Any) -> dict[str, object]:
    return {field.name: _figure(getattr(value, field.name)) for field in fields(value)}


def _figure(value: object) -> object:
    if isinstance(value, float):
        return round(value, _DECIMALS) if math.isfinite(value) else None
    return tuple(map(_figure, value)) if isinstance(value, tuple) else value
