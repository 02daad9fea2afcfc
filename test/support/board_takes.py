"""Takes of a staged calibration, by an arm that is not quite where its joints read."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from board_scenes import BOARD, add_board, lens_of, put_board
from demoforge_core.geometry.poses import blend, invert
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.series import FrameStream, JointStream, frame_times, interpolate
from demoforge_core.task.objects import Floor
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.meta import CameraMeta
from demoforge_data.take.writer import save_take
from demoforge_data.video.variable_rate import encode_videos
from demoforge_robot.model.assembly import compile_spec
from demoforge_sim.calibration.arms import ArmMotion, RobotGeometry
from demoforge_sim.calibration.solution import CameraViews
from demoforge_sim.calibration.views import BoardView
from demoforge_sim.rendering.lens import TO_OPENCV
from demoforge_sim.rendering.renderer import Renderer
from demoforge_sim.scene.assembly import add_camera, stand_robot
from made_takes import made_take

MOVE_S, PAUSE_S, RATE_HZ = 0.3, 0.9, 50


@dataclass(frozen=True)
class Looseness:
    """In degrees. Sag is that of the most loaded joint at home, and `zeros` are the joints'."""

    backlash: float = 1.0
    sag: float = 1.0
    scatter: float = 0.1
    zeros: tuple[float, ...] | float = 0.0
    delay_s: float = 0.06


@cache
def geometry_of(robot):
    return RobotGeometry(load_robot(robot))


class BoardTake:
    """An arm's way through some stops: as its joints read, and as it truly stands."""

    def __init__(self, geometry, stops, loose=None, seed=0):
        self.geometry, self.stops, self.loose = geometry, stops, loose or Looseness()
        starts = np.arange(len(stops)) * (MOVE_S + PAUSE_S)
        self._knots = np.column_stack([starts, starts + PAUSE_S]).ravel()
        self.middles = starts + PAUSE_S / 2
        self._t = t = frame_times(self._knots[-1], RATE_HZ)
        read = self._between(t, [stop.joints for stop in stops])
        noise = np.random.default_rng(seed).normal(size=(len(stops), read.shape[1]))
        errors = self.loose.zeros + self.loose.scatter * self._between(t, noise)
        loads = self._between(t, [geometry.load("arm", stop.joints) for stop in stops])
        home = geometry.load("arm", np.array(geometry.robot.arms["arm"].home))
        errors -= self.loose.sag * loads / np.abs(home).max()
        self._true = _with_play(read, np.radians(self.loose.backlash)) + np.radians(errors)
        arms = {"arm": ArmStreams(joints=JointStream(t, read))}
        self.take = replace(made_take(1, arms, robot=geometry.robot.name), robot=geometry.robot)

    def state(self, time_s):
        """Give the true joints, `world_T_flange` and `world_T_board`."""
        joints = interpolate([time_s], self._t, self._true)
        base = self.geometry.robot.arms["arm"].carrier_T_base()
        flange = base @ self.geometry.base_T_flange("arm", joints)[0]
        place = self._between([time_s], np.arange(len(self.stops))[:, None]).item()
        ends = (self.stops[int(end(place))] for end in (np.floor, np.ceil))
        boards = [(flange if s.in_gripper else np.eye(4)) @ s.holder_T_board for s in ends]
        return joints[0], flange, blend(*boards, place % 1)

    def views(self, name, camera, rng, board=BOARD, noise_px=0.2):
        """Give the corners that a camera would find, without drawing anything."""
        lens, motion, views = lens_of(camera), ArmMotion(self.take, self.geometry), []
        for time_s in self.middles:
            _, flange, world_T_board = self.state(time_s)
            world_T_camera = (flange if camera.arm else np.eye(4)) @ camera.pose() @ TO_OPENCV
            pose = invert(world_T_camera) @ world_T_board
            points = board.corners @ pose[:3, :3].T + pose[:3, 3]
            pixels = lens.project(points) + rng.normal(0, noise_px, (len(points), 2))
            is_ahead = points[:, 2] > 0.6 * np.linalg.norm(points, axis=1)
            pixels[~(is_ahead & ((pixels > 0) & (pixels < lens.pinhole.size)).all(axis=1))] = np.nan
            when = time_s, (time_s, time_s)
            view = BoardView(name, "take_01", *when, pixels, motion.states(time_s))
            if view.seen.sum() < 16 or pose[:3, 2] @ pose[:3, 3] < 0:
                continue
            if views and np.nanmedian(np.abs(views[-1].pixels - pixels)) < 1:
                view = replace(view, span_s=(views.pop().span_s[0], time_s), outlasts_a_move=True)
            views.append(view)
        return CameraViews(lens.pinhole.size, views)

    def save(self, path, cameras, board=BOARD, fps=10, quality="fast"):
        """Write a dataset of the take, with each camera's video."""
        spec = stand_robot("stage", self.geometry.robot, Floor())
        add_board(spec, board)
        for name, camera in cameras.items():
            add_camera(spec, name, camera)
        model, times = compile_spec(spec), frame_times(self._t[-1], fps)
        sizes = {name: lens_of(camera).pinhole.size for name, camera in cameras.items()}
        described = {name: CameraMeta(**size._asdict(), fps=fps) for name, size in sizes.items()}
        frames = dict.fromkeys(cameras, FrameStream(times, np.arange(len(times), dtype=float)))
        take = replace(self.take.with_meta(cameras=described), cameras=frames)
        with ExitStack() as stack:
            renderers = {
                s: stack.enter_context(Renderer(model, s, quality)) for s in {*sizes.values()}
            }

            def film(name):
                return self._film(renderers[sizes[name]], name, times - self.loose.delay_s)

            owner = stack.enter_context(DatasetOwner(path, "board", "collected"))
            save_take(owner.dataset, take, lambda take, folder: encode_videos(take, film, folder))
        return path

    def _film(self, renderer, camera, times):
        shown, image = None, None
        for time_s in times:
            joints, _, world_T_board = self.state(time_s)
            state = np.append(joints, world_T_board)
            if shown is None or not np.allclose(state, shown, rtol=0, atol=1e-9):
                self.geometry.posed.pose("arm", joints, 0.0)
                put_board(renderer.model, renderer.data, world_T_board)
                renderer.pose(self.geometry.posed.qpos)
                shown, image = state, np.array(renderer.render(camera))
            yield image

    def _between(self, times, rows):
        return interpolate(times, self._knots, np.repeat(rows, 2, axis=0))


def _with_play(driven, width):
    """Give the path of links that lag their motors by up to half the backlash."""
    path = driven.copy()
    for row in range(1, len(path)):
        path[row] = np.clip(path[row - 1], driven[row] - width / 2, driven[row] + width / 2)
    return path
