"""Draws the simulated view of each calibrated camera beside the real one, and over it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import mujoco
import numpy as np
import PIL.Image
from transforms3d.quaternions import mat2quat

from demoforge_core.geometry.poses import Pose
from demoforge_core.task.cameras import Camera
from demoforge_core.task.objects import Floor
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import Image, Size, opened
from demoforge_robot.model.assembly import compile_spec
from demoforge_sim.calibration.arms import RobotGeometry
from demoforge_sim.calibration.board import Board
from demoforge_sim.calibration.views import BoardView
from demoforge_sim.rendering.renderer import Renderer
from demoforge_sim.scene.assembly import add_camera, stand_robot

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
    """Poses the robot by its joints as they read, so that a picture shows the arm's errors too."""

    def __init__(
        self, geometry: RobotGeometry, board: Board, cameras: Mapping[str, Camera]
    ) -> None:
        self._posed, self._cameras = geometry.posed, cameras
        spec = stand_robot(geometry.robot.name, geometry.robot, Floor())
        # A board that lies on the table may be found just under it.
        spec.geom("floor").pos = (0, 0, -0.02)
        _add_board(spec, board)
        for name, camera in cameras.items():
            add_camera(spec, name, camera)
        self._model = compile_spec(spec)

    def paint(self, name: str, boards: Mapping[BoardView, Pose], dataset: DatasetReader) -> Overlay:
        """Show a few of a camera's views, each as: real, simulated, and outlined over the real."""
        views, lens = (
            [view for view in boards if view.camera == name],
            self._cameras[name].calibration,
        )
        assert lens
        shown = np.unique(np.linspace(0, len(views) - 1, _ROWS).round().astype(int))
        rows, hidden = [], []
        with Renderer(self._model, Size(lens.width, lens.height)) as renderer:
            for view in (views[number] for number in shown):
                self._pose(renderer, view, boards[view])
                real, simulated = _real_image(dataset, view), np.array(renderer.render(name))
                geoms = renderer.labels(name).geoms
                bodies = np.where(geoms < 0, 0, self._model.geom_bodyid[geoms])
                is_board = bodies == self._model.body(_BOARD).id
                links = np.where(is_board, 0, bodies)
                outlined = real.copy()
                outlined[_edges(np.where(is_board, geoms, -1))] = _BOARD_LINE
                outlined[_edges(links)] = _ARM_LINE
                rows.append(np.hstack([real, simulated, outlined]))
                x, y = view.pixels[view.seen].astype(int).T
                hidden.append(np.mean(links[y, x] > 0))
        return Overlay(PIL.Image.fromarray(np.vstack(rows)), float(np.mean(hidden)))

    def _pose(self, renderer: Renderer, view: BoardView, world_T_board: Pose) -> None:
        for arm, state in view.arms.items():
            self._posed.pose(arm, state.joints, state.gripper)
        renderer.data.mocap_pos[-1] = world_T_board[:3, 3]
        renderer.data.mocap_quat[-1] = mat2quat(world_T_board[:3, :3])
        renderer.pose(self._posed.qpos)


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


def _edges(labels: Any) -> Any:
    edges = np.zeros(labels.shape, bool)
    edges[1:] |= labels[1:] != labels[:-1]
    edges[:, 1:] |= labels[:, 1:] != labels[:, :-1]
    return edges


def _real_image(dataset: DatasetReader, view: BoardView) -> Image:
    with opened(dataset.video(view.take, view.camera)) as (container, stream):
        frame = next(islice(container.decode(stream), view.frame, None))
        return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
