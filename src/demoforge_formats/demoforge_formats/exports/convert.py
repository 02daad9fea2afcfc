"""Writes the chosen takes in a trainer's format."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from demoforge_data.features.episode import Episode, cut_episode
from demoforge_data.features.plan import ExportPlan, slow_streams
from demoforge_data.features.provenance import DatasetOrigin, EpisodeOrigin, Provenance
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.units.unknown import unknown_values
from demoforge_formats.exports.base import Exporter
from demoforge_formats.exports.origins import episode_origin, exported_record
from demoforge_formats.exports.parts import ExportPart, WrittenExport, leading_part
from demoforge_formats.exports.planning import naming, plan_take, videos_of


def convert(
    parts: Sequence[ExportPart],
    exporter: type[Exporter],
    plan: ExportPlan,
    path: Path,
    advance: Callable[[], None] = lambda: None,
) -> WrittenExport:
    """Write an export at `path`, which does not exist yet, of one or more valid takes."""
    origins, frames = [], []
    with ExitStack() as stack:
        writer = exporter(path, plan, stack)
        for part in parts:
            task = _task(part, part.dataset.meta(part.takes[0]))
            frames.append(0)
            for name, copies in part.copies.items():
                episode = read_episode(part, name, exporter, plan, task)
                origin = episode_origin(name, episode, plan)
                for repeat in range(copies):
                    with naming(part.dataset, name):
                        writer.add(replace(episode, repeat=repeat))
                    origins.append(origin.model_copy(update={"repeat": repeat}))
                frames[-1] += copies * len(episode)
                advance()
        provenance = _provenance(parts, exporter, plan, origins)
        writer.finish(provenance)
    return WrittenExport(frames, provenance.notes)


def read_episode(
    part: ExportPart, name: str, exporter: type[Exporter], plan: ExportPlan, task: str = ""
) -> Episode:
    """Cut a take into rows. `task` stands in for an instruction that it lacks."""
    # The controller's stream says who had control.
    take = part.dataset.read(name, exporter.lean and not plan.has_driver)
    with naming(part.dataset, name):
        videos = videos_of(part.dataset, name, take)
        plan.refuse_unlike(plan_take(take, videos, plan.settings, exporter))
        episode = cut_episode(take, videos, plan, take.meta.instruction or task)
    return replace(episode, dataset=part.label)


def _task(part: ExportPart, first: TakeMeta) -> str:
    if first.task:
        return first.task
    metadata = part.dataset.metadata()
    return metadata.task or metadata.name


def _provenance(
    parts: Sequence[ExportPart],
    exporter: type[Exporter],
    plan: ExportPlan,
    origins: list[EpisodeOrigin],
) -> Provenance:
    notes, datasets, firsts = [*plan.notes, *plan.stand_ins], {}, {}
    for part in parts:
        firsts[part.label] = first = part.dataset.read(part.takes[0], exporter.lean)
        stated = part.dataset.metadata().provenance
        datasets[part.label] = DatasetOrigin(name=part.label, provenance=stated, share=part.share)
        own = [each for each in origins if each.dataset == part.label and not each.repeat]
        prefix = f"{part.label}: " if plan.is_mix else ""
        notes += [prefix + note for note in _notes(first, plan, own, _task(part, first.meta))]
    leading = leading_part(parts)
    first = firsts[leading.label]
    recorded = exported_record(first, plan)
    return Provenance(
        dataset=leading.label,
        dataset_provenance=datasets[leading.label].provenance,
        task=_task(leading, first.meta),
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
        datasets=list(datasets.values()),
    )


def _notes(first: Take, plan: ExportPlan, origins: Sequence[EpisodeOrigin], task: str) -> list[str]:
    notes = slow_streams(first, plan)
    if untold := sum(not origin.instruction for origin in origins):
        notes.append(f"{untold} take(s) have no instruction, so their task is {task!r}")
    if unknown := unknown_values(first.meta):
        notes.append(f"these are unknown, and were passed on as they are: {', '.join(unknown)}")
    return notes
