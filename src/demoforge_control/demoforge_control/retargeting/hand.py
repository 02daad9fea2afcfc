"""One hand's last pose and controls, whether it is still tracked, and whether keys push it."""

import math
from dataclasses import replace

import numpy as np

from demoforge_core.geometry.poses import Array, difference, unflatten
from demoforge_core.streams.samples import NS
from demoforge_core.streams.tracked_input import MOTION, Controls, TrackedPose

LOST_S = 0.25
"""A hand with no pose for this long is lost. It goes by stamps, so a busy machine loses none."""

_STALE_S = 0.5
_AT_REST_S = 0.25
_POSES_TO_TELL = 3
_METRES_A_RADIAN = 0.2
# A commanded velocity gives steps that point the same way, and noise does not. These are the least
# cosine between two steps and the least speed in m/s. Outside the `motion` frame a person's own
# hand may move as it likes: only keys, like the studio's, go perfectly straight.
_PUSHED_IN_MOTION = 0.9, 1e-6
_PUSHED_ELSEWHERE = 1 - 1e-9, 0.02


class TrackedHand:
    def __init__(self) -> None:
        self.pose: TrackedPose | None = None
        self.losses = 0
        self.heard_s = -math.inf
        self._controls = Controls()
        self._controls_s = -math.inf
        self._unbroken_poses = 0
        self._direction: Array = np.zeros(6)
        self._stepped_s = self._pushed_s = -math.inf

    @property
    def tracked(self) -> bool:
        pose = self.pose
        return pose is not None and self._controls.stamp_ns - pose.stamp_ns < LOST_S * NS

    @property
    def is_new(self) -> bool:
        """Tell whether too few poses have come to know if it is pushed."""
        return self._unbroken_poses < _POSES_TO_TELL

    def is_pushed(self, now_s: float) -> bool:
        return now_s - self._pushed_s < _AT_REST_S

    def controls(self, now_s: float) -> Controls:
        """Give the last controls. Stale ones keep their grip, and no longer steer."""
        if now_s - self._controls_s <= _STALE_S:
            return self._controls
        return replace(self._controls, stick_x=0, stick_y=0, primary=False, secondary=False)

    def was_silent_before(self, controls: Controls) -> bool:
        last_ns = self._controls.stamp_ns
        return not (last_ns and 0 <= controls.stamp_ns - last_ns <= _STALE_S * NS)

    def on_pose(self, pose: TrackedPose, now_s: float) -> None:
        last, self.pose, self.heard_s = self.pose, pose, now_s
        if last and pose.frame == last.frame and 0 <= pose.stamp_ns - last.stamp_ns < LOST_S * NS:
            self._unbroken_poses += 1
            if not np.array_equal(pose.flat, last.flat):
                self._note_step(last, pose, now_s)
        else:
            self._unbroken_poses = 1
            self.losses += 1

    def on_controls(self, controls: Controls, now_s: float) -> bool:
        """Store the controls, and tell whether the primary button has just been pressed."""
        pressed = controls.primary and not self._controls.primary
        self._controls, self._controls_s, self.heard_s = controls, now_s, now_s
        return pressed

    def _note_step(self, last: TrackedPose, pose: TrackedPose, now_s: float) -> None:
        least_cosine, least_speed = _PUSHED_IN_MOTION if pose.frame == MOTION else _PUSHED_ELSEWHERE
        shift, turn = difference(unflatten(last.flat), unflatten(pose.flat))
        step = np.concatenate([shift, turn * _METRES_A_RADIAN])
        length = math.hypot(*step.tolist())
        if length <= least_speed * (pose.stamp_ns - last.stamp_ns) / NS:
            return
        direction = step / length
        if now_s - self._stepped_s < _AT_REST_S and direction.dot(self._direction) >= least_cosine:
            self._pushed_s = now_s
        self._direction, self._stepped_s = direction, now_s
