"""The figures of one take."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.task.objects import owner_of
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.litter import entries
from demoforge_data.measures.definitions import TakeMeasures
from demoforge_data.measures.failure import TakeFailure
from demoforge_data.stats.cameras import TakeCameraStats
from demoforge_data.stats.layouts import Start
from demoforge_data.stats.moments import ValueRange
from demoforge_data.stats.rates import mean_rate
from demoforge_data.stats.tracking import TrackingStats
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.motion import closures
from demoforge_data.take.units.stated import Quantity


@dataclass(frozen=True)
class ArmStats:
    robot_rate_hz: float | None
    gripper_closures: int | None
    max_grip_pos: float | None
    timestamp_lag: TrackingStats

    @classmethod
    def of(cls, arm: ArmStreams, unknown: Collection[Quantity]) -> "ArmStats":
        """Measure an arm, but for the figures that need the unit of an unknown stream."""
        gripper = arm.gripper
        command = gripper.command if gripper and "gripper_command" not in unknown else None
        position = gripper.position if gripper and "gripper" not in unknown else None
        tracking = TrackingStats.of(arm)
        if "joints" in unknown or "command" in unknown:
            tracking = replace(tracking, residual_rad_at_zero=None, residual_rad_at_lag=None)
        return cls(
            mean_rate(arm.joints.t) if arm.joints else None,
            None if command is None else closures(command),
            None if position is None else ValueRange.of_each(position[None])[0].max,
            tracking,
        )


@dataclass(frozen=True)
class TakeStats:
    name: str
    started_at: str
    duration_s: float
    trimmed: bool
    source: str
    operator: str
    instruction: str
    verdict: str
    success: bool | None
    problems: tuple[str, ...]
    bytes: dict[str, int]
    """By file."""
    arms: dict[str, ArmStats]
    cameras: dict[str, TakeCameraStats]
    layout: str
    start_poses: dict[str, Start]
    measures: TakeMeasures = field(default_factory=TakeMeasures)
    failure: TakeFailure | None = None

    @classmethod
    def of(cls, dataset: DatasetReader, name: str, take: Take, recorded: Take) -> "TakeStats":
        """Measure a take. `take` is `recorded` with its annotation applied."""
        meta, joints = take.meta, [arm.joints for arm in recorded.arms.values()]
        state = recorded.sim.state if recorded.sim else next(filter(None, joints), None)
        whole = {key: poses for key, poses in recorded.objects.items() if owner_of(key) == key}
        starts = {key: Start.of(poses.values[0]) for key, poses in whole.items()}
        return cls(
            name=name,
            started_at=meta.started_at.isoformat(timespec="seconds"),
            duration_s=meta.duration_s,
            trimmed=meta.duration_s < recorded.meta.duration_s,
            source=meta.source,
            operator=meta.operator,
            instruction=meta.instruction,
            verdict=meta.verdict,
            success=meta.task_success_at_stop,
            problems=meta.problems,
            bytes=_sizes(dataset.take_folder(name)),
            arms={key: ArmStats.of(arm, meta.arms[key].unknown) for key, arm in take.arms.items()},
            cameras={
                key: TakeCameraStats.of(
                    frames, len(recorded.cameras[key]), state, _video(dataset, name, key)
                )
                for key, frames in take.cameras.items()
            },
            layout=recorded.sim.scene.layout if recorded.sim else "",
            start_poses={key: start for key, start in starts.items() if start},
        )


def _sizes(folder: Path) -> dict[str, int]:
    try:
        return {path.name: path.lstat().st_size for path in entries(folder)}
    except OSError as error:
        raise DemoforgeError(f"{folder}: {error.strerror}.") from None


def _video(dataset: DatasetReader, name: str, camera: str) -> Path | None:
    with suppress(DemoforgeError):
        return dataset.video(name, camera)
    return None
