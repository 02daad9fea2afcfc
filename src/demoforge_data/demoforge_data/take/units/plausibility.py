"""Holds converted streams against what a mapping claims of them."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Stream
from demoforge_data.take.contents import Take
from demoforge_data.take.units.conversion import closure, quantities, unconverted
from demoforge_data.take.units.mapping import ArmUnitMapping, MappingError, UnitMapping
from demoforge_data.take.units.restating import restated, with_mapped_streams
from demoforge_data.take.units.stated import MAX_RAD, ArmUnits, GripperEnds, Quantity

MAX_REACH_M = 10.0
_MAX_RAD_APART = 0.5
_MAX_M_APART = 0.5
_MAX_OVERSHOOT = 0.2
_QUATERNION_SLACK = 0.05
_OPPOSED = -0.5
_MOVES_RAD = 0.1
_FAR_LESS = 0.125
"""Of a command's travel, against that of what it commands."""
_GRIPPERS: tuple[Quantity, ...] = ("gripper", "gripper_command")


def usual_range(values: Array) -> tuple[float, float]:
    """Give the least and the greatest of the finite values, but for the odd spike."""
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, (1, 99), method="nearest") if len(finite) else (0, 0)
    return float(low), float(high)


def checked_restated(take: Take, mapping: UnitMapping) -> Take:
    """Do as `restated` does, but refuse a mapping under which the numbers make no sense."""
    raw = with_mapped_streams(take, mapping)
    mapped = restated(take, mapping)
    for arm in mapping.arms.keys() & mapped.arms.keys():
        units = mapped.meta.arms[arm].source_units or ArmUnits()
        gripper = _of_gripper(quantities(raw.arms[arm]), units)
        _refuse(arm, chain(_of_joints(mapped, arm), _of_poses(mapped, arm), gripper))
    return mapped


def refuse_unlikely_joints(take: Take, arm: str) -> None:
    """Refuse joints that are no radians, and a command that they do not follow."""
    _refuse(arm, _of_joints(take, arm))


def refuse_unequal_travel(takes: Sequence[Take], arm: str, given: ArmUnitMapping) -> None:
    """Refuse a command that is on another scale than its measurement, in all of the takes."""
    travel: dict[Quantity, float] = {}
    for take in takes:
        for key, rows in _known(take, arm).items() if arm in take.arms else ():
            ranges = map(usual_range, np.atleast_2d(rows.T))
            travel[key] = max(travel.get(key, 0), *(high - low for low, high in ranges))
    moved, asked = travel.get("joints", 0), travel.get("command", np.inf)
    if moved > _MOVES_RAD and asked < _FAR_LESS * moved:
        raise MappingError(
            f"arms.{arm}.command: it moves by {asked:.3g} rad and the joints by {moved:.3g}, so "
            "it is no joint target in that unit. Give its own unit, or the action's kind."
        )
    least, most = sorted(travel.get(key, 0) for key in _GRIPPERS)
    if given.gripper and not given.gripper_command and most > 0.5 and 0 < least < _FAR_LESS * most:
        raise MappingError(
            f"arms.{arm}: with the same ends, one of gripper and gripper_command travels "
            f"{most:.0%} of the way and the other {least:.1%}. Give each its own ends."
        )


def _refuse(arm: str, problems: Iterator[str]) -> None:
    for problem in problems:
        raise MappingError(f"arms.{arm}.{problem}")


def doubts(takes: Sequence[Take], mapping: UnitMapping) -> list[str]:
    """List what is unlikely about mapped takes, but not impossible.

    Raises:
        MappingError: If joints that are said to be in degrees are plainly not.
    """
    found = []
    for arm, given in mapping.arms.items():
        streams = [quantities(take.arms[arm]) for take in takes if arm in take.arms]
        if given.joints and given.joints.unit == "deg":
            _refuse_radians([take for take in takes if arm in take.arms], arm)
        for key in _GRIPPERS:
            closures = [each[key] for each in streams if key in each]
            if not (closures and getattr(given, key)):
                continue
            if all(each[0] > 0.5 for each in closures):
                found.append(f"{arm}.{key} begins closed in every take. Check open and closed.")
            elif (most := max(each.max() for each in closures)) < 0.1:
                found.append(f"{arm}.{key} never closes beyond {most:.0%}. Check its closed end.")
    return found


