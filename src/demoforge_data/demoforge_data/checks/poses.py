"""Compares a stream of poses with the poses that it should have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import turns_about_z, unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import VectorStream
from demoforge_data.checks.agreement import Comparison, Reference, Repairs, Signal
from demoforge_data.checks.causes import Cause, Repair, quaternion_repairs

# The first two axes of a rotation fix the third.
_NAMES = ("x", "y", "z", *["the orientation"] * 6)
_RADIANS_A_METRE = 3.0
_LONGEST_TOOL_M = 0.4
_HALF_TURN = turns_about_z(2)[1]


def pose_signal(t: Array, poses: Array) -> Signal:
    """Make a signal of 4x4 poses, which unlike quaternions have only one sign."""
    return Signal(t, np.hstack([poses[:, :3, 3], poses[:, :3, 0], poses[:, :3, 1]]), _NAMES)


@dataclass(frozen=True)
class ExpectedPoses:
    t: Array
    poses: Array
    """4x4."""
    tolerance_m: float
    slack_s: float

    def reference(self) -> Reference:
        tolerance = self.tolerance_m * np.repeat([1, _RADIANS_A_METRE], [3, 6])
        return Reference(pose_signal(self.t, self.poses), tolerance, self.slack_s)

    def compare(self, found: VectorStream) -> Comparison:
        signal = pose_signal(found.t, unflatten_all(found.values))
        comparison = self.reference().compare(signal, _repairs(found))
        mismatch = comparison.mismatch
        if mismatch and mismatch.cause is Cause.OFFSET:
            words = f"{mismatch.words}, as if it were in another frame"
            return Comparison(mismatch=replace(mismatch, words=words))
        return comparison

    def compare_with_any_tool(self, found: VectorStream, any_axes: bool) -> Comparison:
        """Compare poses whose tool may be another than the model's.

        Args:
            any_axes: Whether another convention for the tool's or the base's axes is likelier
                than a mistake that looks the same.
        """
        first = self.with_tool(found, turned=False).compare(found)
        if not first.mismatch:
            return first
        plain = self.compare(found)
        if not plain.mismatch:
            return plain
        named = [each for each in (plain, first) if each.mismatch and each.mismatch.cause]
        if named and not any_axes:
            return named[0]
        # A UR's own base frame is half a turn from that of its URDF.
        for expected in (self, replace(self, poses=_HALF_TURN @ self.poses)):
            other = expected.with_tool(found, turned=True).compare(found)
            if not other.mismatch:
                return other
            if other.mismatch.cause:
                named.append(other)
        return named[0] if named else first

    def with_tool(self, found: VectorStream, turned: bool) -> "ExpectedPoses":
        """Give these poses the tool that fits `found` best. It may be `turned` as well as moved."""
        return replace(self, poses=self.poses @ self.tool_offset(found, turned))

    def tool_offset(self, found: VectorStream, turned: bool) -> Array:
        some = found.rows(slice(None, None, len(found) // 64 + 1))
        rows = VectorStream(self.t, self.poses).nearest(some.t)
        median = np.median(np.linalg.inv(self.poses[rows]) @ unflatten_all(some.values), axis=0)
        offset = np.eye(4)
        if np.linalg.norm(median[:3, 3]) < _LONGEST_TOOL_M:
            offset[:3, 3] = median[:3, 3]
        if turned:
            left, _, right = np.linalg.svd(median[:3, :3])
            offset[:3, :3] = left @ right
        return offset


def _repairs(found: VectorStream) -> Repairs:
    def propose(rows: NDArray[np.intp]) -> Iterator[Repair]:
        t, flat = found.t[rows], found.values[rows]
        for repair in quaternion_repairs(flat):
            yield replace(repair, values=pose_signal(t, unflatten_all(repair.values)).values)
        poses = unflatten_all(flat)
        for words, mended in (
            ("it looks like the inverse of the pose", np.linalg.inv(poses).astype(float)),
            ("it looks to be in a frame that is half a turn about z", _HALF_TURN @ poses),
        ):
            yield Repair(Cause.FRAME, words, pose_signal(t, mended).values)

    return propose
