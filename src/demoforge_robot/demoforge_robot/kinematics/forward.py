"""Forward kinematics, and how near an arm is to a singularity."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.pose_arrays import make_poses, rotation_matrices
from demoforge_core.geometry.poses import Array, Pose, make_pose, unflatten
from demoforge_robot.kinematics import floating
from demoforge_robot.kinematics.chain import Chain

CHARACTERISTIC_LENGTH_M = 0.30
"""Metres of tool motion that count as much as one radian."""

_LEAST_ACCURATE_SQUARE = 1e-6


@dataclass(frozen=True)
class Posture:
    """An arm's joints, with the tool's pose in the base frame and the Jacobian there."""

    joints: Array
    tool: Pose
    jacobian: Array
    """Its linear rows are divided by CHARACTERISTIC_LENGTH_M."""
    sigma_min: float
    """The least singular value of that."""

    @cached_property
    def branch(self) -> bool:
        """The sign of a square Jacobian's determinant. It changes only through a singularity."""
        return len(self.joints) != 6 or bool(np.linalg.det(self.jacobian) > 0)


def chain_model(chain: Chain, margin_rad: float = 0.0) -> Any:
    """Compile a model of only the joints and a site named `tool`, with narrowed ranges."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    body = spec.worldbody
    for index, (axis, origin) in enumerate(zip(chain.axes, chain.origins, strict=True)):
        body = body.add_body(mass=1, inertia=(1, 1, 1), explicitinertial=True)
        low, high = chain.limits[index]
        inset = min(margin_rad, (high - low) / 4)
        joint = body.add_joint(axis=axis, pos=origin, range=(low + inset, high - inset))
        if index in chain.slides:
            joint.type = mujoco.mjtJoint.mjJNT_SLIDE
    x, y, z, qx, qy, qz, qw = chain.tool or (0, 0, 0, 0, 0, 0, 1)
    body.add_site(name="tool", pos=(x, y, z), quat=(qw, qx, qy, qz))
    return spec.compile()


class Kinematics:
    """Computes the tool's pose and Jacobian, in the arm's base frame.

    One instance serves one thread.
    """

    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self._model = chain_model(chain)
        self._data = mujoco.MjData(self._model)
        self._joints = self._data.qpos
        self._position = self._data.site_xpos[0]
        self._rotation = self._data.site_xmat[0].reshape(3, 3)
        self._jacobian = np.zeros((6, len(chain.joints)))
        self._linear, self._angular = self._jacobian[:3], self._jacobian[3:]

    def forward(self, joints: Array) -> Pose:
        if self.chain.floating:
            return floating.forward(joints)
        self._joints[:] = joints
        mujoco.mj_kinematics(self._model, self._data)
        return make_pose(self._position, self._rotation)

    def forward_all(self, path: Array) -> Array:
        """Give the tool's pose for each row of joints."""
        if len(path) == 1:
            return self.forward(path[0])[None]
        if self.chain.floating:
            return make_poses(path[:, :3], rotation_matrices(path[:, 3:]) @ floating.DOWN)
        poses = unflatten(np.array(self.chain.tool))
        for index in reversed(range(path.shape[1])):
            angles, twist = path[:, index], self._twists[index]
            # The exponential of a twist, by Rodrigues' formula. That of a slide ends sooner.
            first = angles if index in self.chain.slides else np.sin(angles)
            weights = np.column_stack([np.ones(len(path)), first, 1 - np.cos(angles)])
            poses = (weights @ twist).reshape(-1, 4, 4) @ poses
        return poses

    @cached_property
    def _twists(self) -> list[Array]:
        """For each joint, the 0th, 1st and 2nd powers of its 4x4 twist, one a row."""
        powers = []
        for index, (axis, origin) in enumerate(
            zip(self.chain.axes, self.chain.origins, strict=True)
        ):
            twist = np.zeros((4, 4))
            if index in self.chain.slides:
                twist[:3, 3] = axis
            else:
                twist[:3, :3], twist[:3, 3] = np.cross(np.eye(3), axis), np.cross(origin, axis)
            powers.append(np.reshape([np.eye(4), twist, twist @ twist], (3, 16)))
        return powers

    def jacobian(self, joints: Array) -> tuple[Pose, Array]:
        """Give the tool's pose and its Jacobian, linear rows first.

        The next call overwrites the Jacobian.
        """
        tool = self.forward(joints)
        if self.chain.floating:
            self._jacobian[:] = floating.jacobian(joints)
        else:
            mujoco.mj_comPos(self._model, self._data)
            mujoco.mj_jacSite(self._model, self._data, self._linear, self._angular, 0)
        return tool, self._jacobian

    def posture(self, joints: Array) -> Posture:
        tool, _ = self.jacobian(joints)
        self._linear /= CHARACTERISTIC_LENGTH_M
        return Posture(joints, tool, self._jacobian.copy(), _least_singular_value(self._jacobian))


def _least_singular_value(jacobian: Array) -> float:
    """Find it from its square, which costs half as much, unless that has too few digits left."""
    is_wide = jacobian.shape[1] >= len(jacobian)
    gram = jacobian.dot(jacobian.T) if is_wide else jacobian.T.dot(jacobian)
    square = float(np.linalg.eigvalsh(gram)[0])
    if square > _LEAST_ACCURATE_SQUARE:
        return math.sqrt(square)
    return float(np.linalg.svd(jacobian, compute_uv=False)[-1])
