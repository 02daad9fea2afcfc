"""Reads each take once, and keeps only its figures."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from datetime import datetime
from typing import Any

import numpy as np

from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import Thresholds
from demoforge_data.checks.findings import CheckedTake
from demoforge_data.checks.meaning import late_streams
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import Selection
from demoforge_data.dataset.session import refuse_bare_session
from demoforge_data.measures.dataset import measure_takes
from demoforge_data.measures.failure import FailureExplainer
from demoforge_data.measures.take import MeasuredTake, measure_take
from demoforge_data.stats.cameras import CameraStats
from demoforge_data.stats.document import Aggregate, DatasetStats, Scope, Setup
from demoforge_data.stats.generation import summarise_attempts
from demoforge_data.stats.layouts import Coverage, Region, Start
from demoforge_data.stats.leader import LeaderPool
from demoforge_data.stats.moments import ValueRange
from demoforge_data.stats.rates import Rate, RatePool
from demoforge_data.stats.takes import TakeStats
from demoforge_data.stats.tracking import TimestampLag
from demoforge_data.take.meta import FORMAT_VERSION, TakeMeta
from demoforge_data.take.units.unknown import unknown_values
from demoforge_data.take.vectors.layout import FRAMES, TIME

GENERATOR = "Written by demoforge"
"""Near the start of every file that describes a dataset, so that it is known for ours."""


def measure(
    dataset: DatasetReader,
    selection: Selection | None = None,
    thresholds: Thresholds | None = None,
    progress: Callable[[list[str]], Iterable[str]] = iter,
) -> DatasetStats:
    """Measure the selected takes, with annotations applied. An unreadable one is only named."""
    if dataset.has_metadata():
        # Which refuses a newer format.
        dataset.metadata()
    selection = selection or Selection()
    names, warnings = selection.apply(dataset)
    scope = _scope(dataset, selection, names, warnings)
    pool, unreadable = _Pool(dataset, thresholds or Thresholds()), {}
    for name in progress(names):
        try:
            # Damaged numbers overflow, and become figures that are not known.
            with np.errstate(all="ignore"):
                pool.add(name)
        except DemoforgeError as error:
            unreadable[name] = without_place(str(error), dataset)
    measures = measure_takes(dataset, list(pool.measured), measured=pool.measured)
    takes = [replace(take, measures=measures[take.name]) for take in pool.takes]
    rates = {group: rate.result() for group, rate in pool.rates.items()}
    tracked = [arm.timestamp_lag for take in pool.takes for arm in take.arms.values()]
    mirrored = {arm: leader.result() for arm, leader in pool.leaders.items()}
    return DatasetStats(
        generator=f"{GENERATOR} {__version__}",
        format_version=FORMAT_VERSION,
        dataset=dataset.path.resolve().name,
        measured_at=datetime.now().astimezone().isoformat(timespec="seconds"),
        scope=scope,
        unreadable=unreadable,
        setup=pool.setup,
        aggregate=Aggregate.of(takes),
        rates=rates,
        timestamp_lag=TimestampLag.of(tracked, pool.late, pool.simulated),
        leader_vs_follower={arm: joints for arm, joints in mirrored.items() if joints},
        cameras=_cameras(pool.takes, rates),
        layouts=[Coverage.of(*key, starts) for key, starts in pool.starts.items()],
        value_ranges=dict(pool.ranges),
        generation=summarise_attempts(dataset.path),
        takes=takes,
    )


def is_whole(dataset: DatasetReader, selection: Selection) -> bool:
    """Whether no filter is given. One that happens to pass every take is still a filter."""
    return selection == Selection() and dataset.whole() is dataset


def without_place(message: str, dataset: DatasetReader) -> str:
    """Make a message's paths relative to the dataset, which holds no path of this machine's."""
    folders = "|".join(re.escape(str(path)) for path in (dataset.path.absolute(), dataset.path))
    return re.sub(rf"(?<![^\s'\"(])({folders})/", "", message)


class _Pool:
    def __init__(self, dataset: DatasetReader, thresholds: Thresholds) -> None:
        self._dataset, self._thresholds = dataset, thresholds
        self._failures = FailureExplainer(dataset)
        self.measured: dict[str, MeasuredTake] = {}
        self.takes: list[TakeStats] = []
        self.late: dict[str, list[str]] = {}
        self.simulated = False
        self.setup = Setup([], [], {}, [], [], [], [], [], [], [], [], [], [])
        self.rates = defaultdict[str, RatePool](RatePool)
        self.ranges = defaultdict[str, ValueRange](ValueRange)
        self.leaders = defaultdict[str, LeaderPool](LeaderPool)
        self.starts = defaultdict[tuple[str, str, Region | None], list[Start]](list)

    def add(self, name: str) -> None:
        dataset = self._dataset
        # All that can fail comes first, so that a take counts wholly or not at all.
        stored, annotation = dataset.stored(name), dataset.annotation(name)
        checked = CheckedTake.of(stored, annotation, self._thresholds)
        take, annotated = checked.take, annotation.apply(stored).even()
        recorded = stored.take()
        figures = TakeStats.of(dataset, name, take, recorded)
        figures = replace(figures, failure=self._failures.explain(take, recorded))
        self.measured[name] = measure_take(take, recorded)

        for stream in late_streams(checked):
            self.late.setdefault(stream, []).append(name)
        self.takes.append(figures)
        self.simulated |= take.meta.simulated
        self._note_setup(take.meta)
        for group, columns in annotated.tables.items():
            self.rates[group].add(columns[TIME])
            ranges = ValueRange.of_each(np.array(list(columns.values())))
            for column, found in zip(columns, ranges, strict=True):
                self.ranges[f"{group}/{column}"] += found
        for arm, streams in take.arms.items():
            self.leaders[arm].add(streams)
        for key, start in figures.start_poses.items():
            self.starts[figures.layout, key, Region.of(stored.scene, key)].append(start)

    def _note_setup(self, meta: TakeMeta) -> None:
        setup = self.setup
        stated: list[tuple[list[Any], str]] = [
            (setup.tasks, meta.task),
            (setup.robots, meta.robot),
            (setup.control_modes, meta.control_mode),
            (setup.gripper_modes, meta.gripper_mode),
            (setup.mujoco_versions, meta.mujoco_version),
        ]
        stated += [(setup.unknown, each) for each in unknown_values(meta)]
        for name, arm in meta.arms.items():
            stated += [
                (setup.world_frame_arms, name if arm.tool_frame == "world" else ""),
                (setup.leaders, arm.leader),
                (setup.effort_units, arm.effort_unit),
                (setup.wrench_frames, arm.wrench_frame),
                (setup.gripper_feedback, arm.gripper_feedback),
            ]
            stated += [(setup.joint_names.setdefault(name, []), j) for j in arm.joint_names]
        for name, camera in meta.cameras.items():
            if camera.depth_registered is not None:
                state = "registered" if camera.depth_registered else "not registered"
                stated.append((setup.depth, f"{name} {state} to colour"))
        for known, value in stated:
            if value and value not in known:
                known.append(value)


def _scope(
    dataset: DatasetReader, selection: Selection, names: list[str], warnings: list[str]
) -> Scope:
    filters = [
        f"{field.name}: {', '.join(value) if isinstance(value, tuple) else value}"
        for field in fields(selection)
        if (value := getattr(selection, field.name))
    ]
    if dataset.whole() is not dataset:
        filters.append(f"takes: {', '.join(dataset.take_names())}")
    total = len(dataset.whole().take_names())
    if not total:
        refuse_bare_session(dataset)
        raise DemoforgeError(f"{dataset.path} holds no takes. Name a dataset that has some.")
    if not names:
        raise DemoforgeError(
            f"none of the {total} takes of {dataset.path} has {'; '.join(filters)}. "
            "`demoforge dataset inspect` lists them."
        )
    return Scope(is_whole(dataset, selection), filters, len(names), total, warnings)


def _cameras(takes: list[TakeStats], rates: dict[str, Rate]) -> dict[str, CameraStats]:
    names = list(dict.fromkeys(name for take in takes for name in take.cameras))
    cameras = {}
    for name in names:
        with_camera = [take.cameras for take in takes if name in take.cameras]
        differences = [c[name].frames - c[names[0]].frames for c in with_camera if names[0] in c]
        cameras[name] = CameraStats.of(
            [c[name] for c in with_camera], rates[name + FRAMES], differences
        )
    return cameras
