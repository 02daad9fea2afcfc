"""Where the hands and the head are, whether a mouse, a headset or another node moves them."""

import math
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import viser

from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.hand import LOST_S
from demoforge_control.retargeting.space import conversion
from demoforge_core.geometry.poses import Pose, unflatten
from demoforge_core.streams.samples import NS
from demoforge_core.streams.tracked_input import MOTION, WORLD, Controls, InputSample, TrackedPose
from demoforge_studio.operate.handles import MARKERS, ORIGIN, DragHandles
from demoforge_studio.operate.hands import MarkerHands
from demoforge_studio.operate.messages import Drag, Frame

_SHOWN_S = 0.5
# The controller takes a hand with such a gap in its poses as lost, and anchors it afresh.
_GAP_NS = round(2 * LOST_S * NS)
_MAX_ELAPSED_S = 0.1


class InputTracker:
    """Keeps the poses of the hands and the head, and publishes them if it is their input.

    With `publish`, the studio is the input. A headset then takes the place of the markers.
    """

    def __init__(
        self,
        server: viser.ViserServer,
        binding: ProfileBinding,
        lowest_z_m: float,
        publish: Callable[[str, InputSample], None] | None,
    ) -> None:
        self.hands, self.binding = MarkerHands(binding, lowest_z_m), binding
        self.headset_s = -math.inf
        """When the headset's last frame came, for as long as it is in use."""
        self._publish, self._handles = publish, DragHandles(server)
        self._seen: dict[str, tuple[TrackedPose, float]] = {}
        self._ticked_s = time.monotonic()
        self._origin_offset: Pose | None = None
        self._engaged: set[str] = set()
        self._dragged: set[str] = set()
        self._ignored_drags: set[str] = set()
        """Those that move nothing until the marker is dropped and picked up afresh."""
        self._recentrings = 0
        self._posed_ns = self._gap_end_ns = 0

    @property
    def by_headset(self) -> bool:
        return self.headset_s > -math.inf

    @property
    def by_markers(self) -> bool:
        return self._publish is not None and not self.by_headset

    def rebind(self, binding: ProfileBinding) -> None:
        """Take up a tuned profile. If that misplaces the markers, they return to their tools."""
        if self.by_markers and _placement(binding) != _placement(self.binding):
            self._leave_gap()
            self._stop_hands()
        self.binding = binding
        self.hands.rebind(binding)

    def set_engaged(self, arms: set[str]) -> None:
        if arms != self._engaged:
            self._engaged = arms
            self.hands.set_engaged(arms)
            self._stop_hands()

    def on_pose(self, part: str, pose: TrackedPose) -> None:
        self._seen[part] = pose, time.monotonic()

    def on_headset_frame(self, frame: Frame, stamp_ns: int) -> None:
        assert self._publish
        self.headset_s = time.monotonic()
        if frame.recentrings != self._recentrings:
            self._recentrings = frame.recentrings
            self._leave_gap()
        for part, flat in frame.poses.items():
            self.on_pose(part, pose := TrackedPose(stamp_ns, np.array(flat)).checked())
            self._publish_pose(part, pose)
        for side, gamepad in frame.controls.items():
            self._publish(side, Controls(stamp_ns, *gamepad.axes, *gamepad.buttons))
            # So that the markers, which follow it, do not drop what it holds.
            if not self.hands.grip_is_locked(side):
                for control, value in zip(("trigger", "squeeze"), gamepad.axes, strict=False):
                    self.hands.slide(side, control, value)

    def drag(self, drag: Drag) -> dict[str, float]:
        """Move a marker. For the origin, return the profile's keys that would move it."""
        if drag.pose is None:
            self._handles.drop(drag.marker)
            self._dragged.discard(drag.marker)
            self._ignored_drags.discard(drag.marker)
            self._origin_offset = None
            return {}
        self._dragged.add(drag.marker)
        handle = unflatten(TrackedPose(0, np.array(drag.pose)).checked().flat)
        pose = self._handles.drag(drag.marker, handle, self._marker(drag.marker))
        if drag.marker != ORIGIN:
            self._drag_hand(drag.marker, pose)
            return {}
        session, origin = self.binding.profile.session, self.hands.origin
        to_anchor = origin[:3, :3].T
        # From the drag's start, since the profile and the origin do not come back at one instant.
        if self._origin_offset is None:
            offset = session.anchor_x, session.anchor_y, session.anchor_z
            self._origin_offset = offset - to_anchor @ origin[:3, 3]
        values = (self._origin_offset + to_anchor @ pose[:3, 3]).round(4).tolist()
        return {f"session.anchor_{axis}": value for axis, value in zip("xyz", values, strict=True)}

    def reset(self) -> None:
        """Forget all that a tab or a headset was doing."""
        self.headset_s, self._origin_offset = -math.inf, None
        self._leave_gap()
        self.hands.hold((), 0.0)
        self._stop_hands()
        for marker in MARKERS:
            self._handles.drop(marker)

    def advance(self, stamp_ns: int, tools: Mapping[str, Pose], debug: bool) -> None:
        """Publish the markers. One that is not shown is not tracked."""
        before_s, self._ticked_s = self._ticked_s, time.monotonic()
        if self._publish and self.by_markers:
            driven = () if stamp_ns < self._gap_end_ns else self._engaged
            self.hands.follow({arm: tool for arm, tool in tools.items() if arm not in driven})
            elapsed_s = min(self._ticked_s - before_s, _MAX_ELAPSED_S)
            for part, sample in self.hands.advance(stamp_ns, elapsed_s):
                if isinstance(sample, Controls):
                    self._publish(part, sample)
                elif part in self._offered(debug):
                    self._publish_pose(part, sample)

    def show_handles(self, debug: bool) -> None:
        wanted = self._offered(debug) if self.by_markers else ()
        self._handles.show({marker: self._marker(marker) for marker in wanted}, wanted)

    def poses(self) -> dict[str, Pose]:
        """Give the world pose of each marker that has one."""
        if self.by_markers:
            return {marker: self._marker(marker) for marker in MARKERS}
        room = self.hands.origin @ conversion(self.binding.profile.session)
        return {ORIGIN: self.hands.origin} | {
            part: unflatten(pose.flat) if pose.frame == WORLD else room @ unflatten(pose.flat)
            for part, (pose, seen_s) in self._seen.items()
            if pose.frame != MOTION and time.monotonic() - seen_s < _SHOWN_S
        }

    def _drag_hand(self, marker: str, pose: Pose) -> None:
        if marker in self._ignored_drags:
            return
        if self.hands.is_locked(marker):
            self._ignored_drags.add(marker)
        self.hands.put(marker, pose)

    def _stop_hands(self) -> None:
        self._ignored_drags |= self._dragged
        self.hands.stop_motion()

    def _leave_gap(self) -> None:
        """Withhold the poses for a moment, because they are about to jump."""
        self._gap_end_ns = self._posed_ns + _GAP_NS

    def _publish_pose(self, part: str, pose: TrackedPose) -> None:
        assert self._publish
        if pose.stamp_ns >= self._gap_end_ns:
            self._posed_ns = pose.stamp_ns
            self._publish(part, pose)

    def _offered(self, debug: bool) -> Sequence[str]:
        return MARKERS if debug else self.hands.in_use()

    def _marker(self, name: str) -> Pose:
        return self.hands.origin if name == ORIGIN else self.hands.pose(name)


def _placement(binding: ProfileBinding) -> object:
    """Give all of a profile that decides where a hand must be to sit on its tool."""
    roles = [(role.side, role.offset.tolist()) for role in binding.roles.values()]
    return binding.profile.session.model_dump(exclude={"marker_scale"}), roles
