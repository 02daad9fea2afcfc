"""Refines lenses, poses and the arms' own errors together, by the corners' error in pixels."""

from dataclasses import replace

import numpy as np

from demoforge_core.geometry.distortion import PLUMB_BOB, Distortion
from demoforge_core.geometry.pose_arrays import make_poses, rotation_matrices
from demoforge_core.geometry.poses import Array, Pose
from demoforge_sim.calibration.arms import ArmState
from demoforge_sim.calibration.board import Board
from demoforge_sim.calibration.mounts import CameraRig
from demoforge_sim.calibration.unknowns import BOARD, CAMERA, FLEX, JOINTS, LENS, SCALE, Unknowns
from demoforge_sim.calibration.views import BoardView
from demoforge_sim.rendering.lens import Lens, Pinhole

_SETTLING_STEPS, _STEPS = 5, 20
_NUDGE = 1e-6
_LEAST_NOISE_PX = 0.1
_STRAY = 4
"""A corner that misses by this many times the usual counts half."""
_MEDIAN_MISS = 1.1774
"""Of a point in a plane, in standard deviations."""


class BundleAdjustment:
    """Gauss-Newton on the corners' misses and on the unknowns' expected sizes.

    Attributes:
        covariance: Of the unknowns, after `refine`.
    """

    def __init__(self, rig: CameraRig, board: Board) -> None:
        self.rig, self.unknowns, self._corners = rig, Unknowns(rig), board.corners
        self.values = np.zeros(len(self.unknowns.spreads))
        self.covariance = np.diag(self.unknowns.spreads**2)
        views = self.unknowns.views
        self._pixels = np.array([view.pixels for view, _, _ in views])
        self._cameras = np.array([rig.cameras[v.camera].carrier_T_camera for v, _, _ in views])
        self._boards = np.array([placement.holder_T_board for _, placement, _ in views])
        self._is_held = np.array([bool(placement.arm) for _, placement, _ in views])
        self._view_rows = {view: row for row, (view, _, _) in enumerate(views)}
        self._rows = {
            name: [row for row, (view, _, _) in enumerate(views) if view.camera == name]
            for name in rig.cameras
        }
        self._arms = {}
        for arm in {arm for _, _, arm in views if arm}:
            rows = [row for row, (_, _, mover) in enumerate(views) if mover == arm]
            states = [views[row][0].arms[arm] for row in rows]
            bases, joints = [s.world_T_base for s in states], [s.joints for s in states]
            self._arms[arm] = rows, np.array(bases), np.array(joints)

    def refine(self, scale_spread: float) -> None:
        """Fit the unknowns, expecting the board's size to be true to within a share of it."""
        unknowns = self.unknowns
        unknowns.spreads[unknowns.scale] = scale_spread
        for number in range(_STEPS):
            terms = unknowns.weights @ self.values
            misses = self._misses(terms)
            trust = self._trust(misses)
            nudged = [self._misses(terms + nudge) for nudge in _NUDGE * np.eye(terms.shape[1])]
            slopes = (np.stack(nudged, axis=-1) - misses[..., None]) / _NUDGE
            slopes = np.nan_to_num(slopes * trust[..., None]).reshape(len(terms), -1, len(nudged))
            scaled = np.nan_to_num(misses * trust).reshape(len(terms), -1, 1)
            flat, across = unknowns.weights.reshape(-1, len(self.values)), slopes.swapaxes(1, 2)
            hessian = flat.T @ (across @ slopes @ unknowns.weights).reshape(flat.shape)
            gradient = flat.T @ (across @ scaled).ravel() + self.values / unknowns.spreads**2
            self.covariance = np.asarray(np.linalg.inv(hessian + np.diag(unknowns.spreads**-2)))
            step = self._downhill(-self.covariance @ gradient, trust)
            self.values += step
            if number >= _SETTLING_STEPS:
                unknowns.learn_scatter(self.values, np.diag(self.covariance))
            if number > 2 * _SETTLING_STEPS and abs(step @ gradient) < 0.01:
                break

    def lens(self, camera: str) -> Lens:
        return self._lens(camera, self._terms(self._rows[camera][0])[LENS])

    def carrier_T_camera(self, camera: str) -> Pose:
        row = self._rows[camera][0]
        return self._in_metres(self._cameras[row], self._terms(row), CAMERA)

    def holder_T_board(self, view: BoardView) -> Pose:
        row = self._view_rows[view]
        return self._in_metres(self._boards[row], self._terms(row), BOARD)

    def board_scale(self) -> tuple[float, float]:
        """Give the board's size over its stated size, and the standard deviation of that."""
        (column,) = self.unknowns.scale
        scale = 1 / (1 + self.values[column])
        return float(scale), float(scale**2 * np.sqrt(self.covariance[column, column]))

    def true_arms(self, view: BoardView) -> dict[str, ArmState]:
        """Give the arms in a view, with the errors of their joints added to the readings."""
        row = self._view_rows[view]
        arm, arms = self.unknowns.views[row][2], dict(view.arms)
        if arm:
            errors = self._terms(row)[JOINTS : JOINTS + len(arms[arm].joints)]
            arms[arm] = replace(arms[arm], joints=arms[arm].joints + errors)
        return arms

    def misses_px(self, camera: str) -> Array:
        """Give the distance of each corner that the camera saw from where the fit puts it."""
        misses = self._misses(self.unknowns.weights @ self.values)[self._rows[camera]]
        distances = np.linalg.norm(misses, axis=-1)
        return np.asarray(distances[~np.isnan(distances)])

    def _terms(self, row: int) -> Array:
        return np.asarray(self.unknowns.weights[row] @ self.values)

    def _in_metres(self, first: Pose, terms: Array, correction: slice) -> Pose:
        pose: Pose = _corrected(first, terms[None, correction])[0]
        pose[:3, 3] /= 1 + terms[SCALE]
        return pose

    def _lens(self, camera: str, correction: Array) -> Lens:
        seen = self.rig.cameras[camera].seen
        if seen.is_lens_known:
            return seen.lens
        (size, *pinhole), distortion = seen.lens
        assert distortion
        fx, fy, cx, cy, *rest = (np.append(pinhole, distortion.coefficients) + correction).tolist()
        return Lens(Pinhole(size, fx, fy, cx, cy), Distortion(PLUMB_BOB, tuple(rest)))

    def _misses(self, terms: Array) -> Array:
        """Give each corner's predicted pixel less its seen one, by view. A hidden one is NaN."""
        flanges = np.tile(np.eye(4), (len(terms), 1, 1))
        for arm, (rows, bases, joints) in self._arms.items():
            true_joints = joints + terms[rows, JOINTS : JOINTS + joints.shape[1]]
            rigid = bases @ self.rig.geometry.base_T_flange(arm, true_joints)
            flanges[rows] = _corrected(rigid, terms[rows, FLEX])
        flanges[:, :3, 3] *= 1 + terms[:, SCALE, None]
        carrier_T_holder = np.where(self._is_held[:, None, None], flanges, np.linalg.inv(flanges))
        camera_T_carrier = np.linalg.inv(_corrected(self._cameras, terms[:, CAMERA]))
        poses = camera_T_carrier @ carrier_T_holder @ _corrected(self._boards, terms[:, BOARD])
        points = self._corners @ poses[:, :3, :3].swapaxes(1, 2) + poses[:, None, :3, 3]
        pixels = np.empty_like(self._pixels)
        for camera, rows in self._rows.items():
            pixels[rows] = self._lens(camera, terms[rows[0], LENS]).project(points[rows])
        return np.asarray(pixels - self._pixels)

    def _trust(self, misses: Array) -> Array:
        """Weigh each corner by its camera's noise, and less if it strays (Cauchy's weights)."""
        distances = np.linalg.norm(misses, axis=-1, keepdims=True)
        noise = np.empty_like(distances)
        for rows in self._rows.values():
            noise[rows] = max(np.nanmedian(distances[rows]) / _MEDIAN_MISS, _LEAST_NOISE_PX)
        return np.asarray(1 / np.hypot(noise, distances / _STRAY))

    def _downhill(self, step: Array, trust: Array) -> Array:
        """Halve a step until it lowers the cost."""

        def cost(values: Array) -> float:
            misses = self._misses(self.unknowns.weights @ values) * trust
            return float(np.nansum(misses**2) + np.sum((values / self.unknowns.spreads) ** 2))

        before = cost(self.values)
        for _ in range(10):
            if cost(self.values + step) <= before:
                break
            step = step / 2
        return step


def _corrected(poses: Array, corrections: Array) -> Array:
    return np.asarray(poses @ make_poses(corrections[:, :3], rotation_matrices(corrections[:, 3:])))
