"""Measures how near one arm of a robot is to the others."""

from collections.abc import Mapping
from itertools import product

import mujoco
import numpy as np

from demoforge_control.safety.arm_shapes import arm_shapes
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import RobotDescription


class ArmClearance:
    """Distances between the arms' collision shapes, up to `margin_m`."""

    def __init__(self, robot: RobotDescription, margin_m: float) -> None:
        self.margin_m = margin_m
        self._model, shapes = arm_shapes(robot)
        self._data = mujoco.MjData(self._model)
        self._addresses = {
            name: np.array([self._model.joint(f"{name}/{j}").qposadr[0] for j in arm.joints])
            for name, arm in robot.arms.items()
        }
        self._pairs = {arm: self._pairs_of(arm, robot, shapes) for arm in robot.arms}
        self._radii = {
            arm: self._model.geom_rbound[pairs].sum(axis=0) for arm, pairs in self._pairs.items()
        }

    def distance(self, arm: str, joints: Mapping[str, Array]) -> float:
        """Give the least distance in metres from `arm` to another, or `margin_m` if that is less.

        It is negative where they overlap.

        Args:
            joints: The positions of every arm's joints.
        """
        model, data, (own, others) = self._model, self._data, self._pairs[arm]
        for name, addresses in self._addresses.items():
            data.qpos[addresses] = joints[name]
        mujoco.mj_kinematics(model, data)
        centres = data.geom_xpos
        apart = centres.take(own, axis=0) - centres.take(others, axis=0)
        # Between bounding spheres, which are never further apart than their shapes.
        gaps = np.sqrt(np.einsum("ij,ij->i", apart, apart)) - self._radii[arm]
        least = self.margin_m
        near = np.flatnonzero(gaps < least)
        for pair in near[gaps[near].argsort()].tolist():
            if gaps[pair] >= least:
                break
            found = mujoco.mj_geomDistance(
                model, data, own[pair], others[pair], self.margin_m, None
            )
            least = min(least, found)
        return float(least)

    def _pairs_of(
        self, arm: str, robot: RobotDescription, shapes: Mapping[str, list[int]]
    ) -> np.ndarray:
        """List the geoms that an arm moves and those that they could strike, as two rows."""
        carried = [name for name, other in robot.arms.items() if other.carrier == arm]
        moved, carrier = [arm, *carried], robot.arms[arm].carrier
        own = [geom for name in moved for geom in shapes[name]]
        others = [g for name in robot.arms if name not in (*moved, carrier) for g in shapes[name]]
        mount = self._model.body_weldid[self._model.geom_bodyid]
        # Two bases that are bolted to one table may be as near as they like.
        pairs = [(a, b) for a, b in product(own, others) if mount[a] != mount[b]]
        return np.array(pairs, dtype=int).reshape(-1, 2).T.copy()
