"""Works out what carries each camera, and where the board was in each view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import Array, Pose, invert
from demoforge_sim.calibration.arms import RobotGeometry
from demoforge_sim.calibration.hand_eye import HandEye, solve_hand_eye, turn_spreads_deg
from demoforge_sim.calibration.views import BoardView
from demoforge_sim.rendering.lens import Lens

_MIN_VIEWS = 8

_MIN_SPREAD_DEG = 4
_SAME_CAMERA_RAD = np.radians(8)
_MORE_POSES = "Record 15 poses or more, and hold the arm still for a second in each."


@dataclass(frozen=True)
class SeenBoards:
    """One camera's views, with a first lens and the board's pose through it."""

    lens: Lens
    is_lens_known: bool
    views: Sequence[BoardView]
    camera_T_board: Array


@dataclass(frozen=True)
class MountedCamera:
    seen: SeenBoards
    arm: str | None
    """The arm whose flange carries it. With none, it is fixed in the world."""
    carrier_T_camera: Pose


@dataclass(frozen=True, eq=False)
class BoardPlacement:
    """The board on one spot, and the views that show it there.

    With one view, it tells only of that camera's lens.
    """

    arm: str | None
    """The arm that holds it. With none, it lies in the world."""
    holder_T_board: Pose
    views: list[BoardView]


@dataclass
class CameraRig:
    """The cameras that have been placed so far, in OpenCV's camera frame."""

    geometry: RobotGeometry
    cameras: dict[str, MountedCamera] = field(default_factory=dict)
    placements: list[BoardPlacement] = field(default_factory=list)

    def add_by_motion(self, name: str, seen: SeenBoards) -> None:
        """Place a camera that moves with an arm, or that watches an arm move the board."""
        self._check_variety(seen.views, "the arm's")
        found = [each for each in self._mounts_that_fit(seen) if each[2].moves >= _MIN_VIEWS - 1]
        if not found:
            raise DemoforgeError(
                f"in too few of its {len(seen.views)} views does the board move as the arm does, "
                f"and {_MIN_VIEWS} in a row are needed. Tape the board to the table for a wrist "
                "camera. For a fixed one, grip it firmly, or lay it where a wrist camera sees it "
                "too. If that was so, check --robot and the arm's own calibration."
            )
        carrier, holder, solution = max(found, key=lambda each: (each[2].moves, -each[2].miss_m))
        held = [seen.views[row] for run in solution.runs if len(run) > 1 for row in run]
        self._check_variety(held, "while the board stays put, the arm's")
        self.cameras[name] = MountedCamera(seen, carrier, solution.carrier_T_camera)
        for run in solution.runs:
            self._place(name, holder if len(run) > 1 else None, run)

    def add_by_shared_board(self, name: str, seen: SeenBoards) -> bool:
        """Place a fixed camera by a board that a wrist camera has placed, if it saw one."""
        shared = [(row, self._lying_board(view)) for row, view in enumerate(seen.views)]
        poses = [
            lying.holder_T_board @ invert(seen.camera_T_board[row])
            for row, lying in shared
            if lying
        ]
        if not poses or angles_between(np.array(poses), poses[0]).max() > _SAME_CAMERA_RAD:
            return False
        self.cameras[name] = MountedCamera(seen, None, poses[0])
        for row, lying in shared:
            if lying:
                lying.views.append(seen.views[row])
            else:
                self._place(name, None, [row])
        return True

    def share_lying_boards(self) -> None:
        """Tie each fixed camera's lone views to the boards that wrist cameras saw meanwhile."""
        for lone in [each for each in self.placements if len(each.views) == 1]:
            view = lone.views[0]
            if not self.cameras[view.camera].arm and (lying := self._lying_board(view)):
                lying.views.append(view)
                self.placements.remove(lone)

    def world_T_carrier(self, arm: str | None, view: BoardView) -> Pose:
        return self.geometry.world_T_flange(arm, view.arms[arm]) if arm else np.eye(4)

    def _flanges(self, arm: str, views: Sequence[BoardView]) -> Array:
        return np.array([self.world_T_carrier(arm, view) for view in views])

    def _mounts_that_fit(
        self, seen: SeenBoards
    ) -> Iterator[tuple[str | None, str | None, HandEye]]:
        """Yield what carries the camera, what holds the board, and the solution for those."""
        follows = np.array([a.take == b.take for a, b in pairwise(seen.views)])
        for arm in self.geometry.robot.arms:
            flanges = self._flanges(arm, seen.views)
            if on_wrist := solve_hand_eye(flanges, seen.camera_T_board, follows):
                yield arm, None, on_wrist
            if fixed := solve_hand_eye(
                np.array([*map(invert, flanges)]), seen.camera_T_board, follows
            ):
                yield None, arm, fixed

    def _check_variety(self, views: Sequence[BoardView], whose: str) -> None:
        if len(views) < _MIN_VIEWS:
            raise DemoforgeError(
                f"too few views of the board: {len(views)}, and {_MIN_VIEWS} are needed. "
                f"{_MORE_POSES} A fixed camera must see the board in the gripper, or lying where "
                "a wrist camera sees it too."
            )
        spreads = [turn_spreads_deg(self._flanges(arm, views)) for arm in self.geometry.robot.arms]
        widest, second, _ = np.max(spreads, axis=0)
        fix = "Between poses, roll the wrist and tilt it, each by 30 degrees or more."
        if widest < _MIN_SPREAD_DEG:
            raise DemoforgeError(
                f"its views are too alike: {whose} wrist turns by only {widest:.0f} degrees. {fix}"
            )
        if second < _MIN_SPREAD_DEG:
            raise DemoforgeError(
                f"{whose} wrist turns about one axis only, which leaves the camera's place along "
                f"that axis unknown. {fix}"
            )

    def _place(self, name: str, holder: str | None, rows: Sequence[int]) -> None:
        camera, middle = self.cameras[name], rows[len(rows) // 2]
        view = camera.seen.views[middle]
        world_T_camera = self.world_T_carrier(camera.arm, view) @ camera.carrier_T_camera
        world_T_board = world_T_camera @ camera.seen.camera_T_board[middle]
        pose = invert(self.world_T_carrier(holder, view)) @ world_T_board
        self.placements.append(BoardPlacement(holder, pose, [camera.seen.views[r] for r in rows]))

    def _lying_board(self, view: BoardView) -> BoardPlacement | None:
        """Find a board that a wrist camera saw lying still at the time of a view."""
        for placement in sorted(self.placements, key=lambda each: -len(each.views)):
            spans = [
                other.span_s
                for other in placement.views
                if other.take == view.take and self.cameras[other.camera].arm
            ]
            if len(spans) > 1 and view.span_s[0] <= spans[-1][1] and spans[0][0] <= view.span_s[1]:
                return placement
        return None
