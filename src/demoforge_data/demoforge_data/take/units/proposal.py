"""Proposes a mapping for what is unknown in some takes, with the evidence for each line.

It is only ever shown. Nothing is converted until a person has checked it and given it back.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import yaml

from demoforge_core.geometry.poses import Array
from demoforge_core.text import plain
from demoforge_data.take.contents import Take
from demoforge_data.take.units.arm_columns import with_joints
from demoforge_data.take.units.conversion import converted, quantities, unconverted
from demoforge_data.take.units.mapping import MappingError, UnitMapping
from demoforge_data.take.units.plausibility import MAX_REACH_M
from demoforge_data.take.units.proposed_columns import gripper_joint, propose_columns
from demoforge_data.take.units.restating import restated
from demoforge_data.take.units.stated import ArmUnits, Quantity

HEADING = "# A mapping to check, save and give to `dataset import --mapping`:"
_SAMPLED_TAKES = 24

_MAX_PLAUSIBLE_RAD = 2.1 * np.pi
_MAX_PLAUSIBLE_DEG = 370.0
_SHARED_END = 0.15


def evenly_spaced(names: Sequence[str]) -> list[str]:
    """Choose the takes that a proposal is made from, and that a mapping is first tried on."""
    places = np.linspace(0, len(names) - 1, min(len(names), _SAMPLED_TAKES))
    return [names[round(place)] for place in places]


def propose_mapping(takes: Sequence[Take]) -> str:
    """Write a mapping's YAML, with comments. It is empty if nothing is unknown."""
    takes = [take for take in takes if take.meta.source == "imported"]
    if not takes:
        return ""
    with np.errstate(all="ignore"):
        columns = propose_columns(takes)
        layout = UnitMapping.model_validate({"arms": columns})
        divided = []
        for take in takes:
            with suppress(MappingError):
                divided.append(restated(take, layout))
        lines = []
        for arm in divided[0].arms if divided else ():
            own = [
                _line(key, value, "A guess from how the columns move.")
                for key, value in columns.get(arm, {}).items()
            ]
            own += _units([take for take in divided if arm in take.arms], arm)
            if own:
                key = arm if yaml.safe_load(arm) == arm else json.dumps(arm)
                lines.append(f"  {key}:")
                lines += [f"    {line}" for line in own]
    return "\n".join(["arms:", *lines, ""]) if lines else ""


def _line(key: str, value: Any, reason: str) -> str:
    text = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=2**20).strip()
    return f"{key}: {text}  # {plain(reason)}"


def _units(takes: Sequence[Take], arm: str) -> Iterator[str]:
    is_unknown = {"joints", "command"} & set(takes[0].meta.arms[arm].unknown)
    if joint := gripper_joint(takes, arm) if is_unknown else None:
        takes = [_with_last_joint_as_gripper(take, arm) for take in takes]
    unknown: dict[Quantity, list[Array]] = {}
    for take in takes:
        for key, values in quantities(take.arms[arm]).items():
            if key in take.meta.arms[arm].unknown and np.isfinite(values).any():
                unknown.setdefault(key, []).append(values)
    for key in ("joints", "command"):
        if key in unknown:
            yield _joints(key, max(float(np.nanmax(abs(each))) for each in unknown[key]))
    yield from _grippers(unknown, joint)
    for key in ("tcp", "target"):
        if key in unknown:
            yield _poses(key, np.vstack(unknown[key]))
    if any(take.meta.arms[arm].tool_frame == "world" for take in takes):
        yield "# base_pose: [x, y, z, qx, qy, qz, qw]  # The tool's poses are in the world frame."


def _with_last_joint_as_gripper(take: Take, arm: str) -> Take:
    last = len(take.meta.arms[arm].joint_names) - 1
    take = with_joints(unconverted(take, arm), arm, range(last), last)
    return converted(take, arm, take.meta.arms[arm].source_units or ArmUnits())


def _joints(key: str, reach: float) -> str:
    if reach <= _MAX_PLAUSIBLE_RAD:
        return _line(
            key, {"unit": "rad"}, f"Up to {reach:.3g}, which suits radians but proves nothing."
        )
    if reach > _MAX_PLAUSIBLE_DEG:
        return (
            f"# {key}: {{unit: rad, scale: RAD_PER_UNIT, offset: RAD}}  "
            f"# They reach {reach:.4g}, so may be ticks."
        )
    normalised = " A -100..100 range needs scale and offset." if reach <= 100.5 else ""
    return _line(key, {"unit": "deg"}, f"Up to {reach:.4g}, so not radians.{normalised}")


def _grippers(unknown: dict[Quantity, list[Array]], joint: str | None) -> Iterator[str]:
    keys: tuple[Quantity, ...] = ("gripper", "gripper_command")
    ends = {key: _ends(unknown[key]) for key in keys if key in unknown}
    if len(ends) == 2:
        # An object stops the fingers short of a command in the same unit, so that shows the end.
        (opened, stopped), (asked_open, asked_closed) = ends["gripper"], ends["gripper_command"]
        travel = asked_closed - asked_open
        opens_alike = abs(opened - asked_open) < _SHARED_END * abs(travel)
        if opens_alike and 0.3 < (stopped - asked_open) / travel < 1 + _SHARED_END:
            ends["gripper"] = ends["gripper_command"]
    for key, (opened, closed) in ends.items():
        if opened == closed:
            yield f"# {key}: {{open: OPEN, closed: CLOSED}}  # It is always {opened:g}."
        else:
            reason = f"Takes begin nearer to {opened:g}, so that may be open."
            which = {"joint": joint} if joint and key == "gripper" else {}
            yield _line(key, {**which, "open": opened, "closed": closed}, reason)


def _ends(rows: list[Array]) -> tuple[float, float]:
    """Guess a gripper's open and closed values, from its range and from where takes begin."""
    low = _rounded(min(np.nanmin(each) for each in rows))
    high = _rounded(max(np.nanmax(each) for each in rows))
    start = np.nanmedian([each[0] for each in rows])
    return (low, high) if abs(start - low) <= abs(start - high) else (high, low)


def _rounded(value: float) -> float:
    return float(f"{round(value, 5):.4g}") + 0.0


def _poses(key: str, poses: Array) -> str:
    reach = float(np.nanmax(np.linalg.norm(poses[:, :3], axis=1)))
    units = {"unit": "m" if reach < MAX_REACH_M else "mm", "frame": "base", "quaternions": "xyzw"}
    return _line(key, units, f"It reaches {reach:.3g}. Nothing shows the frame: base or world.")
