"""Where the hands and the head are, whether a mouse, a headset or another node moves them."""

import math
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import viser

from demoforge_control.teleop.binding import Binding
from demoforge_control.teleop.space import conversion
from demoforge_core.poses import Pose, unflatten
from demoforge_core.tracked import MOTION, WORLD, Controls, InputSample, TrackedPose
from demoforge_studio.operate.handles import MARKERS, ORIGIN, Handles
from demoforge_studio.operate.hands import Hands
from demoforge_studio.operate.messages import Drag, Frame

_LOST_S = 0.5
_MAX_ELAPSED_S = 0.1


class Tracking:
    """With `publish`, the studio is the input. A headset then takes the place of the markers."""

    def __init__(
        self,
        server: viser.ViserServer,
        binding: Binding,
        lowest_z: float,
        publish: Callable[[str, InputSample], None] | None,
    ) -> None:
        self.hands, self.binding = Hands(binding, lowest_z), binding
        self.headset_s = -math.inf
        """When it was last heard, for as long as it is in use."""
        self._publish, self._handles = publish, Handles(server)
        self._seen: dict[str, tuple[TrackedPose, float]] = {}
        self._ticked_s = time.monotonic()
        self._origin_offset: Pose | None = None

    @property
    def by_headset(self) -> bool:
        return self.headset_s > -math.inf

    @property
    def by_markers(self) -> bool:
        return self._publish is not None and not self.by_headset

    def rebind(self, binding: Binding) -> None:
        self.binding = binding
        self.hands.rebind(binding)

    def see(self, part: str, pose: TrackedPose) -> None:
        self._seen[part] = pose, time.monotonic()

    def hear_headset(self, frame: Frame, stamp_ns: int) -> None:
        assert self._publish
        self.headset_s = time.monotonic()
        for part, flat in frame.poses.items():
            self.see(part, pose := TrackedPose(stamp_ns, np.array(flat)).checked())
            self._publish(part, pose)
        for side, gamepad in frame.controls.items():
            self._publish(side, Controls(stamp_ns, *gamepad.axes, *gamepad.buttons))
            # So that the markers, which follow it, do not drop what it holds.
            for control, value in zip(("trigger", "squeeze"), gamepad.axes, strict=False):
                self.hands.slide(side, control, value)

    def drag(self, drag: Drag) -> dict[str, float]:
        """The origin is the profile's to move. Returns the keys to tune for that."""
        if drag.pose is None:
            self._handles.drop(drag.marker)
            self._origin_offset = None
            return {}
        handle = unflatten(TrackedPose(0, np.array(drag.pose)).checked().flat)
        pose = self._handles.drag(drag.marker, handle, self._marker(drag.marker))
        if drag.marker != ORIGIN:
            self.hands.put(drag.marker, pose)
            return {}
        session, origin = self.binding.profile.session, self.hands.origin
        to_anchor = origin[:3, :3].T
        # From the drag's start, since the profile and the origin do not come back at one instant.
        if self._origin_offset is None:
            offset = session.anchor_x, session.anchor_y, session.anchor_z
            self._origin_offset = offset - to_anchor @ origin[:3, 3]
        values = (self._origin_offset + to_anchor @ pose[:3, 3]).round(4).tolist()
        return {f"session.anchor_{axis}": value for axis, value in zip("xyz", values, strict=True)}

    def let_go(self) -> None:
        self.headset_s, self._origin_offset = -math.inf, None
        self.hands.let_go()
        for marker in MARKERS:
            self._handles.drop(marker)

    def advance(self, stamp_ns: int, idle_tools: Mapping[str, Pose], debug: bool) -> None:
        """A marker that is not shown is not tracked."""
        before_s, self._ticked_s = self._ticked_s, time.monotonic()
        if self._publish and self.by_markers:
            self.hands.follow(idle_tools)
            elapsed_s = min(self._ticked_s - before_s, _MAX_ELAPSED_S)
            for part, sample in self.hands.advance(stamp_ns, elapsed_s):
                if isinstance(sample, Controls) or part in self._offered(debug):
                    self._publish(part, sample)

    def show_handles(self, debug: bool) -> None:
        wanted = self._offered(debug) if self.by_markers else ()
        self._handles.show({marker: self._marker(marker) for marker in wanted}, wanted)

    def poses(self) -> dict[str, Pose]:
        """In the world, of those markers that have a place in it."""
        if self.by_markers:
            return {marker: self._marker(marker) for marker in MARKERS}
        room = self.hands.origin @ conversion(self.binding.profile.session)
        return {ORIGIN: self.hands.origin} | {
            part: unflatten(pose.flat) if pose.frame == WORLD else room @ unflatten(pose.flat)
            for part, (pose, seen_s) in self._seen.items()
            if pose.frame != MOTION and time.monotonic() - seen_s < _LOST_S
        }

    def _offered(self, debug: bool) -> Sequence[str]:
        return MARKERS if debug else self.hands.in_use()

    def _marker(self, name: str) -> Pose:
        return self.hands.origin if name == ORIGIN else self.hands.pose(name)
