"""Draws the simulated view of each calibrated camera, and its outline over the real one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import mujoco
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ImageDraw, ImageFont
from transforms3d.quaternions import mat2quat

from demoforge_core.task.cameras import Camera
from demoforge_core.task.objects import Floor
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import Image, Size, opened
from demoforge_robot.model.assembly import compile_spec
from demoforge_sim.calibration.arms import ArmState, RobotGeometry
from demoforge_sim.calibration.board import Board
from demoforge_sim.calibration.solution import ViewedScene
from demoforge_sim.calibration.views import BoardView
from demoforge_sim.rendering.renderer import Renderer
from demoforge_sim.scene.assembly import add_camera, stand_robot

Numbers = NDArray[np.int32]

_CAPTIONS = (
    "Simulated",
    "Over the real view: the lines should fit",
    "The same, with the arm's own sag and play left in",
)
_BOARD = "the-board"
_ROWS = 3
_MUCH_HIDDEN = 0.25
_ARM_LINE, _BOARD_LINE = (0, 255, 255), (255, 0, 255)
_HALF_THICKNESS = 1e-4


@dataclass(frozen=True)
class Overlay:
    picture: PIL.Image.Image
    hidden_share: float
    """Of the corners that the real camera sees, those that the simulated robot covers."""

    def warnings(self) -> list[str]:
        if self.hidden_share < _MUCH_HIDDEN:
            return []
        return [
            f"in simulation the robot covers {self.hidden_share:.0%} of the board that the real "
            "camera sees. If the model has a camera mount that your arm has not, take it out of "
            "the model."
        ]


class OverlayPainter:
    """Draws the robot and the board, through the calibrated cameras."""

    def __init__(
        self, geometry: RobotGeometry, board: Board, cameras: Mapping[str, Camera]
    ) -> None:
        self._geometry, self._cameras = geometry, cameras
        spec = stand_robot(geometry.robot.name, geometry.robot, Floor())
        # A board that lies on the table may be found just under it.
        spec.geom("floor").pos = (0, 0, -0.02)
        _add_board(spec, board)
        for name, camera in cameras.items():
            add_camera(spec, name, camera)
        self._model = compile_spec(spec)

    def paint(self, name: str, scenes: Sequence[ViewedScene], dataset: DatasetReader) -> Overlay:
        """Show a few of a camera's views, one in each row, as `_CAPTIONS` says."""
        scenes = _scenes_of(name, scenes)
        lens, rows, hidden = self._cameras[name].calibration, [], []
        assert lens
        shown = np.unique(np.linspace(0, len(scenes) - 1, _ROWS).round().astype(int))
        with Renderer(self._model, Size(lens.width, lens.height)) as renderer:
            for scene in (scenes[number] for number in shown):
                real = _real_image(dataset, name, scene.view)
                self._pose(renderer, scene, scene.view.arms)
                simulated = np.array(renderer.render(name))
                as_read = _outlined(real, *self._parts(renderer, name))
                self._pose(renderer, scene, scene.true_arms)
                squares, links = self._parts(renderer, name)
                rows.append(np.hstack([simulated, _outlined(real, squares, links), as_read]))
                if scene.view.camera == name:
                    x, y = scene.view.pixels[scene.view.seen].astype(int).T
                    hidden.append(np.mean(links[y, x] > 0))
        return Overlay(_captioned(np.vstack(rows)), float(np.mean(hidden or 0)))

    def _pose(self, renderer: Renderer, scene: ViewedScene, arms: Mapping[str, ArmState]) -> None:
        for arm, state in arms.items():
            self._geometry.posed.pose(arm, state.joints, state.gripper)
        pose = scene.holder_T_board
        if scene.holder:
            pose = self._geometry.world_T_flange(scene.holder, arms[scene.holder]) @ pose
        renderer.data.mocap_pos[-1] = pose[:3, 3]
        renderer.data.mocap_quat[-1] = mat2quat(pose[:3, :3])
        renderer.pose(self._geometry.posed.qpos)

    def _parts(self, renderer: Renderer, camera: str) -> tuple[Numbers, Numbers]:
        """Number each pixel by the square that it shows, and by the link. Zero is none."""
        geoms = renderer.labels(camera).geoms
        bodies = np.where(geoms < 0, 0, self._model.geom_bodyid[geoms])
        is_board = bodies == self._model.body(_BOARD).id
        return np.where(is_board, geoms, 0), np.where(is_board, 0, bodies)


def _scenes_of(camera: str, scenes: Sequence[ViewedScene]) -> list[ViewedScene]:
    """List a camera's scenes. A fixed one that saw the board lie borrows the wrist camera's."""
    own = [scene for scene in scenes if scene.view.camera == camera]
    long = [scene.view for scene in own if scene.view.outlasts_a_move]
    borrowed = [
        scene
        for view, scene in product(long, scenes)
        if scene.view.take == view.take
        and not scene.view.outlasts_a_move
        and view.span_s[0] <= scene.view.time_s <= view.span_s[1]
    ]
    return [scene for scene in own if scene.view not in long] + borrowed or own


def _outlined(real: Image, squares: Numbers, links: Numbers) -> Image:
    image = real.copy()
    for parts, colour in ((squares, _BOARD_LINE), (links, _ARM_LINE)):
        image[1:][parts[1:] != parts[:-1]] = colour
        image[:, 1:][parts[:, 1:] != parts[:, :-1]] = colour
    return image


def _captioned(rows: Image) -> PIL.Image.Image:
    width = rows.shape[1] // len(_CAPTIONS)
    height = max(width // 16, 12)
    picture = PIL.Image.fromarray(np.pad(rows, ((height, 0), (0, 0), (0, 0))))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(0.55 * height)
    for column, caption in enumerate(_CAPTIONS):
        draw.text(((column + 0.5) * width, height / 2), caption, "white", font, anchor="mm")
    return picture


def _add_board(spec: Any, board: Board) -> None:
    body = spec.worldbody.add_body(name=_BOARD, mocap=True)
    side = board.square_mm / 1000
    for column, row in product(range(board.columns), range(board.rows)):
        shade = 0.95 if (column + row) % 2 else 0.1
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=(side / 2, side / 2, _HALF_THICKNESS),
            pos=(*(np.add((column, row), 0.5) * side - board.size / 2), _HALF_THICKNESS),
            rgba=(shade, shade, shade, 1),
        )


def _real_image(dataset: DatasetReader, camera: str, view: BoardView) -> Image:
    """Read a camera's frame at the time of a view."""
    frames = dataset.read(view.take, lean=True).cameras[camera]
    number = int(frames.index[frames.nearest(view.time_s)])
    with opened(dataset.video(view.take, camera)) as (container, stream):
        stamp = sorted(each.pts for each in container.demux(stream) if each.size)[: number + 1][-1]
        container.seek(stamp, stream=stream)
        frame = next(each for each in container.decode(stream) if each.pts >= stamp)
        return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
