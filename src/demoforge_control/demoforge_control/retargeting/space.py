"""Where the operator's room lies in the scene."""

import math

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, invert, make_pose, rotation_from_rpy, yaw_of
from demoforge_core.profile.description import Session

Y_UP_TO_Z_UP = make_pose((0, 0, 0), [[0, 0, -1], [-1, 0, 0], [0, 1, 0]])
"""OpenXR's -z becomes forward, its -x left, and its y up. A hand's own axes stay OpenXR's."""


def conversion(session: Session) -> Pose:
    """Give the transform from the `tracking` frame to the tracking space, whose z is up."""
    return Y_UP_TO_Z_UP if session.coordinate_system == "isaac_sim" else np.eye(4)


class TrackingSpace:
    def __init__(self) -> None:
        self.travel: Pose = np.eye(4)
        """How far locomotion has taken it, as a motion in the world."""
        self._position: Array | None = None
        self._yaw = 0.0

    def pose(self, session: Session) -> Pose:
        """Give the pose of the space's origin in the world, with z up."""
        anchor = _upright(np.zeros(3) if self._position is None else self._position, self._yaw)
        offset = make_pose((session.anchor_x, session.anchor_y, session.anchor_z))
        return self.travel @ anchor @ offset

    def follow(self, anchor: Pose, session: Session, elapsed_s: float) -> None:
        """Move with an anchor's position and yaw. Following roll and pitch makes people sick."""
        position, yaw = anchor[:3, 3].copy(), yaw_of(anchor)
        if self._position is None:
            self._position, self._yaw = position, yaw
        if session.anchor_fixed_height:
            position[2] = self._position[2]
        smoothed = -math.expm1(-elapsed_s / session.anchor_smoothing)
        share = {"fixed": 0.0, "follow_prim": 1.0}.get(session.anchor_rotation_mode, smoothed)
        self._position = position
        self._yaw += share * math.remainder(yaw - self._yaw, math.tau)

    def release(self) -> None:
        """Forget the anchor, so that the next one starts afresh."""
        self._position, self._yaw = None, 0.0

    def walk(self, step: Array, session: Session) -> None:
        """Move the space forward, left, up and turning left, about its own origin."""
        if step.any():
            origin = self.pose(session)
            self.carry(origin, origin @ _upright(step[:3], step[3]))

    def carry(self, before: Pose, after: Pose) -> None:
        """Move the space along with something that has moved."""
        travel = after @ invert(before) @ self.travel
        self.travel = _upright(travel[:3, 3], yaw_of(travel))


def _upright(position: Array, yaw: float) -> Pose:
    return make_pose(position, rotation_from_rpy(yaw=yaw))
