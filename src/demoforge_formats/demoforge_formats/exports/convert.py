"""Writes a dataset's chosen takes in a trainer's format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.features.episode import Episode, cut_episode
from demoforge_data.features.plan import ExportPlan, slow_streams
from demoforge_data.features.provenance import EpisodeOrigin, Provenance
from demoforge_data.features.settings import ExportSettings
from demoforge_data.files.confinement import UnreadableError
from demoforge_data.files.durable import DiskFullError
from demoforge_data.take.contents import Take
from demoforge_formats.exports.base import Exporter


def plan_export(
    dataset: DatasetReader, name: str, exporter: type[Exporter], settings: ExportSettings
) -> ExportPlan:
    """Complete the settings from one take, and refuse those that do not fit it."""
    take = dataset.read(name, exporter.lean)
    with naming(dataset, name):
        return ExportPlan.of(take, _videos(dataset, name, take), settings, exporter.usual_action)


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
            take = dataset.read(name, exporter.lean)
            with naming(dataset, name):
                videos = _videos(dataset, name, take)
                plan.refuse_unlike(
                    ExportPlan.of(take, videos, plan.settings, exporter.usual_action)
                )
                episode = cut_episode(take, videos, plan, take.meta.instruction or task)
                writer.add(episode)
            origins.append(_origin(name, episode))
            advance()
        notes = [*plan.stand_ins, *slow_streams(first, plan)]
        if untold := sum(not origin.instruction for origin in origins):
            notes.append(f"{untold} take(s) have no instruction, so their task is {task!r}")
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
        )
        writer.finish(provenance)
    return provenance


def _videos(dataset: DatasetReader, name: str, take: Take) -> dict[str, Path]:
    return {camera: dataset.video(name, camera) for camera in sorted(take.cameras)}


def _origin(name: str, episode: Episode) -> EpisodeOrigin:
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
    )


@contextmanager
def naming(dataset: DatasetReader, name: str) -> Iterator[None]:
    """Put the take's folder in front of a refusal that does not name a file already."""
    try:
        yield
    except (UnreadableError, DiskFullError):
        raise
    except DemoforgeError as error:
        raise DemoforgeError(f"{dataset.take_folder(name)}: {error}") from None
