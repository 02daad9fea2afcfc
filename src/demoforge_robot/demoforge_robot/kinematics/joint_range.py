"""Where a chain's joints may go, a margin short of their limits."""

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_robot.kinematics.chain import Chain


class JointRange:
    def __init__(self, chain: Chain, margin_rad: float) -> None:
        self.ends = [(low + margin_rad, high - margin_rad) for low, high in chain.limits]
        self._low, self._high = np.array(self.ends).T

    def holds(self, joints: Array) -> bool:
        # It runs in every control tick, and for so few numbers NumPy is the slower.
        return all(a <= q <= b for q, (a, b) in zip(joints.tolist(), self.ends, strict=True))

    def around(self, joints: Array) -> tuple[Array, Array]:
        """Give the lowest and highest angles. A joint beyond one may stay, or move back."""
        return np.minimum(self._low, joints), np.maximum(self._high, joints)
