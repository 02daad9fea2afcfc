"""What was last heard of one hand, and whether it is still tracked."""

import math
from dataclasses import replace

from demoforge_core.samples import NS
from demoforge_core.tracked import Controls, TrackedPose

LOST_S = 0.25
"""A hand with no pose for this long is lost. It goes by stamps, so a busy machine loses none."""


class Hand:
    def __init__(self) -> None:
        self.pose: TrackedPose | None = None
        self.losses = 0
        self.heard_s = -math.inf
        self._controls = Controls()
        self._controls_s = -math.inf

    @property
    def tracked(self) -> bool:
        pose = self.pose
        return pose is not None and self._controls.stamp_ns - pose.stamp_ns < LOST_S * NS

    def controls(self, now_s: float, stale_s: float) -> Controls:
        """Old ones keep their grip, and no longer steer."""
        if now_s - self._controls_s <= stale_s:
            return self._controls
        return replace(self._controls, stick_x=0, stick_y=0, primary=False, secondary=False)

    def see(self, pose: TrackedPose, now_s: float) -> None:
        if last := self.pose:
            continues = 0 <= pose.stamp_ns - last.stamp_ns < LOST_S * NS
            self.losses += not (continues and pose.frame == last.frame)
        self.pose, self.heard_s = pose, now_s

    def feel(self, controls: Controls, now_s: float) -> bool:
        """Returns whether the primary button has just been pressed."""
        pressed = controls.primary and not self._controls.primary
        self._controls, self._controls_s, self.heard_s = controls, now_s, now_s
        return pressed
