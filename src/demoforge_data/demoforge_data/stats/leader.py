"""How closely each of the follower's joints mirrors the leader's joint of the same number."""

import math
from dataclasses import dataclass

import numpy as np

from demoforge_data.stats.moments import Spread, ValueRange
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.lag import finite_rows

_AT_REST_RAD = 1e-6


@dataclass(frozen=True)
class JointAgreement:
    correlation: float
    """Pearson's, over the pooled rows."""
    take_correlation: Spread | None
    offset_mean_rad: float
    """The follower less the leader."""
    offset_std_rad: float


class LeaderPool:
    """Pools one arm's leader and follower joints over the takes."""

    def __init__(self) -> None:
        self._pairs: dict[str, _Pair] = {}
        self._correlations: dict[str, list[float]] = {}

    def add(self, arm: ArmStreams) -> None:
        if not (arm.leader and arm.joints):
            return
        t, leader = finite_rows(arm.leader.t, arm.leader.position)
        follower_t, follower = finite_rows(arm.joints.t, arm.joints.position)
        if not len(follower_t) or leader.shape[1] != follower.shape[1]:
            return
        shared = (t >= follower_t[0]) & (t <= follower_t[-1])
        for index, led in enumerate(leader[shared].T):
            followed = np.interp(t[shared], follower_t, follower[:, index])
            pair = _Pair(*ValueRange.of_each(np.array([led, followed, followed - led])))
            joint = f"q{index + 1}"
            self._correlations.setdefault(joint, []).append(pair.correlation())
            self._pairs[joint] = self._pairs[joint] + pair if joint in self._pairs else pair

    def result(self) -> dict[str, JointAgreement]:
        return {
            joint: JointAgreement(
                pair.correlation(),
                Spread.of(self._correlations[joint]),
                pair.offset.mean,
                pair.offset.std,
            )
            for joint, pair in self._pairs.items()
        }


@dataclass(frozen=True)
class _Pair:
    leader: ValueRange
    follower: ValueRange
    offset: ValueRange

    def __add__(self, other: "_Pair") -> "_Pair":
        return _Pair(
            self.leader + other.leader, self.follower + other.follower, self.offset + other.offset
        )

    def correlation(self) -> float:
        if not (self.leader.std > _AT_REST_RAD and self.follower.std > _AT_REST_RAD):
            return math.nan
        covariance = (self.leader.variance + self.follower.variance - self.offset.variance) / 2
        return float(np.clip(covariance / (self.leader.std * self.follower.std), -1, 1))
