"""How far an arm's streams trail one another."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from demoforge_data.stats.moments import Spread
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.lag import best_lag, speed_lag

_METHOD = (
    "ur_joint_states_lag_s is the delay of command that brings it nearest to ur_joint_states, to "
    "1 ms; the residuals are root mean squares. A speed lag is the peak of the cross-correlation "
    "of two speeds, to 4 ms. row_offset_ms is the median time from a row of command, tcp_pose or "
    "wrench to the nearest row of ur_joint_states, for the farthest of the three."
)
_TRACKING = (
    "No stream was found to be stamped late. Any lag is the arm's own tracking of its command, "
    "so do not shift it away."
)
_LATE = (
    "Some streams are stamped late, so the lag is not all the arm's own. Validation says "
    "by how much, and how to shift them."
)
_SIMULATED = (
    "In a simulated take, the robot's rows come from one physics tick. Its lag is the simulated "
    "arm's real behaviour."
)


@dataclass(frozen=True)
class TrackingStats:
    """The lags of one arm in one take. A figure is None if a stream that it needs is missing."""

    ur_joint_states_lag_s: float | None = None
    residual_rad_at_zero: float | None = None
    residual_rad_at_lag: float | None = None
    tcp_pose_speed_lag_s: float | None = None
    """Behind the joints. Both measure one motion, so any lag is a clock's."""
    row_offset_ms: float | None = None

    @classmethod
    def of(cls, arm: ArmStreams) -> "TrackingStats":
        if not (joints := arm.joints):
            return cls()
        lag, seconds, tool = None, None, None
        if (command := arm.command) and command.position.shape[1] == joints.position.shape[1]:
            lag = best_lag(command.t, command.position, joints.t, joints.position)
            # A command that never changes fits every delay alike.
            seconds = lag.seconds if (np.abs(np.diff(command.position, axis=0)) > 0).any() else None
        if tcp := arm.tcp:
            tool = speed_lag(joints.t, joints.position, tcp.t, tcp.values[:, :3])
        offsets_ms = Spread.of(
            1000 * float(np.median(np.abs(joints.t[joints.nearest(stream.t)] - stream.t)))
            for stream in (arm.command, arm.tcp, arm.wrench)
            if stream
        )
        return cls(
            seconds,
            lag.unshifted_residual if lag else None,
            lag.residual if lag else None,
            tool,
            offsets_ms.max if offsets_ms else None,
        )


@dataclass(frozen=True)
class TimestampLag:
    """The spread of `TrackingStats` across takes and arms."""

    ur_joint_states_lag_s: Spread | None
    residual_rad_at_zero: Spread | None
    residual_rad_at_lag: Spread | None
    tcp_pose_speed_lag_s: Spread | None
    row_offset_ms: Spread | None
    applies_to_this_release: bool
    """Whether any stream is stamped late, and should be shifted."""
    stamped_late: dict[str, list[str]]
    """The takes, by group, as validation finds them."""
    note: str
    simulation_note: str | None
    method: str = _METHOD

    @classmethod
    def of(
        cls, arms: Sequence[TrackingStats], late: dict[str, list[str]], simulated: bool
    ) -> "TimestampLag":
        spreads = {
            f.name: Spread.of(getattr(a, f.name) for a in arms) for f in fields(TrackingStats)
        }
        return cls(
            **spreads,  # type: ignore[arg-type]
            applies_to_this_release=bool(late),
            stamped_late=late,
            note=_LATE if late else _TRACKING,
            simulation_note=_SIMULATED if simulated and not late else None,
        )
