"""Writes a dataset's chosen takes in a trainer's format."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from demoforge_core.geometry.poses import flatten
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.features.definition import recorded_vectors
from demoforge_data.features.episode import Episode, cut_episode
from demoforge_data.features.plan import ExportPlan, slow_streams
from demoforge_data.features.provenance import EpisodeOrigin, Provenance
from demoforge_data.features.recorded import (
    ACTION_QUANTITIES,
    STATE_QUANTITIES,
    RecordedVectors,
)
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.units.conversion import present_units, quantities
from demoforge_data.take.units.stated import ArmUnits
from demoforge_data.take.units.unknown import unknown_values
from demoforge_formats.exports.base import Exporter
from demoforge_formats.exports.planning import naming, plan_take, videos_of


def convert(
    dataset: DatasetReader,
    names: Sequence[str],
    exporter: type[Exporter],
    plan: ExportPlan,
    path: Path,
    advance: Callable[[], None] = lambda: None,
) -> Provenance:
    """Write an export at `path`, which does not exist yet, of one or more valid takes."""
    metadata, first = dataset.metadata(), dataset.read(names[0], exporter.lean)
    task = first.meta.task or metadata.task or metadata.name
    origins = []
    with ExitStack() as stack:
        writer = exporter(path, plan, stack)
        for name in names:
            # The controller's stream says who had control.
            take = dataset.read(name, exporter.lean and not plan.has_driver)
            with naming(dataset, name):
                videos = videos_of(dataset, name, take)
                plan.refuse_unlike(plan_take(take, videos, plan.settings, exporter))
                episode = cut_episode(take, videos, plan, take.meta.instruction or task)
                writer.add(episode)
            origins.append(_origin(name, episode, plan))
            advance()
        notes = [*plan.stand_ins, *slow_streams(first, plan)]
        if untold := sum(not origin.instruction for origin in origins):
            notes.append(f"{untold} take(s) have no instruction, so their task is {task!r}")
        if unknown := unknown_values(first.meta):
            notes.append(f"these are unknown, and were passed on as they are: {', '.join(unknown)}")
        recorded = _recorded(first, plan)
        provenance = Provenance(
            dataset=metadata.name,
            dataset_provenance=metadata.provenance,
            task=task,
            robot=first.meta.robot,
            settings=plan.settings,
            definition=plan.definition,
            state_names=plan.definition.state_names(),
            action_names=plan.definition.action_names(),
            extra_names=plan.extra,
            effort_units=plan.effort_units,
            wrench_frames=plan.wrench_frames,
            views=plan.views,
            notes=notes,
            episodes=origins,
            state_parts=recorded.state.arms if recorded and recorded.state else None,
            action_parts=recorded.action.arms if recorded else None,
            native=plan.source_format if plan.native else "",
        )
        writer.finish(provenance)
    return provenance


def _recorded(take: Take, plan: ExportPlan) -> RecordedVectors | None:
    return recorded_vectors(take, plan.settings, plan.rules) if plan.recorded else None


def _units(episode: Episode, arm: str, plan: ExportPlan) -> ArmUnits:
    """Say what an arm's exported values are in, and where its base is if that stands still."""
    take, recorded = episode.take, _recorded(episode.take, plan)
    units = recorded.exported_units(arm) if recorded else present_units(take, arm)
    if not recorded:
        units = _with_stand_ins(units, take.arms[arm])
    stated, robot = take.meta.arms[arm], take.described_robot()
    described = robot.arms.get(arm) if robot else None
    if described and not (described.carrier or stated.base_pose or "base_pose" in stated.unknown):
        pose = tuple(flatten(described.carrier_T_base()).tolist())
        return units.model_copy(update={"base_pose": pose})
    return units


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


def _origin(name: str, episode: Episode, plan: ExportPlan) -> EpisodeOrigin:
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
    )