def _refuse_radians(takes: Sequence[Take], arm: str) -> None:
    raw = [unconverted(take, arm).arms[arm].joints for take in takes]
    reaches = [max(map(abs, usual_range(joints.position))) for joints in raw if joints]
    if reaches and max(reaches) <= 2 * np.pi:
        raise MappingError(
            f"arms.{arm}.joints: they go no further than {max(reaches):.3g}, so they look like "
            "radians, not degrees."
        )


def _known(take: Take, arm: str) -> dict[Quantity, Array]:
    unknown = take.meta.arms[arm].unknown
    return {key: rows for key, rows in quantities(take.arms[arm]).items() if key not in unknown}


def _of_joints(take: Take, arm: str) -> Iterator[str]:
    known, streams = _known(take, arm), take.arms[arm]
    for key in ("joints", "command"):
        ends = [end for joint in np.transpose(known.get(key, [])) for end in usual_range(joint)]
        if (reach := max(map(abs, ends), default=0)) > MAX_RAD:
            yield f"{key}: they come to {reach:.4g} rad, which looks like degrees or ticks."
    if streams.joints and streams.command and {"joints", "command"} <= known.keys():
        widths = known["command"].shape[1], known["joints"].shape[1]
        if widths[0] != widths[1]:
            yield f"action: it has {widths[0]} joints, and the arm {widths[1]}."
        apart = _apart(streams.command, known["command"], streams.joints, known["joints"])
        if apart.max() > _MAX_RAD_APART:
            yield (
                f"command: it is {apart.max():.3g} rad from the measured joint {apart.argmax() + 1}"
                ", so it is no joint target in that unit. Check its unit and the action's kind."
            )


def _of_poses(take: Take, arm: str) -> Iterator[str]:
    known, streams = _known(take, arm), take.arms[arm]
    for key in ("tcp", "target"):
        if (poses := known.get(key)) is None:
            continue
        length = np.nanmedian(np.linalg.norm(poses[:, 3:], axis=1))
        if not abs(length - 1) <= _QUATERNION_SLACK:
            yield f"{key}: its last four columns have length {length:.3g}, so are no quaternion."
        reach = np.nanmedian(np.linalg.norm(poses[:, :3], axis=1))
        if reach > MAX_REACH_M and take.meta.arms[arm].tool_frame == "base":
            yield f"{key}: the tool comes out {reach:.4g} m from the base. Check unit and frame."
    if streams.tcp and streams.target and {"tcp", "target"} <= known.keys():
        apart = _apart(streams.target, known["target"], streams.tcp, known["tcp"])[:3]
        if (distance := np.linalg.norm(apart)) > _MAX_M_APART:
            yield f"target: it is {distance:.3g} m from the tool. Check it and the action's kind."


def _of_gripper(raw: dict[Quantity, Array], units: ArmUnits) -> Iterator[str]:
    closures = []
    for key in _GRIPPERS:
        ends: GripperEnds | None = getattr(units, key)
        if not (ends and key in raw):
            continue
        closures.append(closure(raw[key], ends))
        least, most = usual_range(closures[-1])
        if least < -_MAX_OVERSHOOT or most > 1 + _MAX_OVERSHOOT:
            low, high = usual_range(raw[key])
            yield (
                f"{key}: it runs from {low:.4g} to {high:.4g}, well beyond open {ends.open:g} "
                f"and closed {ends.closed:g}."
            )
    both_move = len(closures) == 2 and all(np.ptp(each) > 0.5 for each in closures)
    if both_move and np.asarray(np.corrcoef(closures))[0, 1] < _OPPOSED:
        yield "gripper: it opens when gripper_command closes. Swap the ends of one of them."


def _apart(asked: Stream, targets: Array, measured: Stream, values: Array) -> Array:
    """Give each column's usual distance from what was asked of it."""
    return np.asarray(np.nanmedian(abs(targets - values[measured.latest(asked.t)]), axis=0))
