"""Works out the measures that need only the take itself."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import interpolate
from demoforge_data.measures.definitions import TakeMeasures
from demoforge_data.measures.grasps import count_regrasps
from demoforge_data.measures.tracks import EDGE_ROWS, RATE_HZ, ArmTrack, arm_tracks, speeds
from demoforge_data.take.contents import Take

# Slower than all of these is idle: in m/s, rad/s, rad/s and the gripper's travel a second.
_TOOL_SPEED, _TURN_SPEED, _JOINT_SPEED, _GRIP_SPEED = 0.01, 0.1, 0.04, 0.15
_SHORTEST_FOR_JERK_S = 1.0
_TARE_S = 0.1
_PATH_POINTS = 32
_DECIMALS = 6


@dataclass(frozen=True)
class MeasuredTake:
    """A take's own measures, and what comparing it with its peers needs."""

    measures: TakeMeasures
    rig: tuple[str, ...] = ()
    """The task, the robot, and its arms with their frames. Peers have the same."""
    kept: bool = False
    path: Array | None = None
    """Evenly spaced points along each tool's path."""


# Damaged numbers overflow, and become measures that are not known.
@np.errstate(all="ignore")
def measure_take(take: Take, recorded: Take) -> MeasuredTake:
    """Measure a take. `take` is `recorded` with its annotation applied."""
    meta, (t, by_arm) = take.meta, arm_tracks(take)
    tracks = by_arm.values()
    counts = [count_regrasps(take, t, track) for track in tracks if track.has_gripper]
    tools = [track.position for track in tracks if track.position is not None]
    if len(tools) < len(tracks):
        tools = []
    measures = TakeMeasures(
        duration=_known(meta.duration_s),
        idle_share=_known(_idle_share(tracks)),
        jerk=_known(max(map(_jerk, tools), default=math.nan)),
        peak_force=_known(_peak_force(take, recorded)),
        regrasps=sum(filter(None, counts)) if counts and None not in counts else None,
    )
    path = np.concatenate([_evenly_spaced(tool) for tool in tools]) if tools else None
    arms = (f"{name} {meta.arms[name].tool_frame}" for name in take.arms)
    return MeasuredTake(measures, (meta.task, meta.robot, *arms), meta.verdict == "keep", path)


def _known(value: float) -> float | None:
    return round(float(value), _DECIMALS) if math.isfinite(value) else None


def _idle_share(tracks: Collection[ArmTrack]) -> float:
    moving = []
    for track in tracks:
        if track.position is not None and track.rotation is not None:
            moving.append(speeds(track.position) > _TOOL_SPEED)
            moving.append(speeds(track.rotation) / math.sqrt(2) > _TURN_SPEED)
        elif track.joints is not None:
            moving.append(speeds(track.joints) > _JOINT_SPEED)
        else:
            return math.nan
        for grip in (track.grip_command, track.grip_position):
            if grip is not None:
                moving.append(speeds(grip) > _GRIP_SPEED)
    return 1 - float(np.any(moving, axis=0).mean()) if moving else math.nan


def _jerk(positions: Array) -> float:
    if len(positions) < _SHORTEST_FOR_JERK_S * RATE_HZ:
        return math.nan
    jerks = np.diff(positions[EDGE_ROWS:-EDGE_ROWS], 3, axis=0) * RATE_HZ**3
    return float(np.sqrt((jerks**2).sum(axis=1).mean()))


def _peak_force(take: Take, recorded: Take) -> float:
    peaks = []
    for name, arm in take.arms.items():
        whole = recorded.arms[name].wrench
        if not (arm.wrench and whole):
            continue
        forces = arm.wrench.values[:, :3]
        if not take.meta.simulated:
            # A driver with no sensor publishes a constant, and a real sensor has an offset.
            if not np.ptp(whole.values, axis=0).any():
                continue
            at_start = whole.values[: 1 + int(whole.latest(whole.t[0] + _TARE_S)), :3]
            forces = forces - np.median(at_start, axis=0)
        peaks.append(np.linalg.norm(forces, axis=1).max())
    return float(np.max(peaks)) if peaks else math.nan


def _evenly_spaced(positions: Array) -> Array:
    """Resample a path by its length, so that speed and pauses do not count."""
    steps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    # The noise of a resting tool is no travel.
    steps[steps < _TOOL_SPEED / RATE_HZ] = 0
    travelled = np.concatenate([[0.0], np.cumsum(steps)])
    return interpolate(np.linspace(0, travelled[-1], _PATH_POINTS), travelled, positions)
