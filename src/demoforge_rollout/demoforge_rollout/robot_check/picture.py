"""Draws each arm's flange, tool and grasp frames over views of the robot."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from transforms3d.quaternions import mat2quat

from demoforge_core.geometry.poses import Array, Pose, invert, make_pose
from demoforge_core.task.cameras import Camera
from demoforge_data.video.h264 import Size
from demoforge_rollout.robot_check.bench import CAMERA, Bench, BenchArm
from demoforge_sim.rendering.renderer import Renderer

_SIDE, _HEADER = 480, 30
_OVERSAMPLING = 2
_BACKGROUND = (205, 220, 235)
_AXIS_COLOURS = ("#e02020", "#10a030", "#2060ff")
_LABEL_PLACES = {"flange": (0.1, 0.2), "grasp": (0.1, 0.85), "tool": (0.9, 0.85)}
"""As shares of a view's width and height. The frames are too close to be named in place."""
_AXIS_SHARES = {"flange": 0.08, "tool": 0.08, "grasp": 0.05}
"""Each frame's axes, as shares of the camera's distance."""


@dataclass(frozen=True)
class _View:
    title: str
    world_T_camera: Pose
    distance_m: float
    shown: Any
    """Marks the bodies that are drawn."""


def draw_frames(bench: Bench, caption: str) -> Image.Image:
    """Draw a row for each arm with a gripper: the whole robot, and the hand from two sides."""
    bench.reset()
    arms = [arm for arm in bench.arms.values() if arm.description.gripper] or [*bench.arms.values()]
    sheet = Image.new("RGB", (3 * _SIDE, _HEADER + len(arms) * _SIDE), "white")
    legend = f"{caption}.  Axes: x red, y green, z blue"
    ImageDraw.Draw(sheet).text((8, 6), legend, "black", ImageFont.load_default(16))
    size = Size(_SIDE * _OVERSAMPLING, _SIDE * _OVERSAMPLING)
    with Renderer(bench.model, size) as renderer:
        for row, arm in enumerate(arms):
            frames = _frames(arm)
            for column, view in enumerate(_views(arm, frames)):
                image = _render(bench, renderer, view)
                _annotate(image, renderer, view, frames)
                sheet.paste(image.reduce(_OVERSAMPLING), (column * _SIDE, _HEADER + row * _SIDE))
    return sheet


def _render(bench: Bench, renderer: Renderer, view: _View) -> Image.Image:
    model, camera = renderer.model, renderer.model.camera(CAMERA)
    camera.pos, camera.quat = view.world_T_camera[:3, 3], mat2quat(view.world_T_camera[:3, :3])
    model.geom_rgba[:, 3] = np.where(view.shown[model.geom_bodyid], bench.model.geom_rgba[:, 3], 0)
    renderer.pose(bench.data.qpos)
    renderer.refresh()
    pixels = renderer.render(CAMERA).copy()
    pixels[renderer.labels(CAMERA).geoms < 0] = _BACKGROUND
    return Image.fromarray(pixels)


def _frames(arm: BenchArm) -> dict[str, Pose]:
    tool = arm.sim.world_T_tool()
    frames = {"flange": arm.sim.world_T_base() @ arm.sim.base_T_flange(), "tool": tool}
    return frames | (
        {"grasp": tool @ arm.description.grasp_pose()} if arm.description.gripper else {}
    )


def _views(arm: BenchArm, frames: dict[str, Pose]) -> list[_View]:
    model, data, tool = arm.bench.model, arm.bench.data, frames["tool"]
    origins = [frame[:3, 3] for frame in frames.values()]
    is_own = model.body_rootid == model.body_rootid[arm.flange]
    whole = np.vstack([data.xpos[is_own], *origins])
    hand = np.vstack([data.geom_xpos[arm.hand[model.geom_bodyid]], *origins])
    x, y, z = tool[:3, :3].T
    everything = np.ones(model.nbody, dtype=bool)
    return [
        _view(
            f"{arm.name} at home", whole, np.array([0.55, -0.75, 0.35]), np.eye(3)[2], everything
        ),
        _view("its hand, along the tool's y", hand, -y - 0.25 * z + 0.12 * x, -z, arm.hand),
        _view("its hand, along the tool's x", hand, -x + 0.25 * z + 0.12 * y, -z, arm.hand),
    ]


def _view(title: str, points: Array, back: Array, up: Array, shown: Any) -> _View:
    """Look at the points from the direction `back`, far enough away to see them all."""
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    distance_m = 2.8 * float(np.linalg.norm(points - centre, axis=1).max()) + 0.14
    position = centre + back / np.linalg.norm(back) * distance_m
    camera = Camera(position=tuple(position), look_at=tuple(centre), up=tuple(up))
    return _View(title, camera.pose(), distance_m, shown)


def _annotate(image: Image.Image, renderer: Renderer, view: _View, frames: dict[str, Pose]) -> None:
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(15 * _OVERSAMPLING)
    outlined: dict[str, Any] = {"font": font, "stroke_width": _OVERSAMPLING, "stroke_fill": "white"}
    # A lens looks along z with y down, and MuJoCo's camera along -z with y up.
    lens_T_world = make_pose((0, 0, 0), np.diag([1, -1, -1])) @ invert(view.world_T_camera)
    for name, world_T_frame in frames.items():
        frame = lens_T_world @ world_T_frame
        length_m = _AXIS_SHARES[name] * view.distance_m
        points = frame[:3, 3] + np.vstack([np.zeros(3), frame[:3, :3].T * length_m])
        origin, *ends = map(tuple, renderer.lens(CAMERA).project(points))
        place = tuple(np.multiply(_LABEL_PLACES[name], image.size))
        draw.line([origin, place], "#c020c0", _OVERSAMPLING)
        draw.text(place, name, "black", anchor="mm", **outlined)
        for end, colour in zip(ends, _AXIS_COLOURS, strict=True):
            draw.line([origin, end], colour, 3 * _OVERSAMPLING)
        draw.circle(origin, 4 * _OVERSAMPLING, "white", "black", _OVERSAMPLING)
    draw.text((8 * _OVERSAMPLING, 6 * _OVERSAMPLING), view.title, "black", **outlined)
