"""Closed-form inverse kinematics, for the six-joint arms that have it."""

from collections.abc import Iterator

import numpy as np
from eaik.IK_HP import HPRobot

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array, Pose, make_pose, unflatten, wrap
from demoforge_robot.kinematics.chain import Chain


class AnalyticIk:
    """Closed-form IK. It raises ConfigError for a chain that has none."""

    def __init__(self, chain: Chain) -> None:
        refusal = ConfigError(f"the joints {', '.join(chain.joints)} have no closed-form IK.")
        if len(chain.joints) != 6 or chain.slides or chain.floating:
            raise refusal
        tool = unflatten(np.array(chain.tool))
        # eaik's tool is unrotated at zero angles.
        self._unrotate = make_pose((0, 0, 0), tool[:3, :3].T)
        self._weights = np.square(chain.weights)
        offsets = np.diff([(0, 0, 0), *chain.origins, tool[:3, 3]], axis=0)
        robot = HPRobot(np.array(chain.axes), offsets)
        if not robot.hasKnownDecomposition():
            raise refusal
        self._solve = robot.IK

    def solutions(self, base_T_tool: Pose, near: Array) -> Iterator[Array]:
        """Yield the exact solutions, nearest first, each within half a turn of `near`."""
        found = self._solve(base_T_tool.dot(self._unrotate))
        exact = [index for index, inexact in enumerate(found.is_LS.tolist()) if not inexact]
        if exact:
            steps = wrap(found.Q - near)
            costs = (steps * steps).dot(self._weights).tolist()
            for index in sorted(exact, key=costs.__getitem__):
                yield near + steps[index]
