"""Forward kinematics, and how near an arm is to a singularity."""

from dataclasses import dataclass

import mujoco
import numpy as np

from demoforge_core.pose_arrays import make_poses, rotation_matrices
from demoforge_core.poses import Array, Pose, make_pose, unflatten
from demoforge_robot.chain import Chain

CHARACTERISTIC_LENGTH = 0.30
"""Metres of tool motion that count as much as one radian."""


@dataclass(frozen=True, slots=True)
class Posture:
    joints: Array
    tool: Pose
    sigma_min: float
    """The Jacobian's least singular value, its linear rows divided by CHARACTERISTIC_LENGTH."""
    branch: bool
    """The sign of a square Jacobian's determinant. It changes only through a singularity."""


class Kinematics:
    """Poses are the tool's, in the arm's base frame. One instance serves one thread."""

    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        spec = mujoco.MjSpec()
        body = spec.worldbody
        for axis, origin in zip(chain.axes, chain.origins, strict=True):
            body = body.add_body(mass=1, inertia=(1, 1, 1), explicitinertial=True)
            body.add_joint(axis=axis, pos=origin)
        x, y, z, qx, qy, qz, qw = chain.tool
        body.add_site(pos=(x, y, z), quat=(qw, qx, qy, qz))
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._joints = self._data.qpos
        self._position = self._data.site_xpos[0]
        self._rotation = self._data.site_xmat[0].reshape(3, 3)
        self._jacobian = np.zeros((6, len(chain.joints)))
        self._linear, self._angular = self._jacobian[:3], self._jacobian[3:]

    def forward(self, joints: Array) -> Pose:
        self._joints[:] = joints
        mujoco.mj_kinematics(self._model, self._data)
        return make_pose(self._position, self._rotation)

    def forward_all(self, path: Array) -> Array:
        if len(path) == 1:
            return self.forward(path[0])[None]
        poses = np.tile(np.eye(4), (len(path), 1, 1))
        for axis, origin, angles in zip(self.chain.axes, self.chain.origins, path.T, strict=True):
            turns = rotation_matrices(np.outer(angles, axis))
            poses = poses @ make_poses(origin - turns @ origin, turns)
        return np.asarray(poses @ unflatten(np.array(self.chain.tool)))

    def jacobian(self, joints: Array) -> tuple[Pose, Array]:
        """The tool's pose, and its linear and angular rows. The next call overwrites those."""
        tool = self.forward(joints)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_jacSite(self._model, self._data, self._linear, self._angular, 0)
        return tool, self._jacobian

    def posture(self, joints: Array) -> Posture:
        tool, _ = self.jacobian(joints)
        self._linear /= CHARACTERISTIC_LENGTH
        sigma_min = float(np.linalg.svd(self._jacobian, compute_uv=False)[-1])
        branch = len(joints) != 6 or bool(np.linalg.det(self._jacobian) > 0)
        return Posture(joints, tool, sigma_min, branch)
