"""Maps a leader's motion onto the follower."""

from dataclasses import dataclass

from demoforge_control.controller.stored_array import StoredArray
from demoforge_core.geometry.poses import Array, Pose, make_pose


@dataclass(frozen=True)
class Anchor:
    """Leader and follower tool poses at the moment of engaging, in the base frame."""

    leader: StoredArray
    follower: StoredArray

    def target(self, leader: Pose, scale: float, align: Array) -> Pose:
        """Give the tool's pose that repeats the leader's motion. Rotation is never scaled.

        `align` turns directions in the leader's base frame into the follower's.
        """
        shift = align.dot(leader[:3, 3] - self.leader[:3, 3])
        turn = align.dot(leader[:3, :3]).dot(align.dot(self.leader[:3, :3]).T)
        return make_pose(self.follower[:3, 3] + scale * shift, turn.dot(self.follower[:3, :3]))
