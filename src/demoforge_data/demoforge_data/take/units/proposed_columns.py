"""Guesses what the columns of a state and an action are, where no name says so."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.take.contents import Take
from demoforge_data.take.source_record import VectorPart
from demoforge_data.take.units.arm_columns import Role, source_vector

_NEAR_AN_END = 0.15
_MOSTLY = 0.7
_FOLLOWED = 0.25
_MIN_ARM_COLUMNS = 5
_UNIT_RATIOS = (1.0, np.pi / 180, 180 / np.pi)


def propose_columns(takes: Sequence[Take]) -> dict[str, dict[str, Any]]:
    """Give the `state` and `action` keys of a mapping by arm, where names do not settle them."""
    first, vector = takes[0], source_vector(takes[0], "action")
    action, state = _pooled(takes, "action"), _pooled(takes, "state")
    if vector is None or action is None:
        return {}
    if vector.arms:
        return {} if state is None else _misnamed(first, state, action)
    if first.arms:
        return _for_arms(takes, action)
    width, half = action.shape[1], action.shape[1] // 2
    two = width == 2 * half and half >= _MIN_ARM_COLUMNS
    two = two and _is_gripper(action[:, half - 1]) and _is_gripper(action[:, -1])
    blocks = {"left": range(half), "right": range(half, width)} if two else {"arm": range(width)}
    found = {}
    for arm, block in blocks.items():
        part = _divided(action, block)
        if state is not None and _follows(state, action, part["columns"]):
            found[arm] = {role: {"kind": "joints", **part} for role in ("state", "action")}
        else:
            found[arm] = {"action": {"kind": "other", **part}}
    return found


def gripper_joint(takes: Sequence[Take], arm: str) -> str | None:
    """Name an arm's last joint, if that moves as a gripper does and the arm has no other."""
    streams = [take.arms[arm] for take in takes]
    names = {take.meta.arms[arm].joint_names for take in takes}
    joints = [each.command or each.joints for each in streams]
    if any(each.gripper for each in streams) or len(names) > 1 or not all(joints):
        return None
    last = np.concatenate([each.position[:, -1] for each in joints if each])
    named = names.pop()
    may_be = len(named) > 1 and "wrist" not in named[-1].lower()
    return named[-1] if may_be and _is_gripper(last) else None


def _misnamed(take: Take, state: Array, action: Array) -> dict[str, dict[str, Any]]:
    """Find actions that are named as the joints are, but are deltas or speeds and no targets."""
    measured, asked = source_vector(take, "state"), source_vector(take, "action")
    found = {}
    for arm, part in asked.arms.items() if asked else ():
        own = measured.arms.get(arm) if measured else None
        is_open = "command" in take.meta.arms[arm].unknown
        if not (is_open and own and own.kind == part.kind == "joints"):
            continue
        keys = {"action": _with_gripper(action, part, "other")}
        count = len(keys["action"]["columns"])
        joints, targets = state[:, own.columns[:count]], action[:, part.columns[:count]]
        rests_near = np.nanmean(abs(joints - targets)) <= _FOLLOWED * np.nanmean(abs(joints))
        if rests_near or any(
            _follows(joints * ratio, targets, list(range(count))) for ratio in _UNIT_RATIOS
        ):
            continue
        if count < len(part.columns) and own.gripper is None:
            keys["state"] = _with_gripper(state, own, "joints")
        found[arm] = keys
    return found


def _with_gripper(vector: Array, part: VectorPart, kind: str) -> dict[str, Any]:
    if part.gripper is None:
        return {"kind": kind, **_divided(vector, part.columns)}
    return {"kind": kind, "columns": list(part.columns), "gripper": part.gripper}


def _for_arms(takes: Sequence[Take], action: Array) -> dict[str, dict[str, Any]]:
    """Share the action among the arms that there are, in their order."""
    arms, found = takes[0].arms, {}
    share, left_over = divmod(action.shape[1], len(arms))
    if left_over:
        return {arm: {"action": {"kind": "other"}} for arm in arms}
    for number, arm in enumerate(arms):
        block = range(number * share, (number + 1) * share)
        streams = [take.arms[arm].joints for take in takes if arm in take.arms]
        widths = {each.position.shape[1] if each else 0 for each in streams}
        part = _divided(action, block)
        kind = "other"
        if len(widths) == 1 and (count := widths.pop()) and count in (share, share - 1):
            joints = np.vstack([each.position for each in streams if each])
            if _follows(joints, action[:, block[:count]], list(range(count))):
                kind, part = "joints", {"columns": list(block[:count])}
                part |= {"gripper": block[-1]} if count < share else {}
        found[arm] = {"action": {"kind": kind, **part}}
    return found


def _divided(action: Array, block: Sequence[int]) -> dict[str, Any]:
    if len(block) > 1 and _is_gripper(action[:, block[-1]]):
        return {"columns": list(block[:-1]), "gripper": block[-1]}
    return {"columns": list(block)}


def _pooled(takes: Sequence[Take], role: Role) -> Array | None:
    rows = [take.channels[v.channel].values for take in takes if (v := source_vector(take, role))]
    return np.vstack(rows) if len({each.shape[1] for each in rows}) == 1 else None


def _is_gripper(values: Array) -> bool:
    """Tell whether a column spends most of its time at one of two ends."""
    shares = (values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values))
    return bool(np.mean(abs(shares - 0.5) > 0.5 - _NEAR_AN_END) > _MOSTLY)


def _follows(state: Array, action: Array, columns: list[int]) -> bool:
    """Tell whether measured columns stay near to those of the action, as joints do."""
    if state.shape != action.shape:
        return False
    apart = np.nanmedian(abs(state - action)[:, columns], axis=0)
    return bool(apart.max() <= _FOLLOWED * np.nanmax(np.ptp(action[:, columns], axis=0)))
