"""What a mouse drags the markers by."""

from collections.abc import Collection, Mapping

import numpy as np
import viser

from demoforge_core.geometry.poses import Pose, make_pose
from demoforge_core.streams.tracked_input import HEAD, SIDES
from demoforge_studio.scene_view import set_node_pose

ORIGIN = "origin"
MARKERS = (*SIDES, HEAD, ORIGIN)


class DragHandles:
    """The markers' drag handles.

    They keep the world's axes, so that a drag along the table stays level however a hand is
    turned. A drag's turn is added to the turn that its marker had.
    """

    def __init__(self, server: viser.ViserServer) -> None:
        self._nodes = {
            marker: server.scene.add_transform_controls(
                f"/handles/{marker}",
                scale=0.16,
                line_width=4,
                depth_test=False,
                disable_rotations=marker == ORIGIN,
                visible=False,
            )
            for marker in MARKERS
        }
        self._names = [
            server.scene.add_label(f"{node.name}/name", marker, anchor="top-right")
            for marker, node in self._nodes.items()
        ]
        self._began: dict[str, Pose] = {}

    def drag(self, marker: str, handle: Pose, now: Pose) -> Pose:
        """Work out a marker's new pose from its handle's pose and its own, all in the world."""
        began = self._began.setdefault(marker, now)
        return make_pose(handle[:3, 3], handle[:3, :3] @ began[:3, :3])

    def drop(self, marker: str) -> None:
        if self._began.pop(marker, None) is not None:
            # viser sends only changes, and does not know that the browser moved it.
            set_node_pose(self._nodes[marker], make_pose((0, 0, -1), np.diag([1.0, -1, -1])))

    def show(self, poses: Mapping[str, Pose], wanted: Collection[str]) -> None:
        for (marker, node), name in zip(self._nodes.items(), self._names, strict=True):
            node.visible, name.visible = marker in wanted, marker in wanted and len(wanted) > 1
            # The browser is ahead of us with one that it is dragging.
            if marker in wanted and marker not in self._began:
                set_node_pose(node, make_pose(poses[marker][:3, 3]))
