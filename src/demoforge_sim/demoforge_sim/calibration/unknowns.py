"""The unknowns of a calibration, and what is expected of each before the board is seen.

Each is a correction to a first estimate. A view depends on a few dozen numbers, its terms, and
each term is a weighted sum of unknowns.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike, NDArray

from demoforge_core.geometry.poses import Array
from demoforge_sim.calibration.mounts import BoardPlacement, CameraRig, MountedCamera
from demoforge_sim.calibration.views import BoardView

LENS, CAMERA, BOARD, SCALE, FLEX = slice(0, 9), slice(9, 15), slice(15, 21), 21, slice(22, 28)
JOINTS = 28
"""Where the terms stand. A lens is fx, fy, cx, cy and plumb_bob's five coefficients. A pose is a
shift and a rotation vector. Flex is the flange's miss that no joint explains. Lengths are as the
board measures them, and one plus the scale turns the robot's metres into those."""

Columns = NDArray[np.intp]

_DEGREE = np.radians(1.0)
_FREE_POSE = np.full(6, 10.0)
_ZERO_RAD, _BACKLASH_RAD, _SAG_RAD = 4 * _DEGREE, 0.4 * _DEGREE, 0.7 * _DEGREE
_DISTORTION = (0.5, 0.2, 0.002, 0.002, 0.03)
_JOINT_SCATTER_RAD, _FLEX_M, _FLEX_RAD = 0.3 * _DEGREE, 0.001, 0.2 * _DEGREE
_SLIP = np.repeat([0.002, 0.5 * _DEGREE], 3)
_LEAST_SCATTER, _LEAST_SLIP = 0.15, 0.001
"""Shares of those four, which are only where their sizes start from."""


