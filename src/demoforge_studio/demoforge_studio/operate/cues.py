"""Frame markers, the drop lines that show depth on a flat screen, and a sign for a headset."""

from collections.abc import Mapping, Sequence

import viser

from demoforge_core.geometry.poses import Pose
from demoforge_studio.operate.handles import MARKERS
from demoforge_studio.operate.messages import View
from demoforge_studio.scene_view import set_node_pose

_COLOUR = (0, 110, 255)
_LINE_RADIUS_M = 0.002
_FOOT_RADIUS_M = 0.009


class SceneOverlays:
    """What the operator's page draws over the scene."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._scene = scene = server.scene
        self._frames = {
            marker: scene.add_frame(
                f"/frames/{marker}", axes_length=1, axes_radius=0.05, visible=False
            )
            for marker in MARKERS
        }
        self._lines: list[tuple[viser.CylinderHandle, viser.CylinderHandle]] = []
        self._sign = scene.add_label(
            "/sign",
            "",
            position=(0.8, 0, 0.45),
            visible=False,
            font_size_mode="scene",
            font_scene_height=0.04,
            anchor="center-center",
        )

    def show_frames(self, poses: Mapping[str, Pose], length_m: float) -> None:
        for marker, frame in self._frames.items():
            frame.visible = marker in poses
            if marker in poses:
                frame.scale = length_m
                set_node_pose(frame, poses[marker])

    def show_lines(self, tops: Sequence[Pose], view: View) -> None:
        """Draw a vertical line from each of these world poses to the reference height."""
        while len(self._lines) < len(tops):
            name = f"/lines/{len(self._lines)}"
            line = self._scene.add_cylinder(f"{name}/line", _LINE_RADIUS_M, 1, _COLOUR)
            foot = self._scene.add_cylinder(f"{name}/foot", _FOOT_RADIUS_M, 0.002, _COLOUR)
            self._lines.append((line, foot))
        for number, (line, foot) in enumerate(self._lines):
            line.visible = foot.visible = number < len(tops)
            if number < len(tops):
                x, y, z = tops[number][:3, 3].round(4).tolist()
                line.opacity = foot.opacity = view.opacity
                line.scale = view.size, view.size, max(abs(z - view.reference_z), 1e-4)
                line.position = x, y, (z + view.reference_z) / 2
                foot.scale, foot.position = (view.size, view.size, 1.0), (x, y, view.reference_z)

    def show_sign(self, text: str) -> None:
        self._sign.text, self._sign.visible = text, bool(text)
