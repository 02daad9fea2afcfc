"""What real arms owe each other: to hold when one has a fault, and never to touch."""

from collections.abc import Mapping
from functools import partial

from demoforge_control.controller.arm_control import ArmControl
from demoforge_control.safety.clearance import ArmClearance
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.refusal import Refusal, RefusalCode

_UNSEEN = Refusal(RefusalCode.FOLLOWER_STALE, "it does not report its joints")


class MutualGuard:
    """Call `prepare` before each arm's tick, and `review` after it."""

    def __init__(self, arms: Mapping[str, ArmControl], clearance: ArmClearance) -> None:
        self._arms, self._clearance = arms, clearance
        self._stops: dict[str, Refusal] = {}
        """For each arm, another's stop that it has yet to hear of."""
        self._too_near = Refusal(
            RefusalCode.TOO_NEAR,
            f"the arms would be within {100 * clearance.margin_m:g} cm of each other; "
            "move them apart",
        )
        for name, arm in arms.items():
            arm.obstacle = partial(self._obstacle, name)

    def prepare(self, name: str) -> None:
        self._arms[name].other_arm_fault = self._stops.pop(name, None) or self._standing_fault(name)

    def review(self, name: str) -> None:
        """Have the other arms stop, if this one has just stopped for a cause of its own."""
        cause = self._arms[name].controller.stopped_by
        if cause and cause.code is not RefusalCode.OTHER_ARM:
            self._stops |= {other: _blame(name, cause) for other in self._arms if other != name}

    def _standing_fault(self, name: str) -> Refusal | None:
        for other, arm in self._arms.items():
            unseen = None if arm.controller.guard else _UNSEEN
            fault = arm.second_publisher or arm.follower_fault or unseen
            if fault and other != name:
                return _blame(other, fault)
        return None

    def _obstacle(self, name: str, joints: Array) -> Refusal | None:
        """Refuse a command that ends within the margin, and is nearer to another arm than before.

        An arm lags behind its command and sags below it, so where it is counts as well.
        """
        commanded, measured = {}, {}
        for each, arm in self._arms.items():
            guard = arm.controller.guard
            assert guard, "an arm holds while another's pose is unknown"
            commanded[each], measured[each] = guard.command, guard.measured
        clearance, step = self._clearance, joints - commanded[name]
        for before in (commanded, measured | {name: commanded[name]}, measured):
            distance_m = clearance.distance(name, before | {name: before[name] + step})
            if distance_m < clearance.margin_m and distance_m < clearance.distance(name, before):
                return self._too_near
        return None


def _blame(arm: str, fault: Refusal) -> Refusal:
    return Refusal(RefusalCode.OTHER_ARM, f"{arm} has a fault ({fault})")