class Unknowns:
    """Lays out a rig's unknowns in one vector.

    Attributes:
        spreads: The standard deviation that is expected of each unknown.
        weights: For each view, the matrix from the unknowns to its terms.
        views: Each with the arm that moves the camera or the board in it, if one does.
        zeros: For each arm, the errors of its joints' zeros.
    """

    def __init__(self, rig: CameraRig) -> None:
        self.spreads: Array = np.zeros(0)
        self.views = [
            (view, placement, rig.cameras[view.camera].arm or placement.arm)
            for placement in rig.placements
            for view in placement.views
        ]
        self._parts: list[tuple[int, slice, Columns, Array]] = []
        self._learned: list[tuple[Columns, Array, float]] = []
        self.scale = self._add([1.0])
        self.poses = {name: self._add(_FREE_POSE) for name in rig.cameras}
        lenses = {name: self._add_lens(camera) for name, camera in rig.cameras.items()}
        boards = {placement: self._add(_FREE_POSE) for placement in rig.placements}
        for row, (view, placement, _) in enumerate(self.views):
            self._parts += [
                (row, LENS, *lenses[view.camera]),
                (row, CAMERA, self.poses[view.camera], np.eye(6)),
                (row, BOARD, boards[placement], np.eye(6)),
                (row, slice(SCALE, SCALE + 1), self.scale, np.eye(1)),
            ]
        for placement in rig.placements:
            self._add_slips(placement)
        self.zeros: dict[str, Columns] = {}
        for arm in rig.geometry.robot.arms:
            rows = {
                row: view
                for row, (view, placement, mover) in enumerate(self.views)
                if mover == arm and len(placement.views) > 1
            }
            if rows:
                self._add_arm(arm, rows, rig)
        joints = max(len(arm.joints) for arm in rig.geometry.robot.arms.values())
        self.weights = np.zeros((len(self.views), JOINTS + joints, len(self.spreads)))
        for row, terms, columns, matrix in self._parts:
            self.weights[row, terms][:, columns] = matrix

    def learn_scatter(self, values: Array, variances: Array) -> None:
        """Expect as much scatter of the arms, and slip of the board, as the fit shows.

        This is MacKay's update. It trusts a stiff arm more than a loose one.
        """
        for columns, first, least in self._learned:
            determined = np.sum(1 - variances[columns] / self.spreads[columns] ** 2)
            share = np.sqrt(np.sum((values[columns] / first) ** 2) / max(determined, 1e-9))
            self.spreads[columns] = first * max(share, least)

    def _add(self, spreads: ArrayLike) -> Columns:
        start, self.spreads = len(self.spreads), np.append(self.spreads, spreads)
        return np.arange(start, len(self.spreads))

    def _add_learned(self, spreads: Array, least: float) -> Columns:
        """Add unknowns whose spreads `learn_scatter` scales together, down to a share of those."""
        columns = self._add(spreads)
        self._learned.append((columns, spreads, least))
        return columns

    def _add_scatter(self, rows: Collection[int], terms: slice, spread: float, mask: Array) -> None:
        """Add to some terms an error that is new in every view."""
        columns = self._add_learned(np.full(len(rows) * len(mask), spread), _LEAST_SCATTER)
        for row, own in zip(rows, columns.reshape(len(rows), -1), strict=True):
            self._parts.append((row, terms, own, np.diag(mask)))

    def _add_slips(self, placement: BoardPlacement) -> None:
        """Let the board slip before any view. The fit shrinks every slip that it does not need."""
        own = {row: view for row, (view, each, _) in enumerate(self.views) if each is placement}
        for time_s in [view.time_s for row, view in own.items() if self.views[row][2]][1:]:
            columns = self._add_learned(_SLIP, _LEAST_SLIP)
            later = [row for row, view in own.items() if view.time_s >= time_s]
            self._parts += [(row, BOARD, columns, np.eye(6)) for row in later]

    def _add_lens(self, camera: MountedCamera) -> tuple[Columns, Array]:
        """Add a lens whose pixels are nearly square, and whose axis is near the image's middle."""
        if camera.seen.is_lens_known:
            return self._add([]), np.zeros((9, 0))
        size, focal, *_ = camera.seen.lens.pinhole
        matrix = np.eye(9)
        matrix[1, 0] = 1
        spreads = focal, 0.003 * focal, 0.05 * size.width, 0.05 * size.width, *_DISTORTION
        return self._add(spreads), matrix

    def _add_arm(self, arm: str, views: dict[int, BoardView], rig: CameraRig) -> None:
        """Add the reasons for which an arm's joints are not where they read."""
        chain, states = rig.geometry.kinematics[arm].chain, [v.arms[arm] for v in views.values()]
        count = len(chain.joints)
        turns = np.array([not (chain.floating or i in chain.slides) for i in range(count)], float)
        loads = np.array([state.load for state in states]) * turns
        loads /= max(np.abs(loads).max(), 1e-9)
        causes = [
            (np.ones_like(loads), _ZERO_RAD),
            (loads, _SAG_RAD),
            # Backlash is taken up by gravity on a joint that is loaded, and else by its motion.
            (np.tanh(loads / 0.01), _BACKLASH_RAD),
            (np.array([state.approach for state in states]), _BACKLASH_RAD),
        ]
        # A steady error of the first or the last joint cannot be told from a camera's own turn.
        for sizes, _ in causes[:3]:
            sizes[:, [0, -1]] -= sizes[:, [0, -1]].mean(axis=0)
        shared = [self._add(np.full(count, spread)) for _, spread in causes]
        self.zeros[arm], terms = shared[0], slice(JOINTS, JOINTS + count)
        for number, row in enumerate(views):
            for (sizes, _), columns in zip(causes, shared, strict=True):
                self._parts.append((row, terms, columns, np.diag(sizes[number] * turns)))
        self._add_scatter(views, terms, _JOINT_SCATTER_RAD, turns)
        self._add_scatter(views, FLEX, _FLEX_M, np.repeat([1.0, 0.0], 3))
        self._add_scatter(views, FLEX, _FLEX_RAD, np.repeat([0.0, 1.0], 3))
