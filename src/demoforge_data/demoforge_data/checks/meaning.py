"""Checks that a take's numbers mean what they should, by how they constrain one another."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from demoforge_data.checks.arms import STATE_WORDS, check_arm, mismatch_issue
from demoforge_data.checks.causes import Cause
from demoforge_data.checks.clocks import late_by_stamps
from demoforge_data.checks.findings import CheckedTake, Issue, Skipped
from demoforge_data.checks.grippers import GripperWitnesses, check_gripper
from demoforge_data.checks.lateness import SAME_SHIFT_S, Lateness, arm_lateness
from demoforge_data.checks.objects import objects_by_state
from demoforge_data.checks.robots import TakeRobot
from demoforge_data.checks.witnesses import ArmWitnesses
from demoforge_data.take.vectors.layout import OBJECTS, STATE


class TakeWitnesses:
    def __init__(self, checked: CheckedTake) -> None:
        self._checked, robot = checked, TakeRobot(checked.take)
        self.arms = [ArmWitnesses(checked, robot, name) for name in checked.take.arms]
        self.grippers = [GripperWitnesses(arm) for arm in self.arms]
        self._objects = dict(objects_by_state(checked, robot))

    def findings(self) -> Iterator[Issue | Skipped]:
        for arm, gripper in zip(self.arms, self.grippers, strict=True):
            yield from check_arm(arm)
            yield from check_gripper(gripper, arm)
        for name, comparison in self._objects.items():
            if mismatch := comparison.mismatch:
                issue = mismatch_issue(mismatch, "sim_state", OBJECTS, STATE_WORDS)
                yield replace(issue, message=f"for {name}, {issue.message}")
        yield from self.mistimed()

    def mistimed(self) -> Iterator[Issue]:
        """Find the streams that are stamped late or early: by their stamps, or by their motion."""
        checked, limit_s = self._checked, self._checked.limits.max_lateness_s
        late = {each.group: each for each in self._by_motion() if abs(each.seconds) > limit_s}
        times = dict.fromkeys(late, checked.window[0])
        for group, seconds, time_s in late_by_stamps(checked):
            late[group], times[group] = Lateness(group, seconds, "its own stamps"), time_s or 0.0
        while late:
            first = next(iter(late.values()))
            alike = [e for e in late.values() if abs(e.seconds - first.seconds) < SAME_SHIFT_S]
            shifts = " ".join(
                f"--shift {group}={checked.marks.shifts_s.get(group, 0.0) - seconds:.3f}"
                for group, seconds, _ in alike
            )
            way = "late" if first.seconds > 0 else "early"
            message = (
                f"it is stamped {abs(first.seconds):.3f} s {way}, going by {first.evidence}; "
                f"`dataset mark {shifts}` undoes that"
            )
            groups = tuple(late.pop(each.group).group for each in alike)
            issue = Issue(message, first.group, times[first.group], check=f"stamped_{way}")
            yield replace(issue, cause=Cause.TIME_SHIFT, also=groups[1:])

    def _by_motion(self) -> list[Lateness]:
        found = [each for arm in self.arms for each in arm_lateness(arm)]
        # All that follows is measured against the state.
        if any(each.group == STATE.name for each in found):
            return [each for each in found if each.group == STATE.name]
        for gripper in self.grippers:
            shifts = [each.late_s for each in gripper.by_simulator.values()]
            found.append(Lateness(gripper.group, max(shifts, key=abs, default=0.0), STATE_WORDS))
        shifts = [each.late_s for each in self._objects.values()]
        return [*found, Lateness(OBJECTS, max(shifts, key=abs, default=0.0), STATE_WORDS)]


@np.errstate(all="ignore")
def late_streams(checked: CheckedTake) -> list[str]:
    """List the groups that are stamped late."""
    found = TakeWitnesses(checked).mistimed()
    return [group for issue in found if issue.check == "stamped_late" for group in issue.streams]
