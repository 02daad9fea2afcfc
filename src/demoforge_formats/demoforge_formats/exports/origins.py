"""Says where an exported episode came from, and what its numbers are in."""

import math

import numpy as np

from demoforge_core.geometry.poses import flatten
from demoforge_core.streams.action import ColumnUnits
from demoforge_data.features.definition import recorded_vectors
from demoforge_data.features.episode import Episode
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import EpisodeOrigin
from demoforge_data.features.recorded import (
    ACTION_QUANTITIES,
    STATE_QUANTITIES,
    RecordedVectors,
)
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.units.conversion import present_units, quantities
from demoforge_data.take.units.stated import ArmUnits, GripperEnds, JointUnits


def exported_record(take: Take, plan: ExportPlan) -> RecordedVectors | None:
    """Find the vectors that a take's source recorded, if the export hands those on."""
    return recorded_vectors(take, plan.settings, plan.rules) if plan.recorded else None


def _units(episode: Episode, arm: str, plan: ExportPlan) -> ArmUnits:
    """Say what an arm's exported values are in, and where its base is if that stands still."""
    take, recorded = episode.take, exported_record(episode.take, plan)
    units = recorded.exported_units(arm) if recorded else present_units(take, arm)
    if not recorded:
        units = _with_stand_ins(units, take.arms[arm])
    if own := plan.definition.arms[arm].units:
        units = _with_column_units(units, own)
    stated, robot = take.meta.arms[arm], take.described_robot()
    described = robot.arms.get(arm) if robot else None
    if described and not (described.carrier or stated.base_pose or "base_pose" in stated.unknown):
        pose = tuple(flatten(described.carrier_T_base()).tolist())
        return units.model_copy(update={"base_pose": pose})
    return units


def _with_column_units(units: ArmUnits, own: ColumnUnits) -> ArmUnits:
    scale = 1 / np.array(own.per_radian)
    offset = tuple((-scale * own.at_zero).tolist()) if any(own.at_zero) else 0.0
    if np.allclose(scale, math.radians(1)):
        joints = JointUnits(unit="deg", offset=offset)
    else:
        joints = JointUnits(unit="rad", scale=tuple(scale.tolist()), offset=offset)
    ends = GripperEnds(open=own.open, closed=own.closed)
    changes = {"joints": joints, "command": joints, "gripper": ends, "gripper_command": ends}
    return units.model_copy(update=changes)


def _with_stand_ins(units: ArmUnits, streams: ArmStreams) -> ArmUnits:
    """Give what was not recorded the units of what stands in for it."""
    present = quantities(streams)
    changes: dict[str, object] = {}
    for signal, measured in STATE_QUANTITIES.items():
        commanded = ACTION_QUANTITIES[signal]
        for missing, other in ((commanded, measured), (measured, commanded)):
            if missing not in present:
                changes[missing] = getattr(units, other)
    return units.model_copy(update=changes)


def episode_origin(name: str, episode: Episode, plan: ExportPlan) -> EpisodeOrigin:
    meta = episode.take.meta
    return EpisodeOrigin(
        take=name,
        source=meta.source,
        imported_from=meta.imported_from,
        instruction=meta.instruction,
        verdict=meta.verdict,
        success=meta.task_success_at_stop,
        start_s=episode.t[0],
        length=len(episode),
        units={arm: _units(episode, arm, plan) for arm in episode.take.arms},
        dataset=episode.dataset,
        simulated=meta.simulated,
    )
