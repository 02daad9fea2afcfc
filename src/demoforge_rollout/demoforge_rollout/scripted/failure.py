"""Says why a scripted attempt failed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from demoforge_core.task.conditions import Condition, World
from demoforge_core.task.success import SuccessMonitor
from demoforge_rollout.scripted.performance import Performance


@dataclass(frozen=True)
class ScriptFailure:
    arm: str
    step: int
    """The first step that went wrong or, if none did, the script's last."""
    reason: str
    condition: int
    """The first condition of `success` that did not hold at the end."""
    shortfall: str
    """That condition, and how far it was from holding."""

    def __str__(self) -> str:
        return (
            f"operator.{self.arm}[{self.step}]: {self.reason}. "
            f"success[{self.condition}] lacked {self.shortfall}"
        )


def explain_failure(
    performances: Iterable[Performance], rule: Sequence[Condition], world: World
) -> ScriptFailure | None:
    """Name the step and the condition that failed, or give None if the rule holds."""
    number = SuccessMonitor(rule).first_unmet(world)
    if number is None:
        return None
    performances = list(performances)
    faults = [each.watch.fault for each in performances if each.watch.fault]
    shortfall = rule[number].describe_shortfall(world)
    if faults:
        first = min(faults, key=lambda fault: fault.time_s)
        return ScriptFailure(first.arm, first.step, first.reason, number, shortfall)
    last = max(performances, key=lambda each: each.ended_s)
    reason = "every step up to this last one went as written"
    return ScriptFailure(last.arm, len(last.script) - 1, reason, number, shortfall)
