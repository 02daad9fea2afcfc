"""Finds what several datasets have in common for an export, and refuses those that do not fit."""

from collections.abc import Sequence

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.unknown_units import require_known_takes
from demoforge_data.features.plan import ExportPlan
from demoforge_data.take.contents import Take
from demoforge_formats.exports.parts import ExportPart


def refuse_unknown(parts: Sequence[ExportPart]) -> None:
    """Refuse to put numbers that may be in any unit beside another dataset's."""
    for part in parts if len(parts) > 1 else ():
        require_known_takes(part.dataset, part.takes, "exported with another dataset")


def shared_extras(plans: Sequence[ExportPlan]) -> tuple[str, ...]:
    return tuple(
        name
        for name, columns in plans[0].extra.items()
        if all(sorted(plan.extra.get(name, ())) == sorted(columns) for plan in plans)
    )


def refuse_misfits(
    parts: Sequence[ExportPart], firsts: Sequence[Take], plans: Sequence[ExportPlan]
) -> None:
    """Hold each dataset against the first, by the first take of each and its plan."""
    for part, take, plan in zip(parts[1:], firsts[1:], plans[1:], strict=True):
        pair = f"{part.dataset.path} does not go with {parts[0].dataset.path}"
        if difference := plans[0].difference(plan):
            raise DemoforgeError(
                f"{pair}, since they differ in their {difference}. "
                f"Export them apart, or {difference.fix}."
            )
        vectors = plan.definition.action, plan.definition.state
        if "joints" in vectors and _are_other_robots(take, firsts[0]):
            raise DemoforgeError(
                f"{pair}, since it holds the joints of {take.meta.robot}, and that one those of "
                f"{firsts[0].meta.robot}. Export tool poses with --action tool_pose. If they are "
                "one robot, import the real takes with that robot's file as --robot."
            )


def _are_other_robots(one: Take, other: Take) -> bool:
    """Tell whether both robots are described, under other names and with other models."""
    robots = [robot for take in (one, other) if (robot := take.described_robot())]
    if len(robots) < 2 or robots[0].name == robots[1].name:
        return False
    first, second = (
        {(arm.model, tuple(arm.body_positions.items())) for arm in robot.arms.values()}
        for robot in robots
    )
    return first != second
