"""A long way home must be asked for twice, and the first reply says how far it is."""

import math
from dataclasses import dataclass

import numpy as np

from demoforge_control.controller.stored_array import StoredArray
from demoforge_control.safety.guard import largest
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_robot.kinematics.forward import Kinematics

_LONG_RAD = math.radians(30)
_LONG_M = 0.4
_WAYPOINTS = 20
# A held key starts to repeat after at most 0.66 s by default, and then at least ten times a second.
_MIN_DELAY_S = 0.7
_REPEAT_S = 0.2
CONFIRM_WITHIN_S = 10.0
_SAME_START_RAD = 0.1


@dataclass
class HomeRequest:
    """A request that awaits its confirmation. Times are by the controller's ticks."""

    start: StoredArray
    first_s: float
    last_s: float

    def stands(self, joints: Array, now_s: float) -> bool:
        """Tell whether it is recent, and for the way that the arm would still go."""
        return (
            now_s - self.first_s <= CONFIRM_WITHIN_S
            and largest(joints - self.start) <= _SAME_START_RAD
        )

    def is_confirmed_at(self, now_s: float) -> bool:
        return now_s - self.first_s >= _MIN_DELAY_S and now_s - self.last_s >= _REPEAT_S


def unconfirmed(
    kinematics: Kinematics, joints: Array, home: Array, asked: HomeRequest | None, now_s: float
) -> Refusal | None:
    """Give the refusal for a long way home, unless this request confirms an earlier one."""
    left_s = CONFIRM_WITHIN_S
    if asked and asked.stands(joints, now_s):
        if asked.is_confirmed_at(now_s):
            return None
        left_s -= now_s - asked.first_s
    chain = kinematics.chain
    turns = abs(home - joints)
    turns[[0, 1, 2] if chain.floating else list(chain.slides)] = 0
    path = kinematics.forward_all(np.linspace(joints, home, _WAYPOINTS))[:, :3, 3]
    travel_m = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    if turns.max() <= _LONG_RAD and travel_m <= _LONG_M:
        return None
    way = f"the tool travels {travel_m:.2f} m"
    if degrees := round(math.degrees(turns.max())):
        way = f"{chain.joints[turns.argmax()]} turns {degrees} degrees and {way}"
    return Refusal(RefusalCode.CONFIRM_HOME, f"{way}; ask again within {left_s:.0f} s")
