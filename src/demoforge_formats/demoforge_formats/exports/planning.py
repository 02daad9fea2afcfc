"""Plans an export from the first of its takes, and from what all of them say of themselves."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.unknown_units import refusal
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.recorded import FormatRules
from demoforge_data.features.row_labels import INTERVENTION
from demoforge_data.features.settings import ExportSettings
from demoforge_data.files.confinement import UnreadableError
from demoforge_data.files.durable import DiskFullError
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.source_record import SourceArray
from demoforge_data.take.units.unknown import UnknownUnitsError, unknown_values
from demoforge_formats.exports.base import Exporter
from demoforge_formats.exports.mixing import refuse_misfits, shared_extras
from demoforge_formats.exports.parts import ExportPart, leading_part
from demoforge_formats.lerobot import so_export
from demoforge_formats.lerobot.so_calibrations import JointForm


def plan_export(
    parts: Sequence[ExportPart],
    exporter: type[Exporter],
    settings: ExportSettings,
    robot_units: JointForm | None = None,
) -> ExportPlan:
    """Complete the settings from each dataset's first take, and refuse those that do not fit it.

    Args:
        robot_units: Asks for an SO arm's numbers as LeRobot's own tools have them.
    """
    metas = _readable_metas(parts, for_robot_units=robot_units is not None)
    needs_streams = _share_only_joint_targets(metas)
    if robot_units is not None:
        # The robot observes no object, so its policy cannot either.
        settings = settings.model_copy(update={"extra": settings.extra or ()})
        needs_streams = needs_streams or not all(map(so_export.has_lerobots_vectors, metas))
    if needs_streams and not settings.action:
        settings = settings.model_copy(update={"action": "joints"})
    plan = _common_plan(parts, exporter, settings)
    has_subtasks = any(spans for meta in metas for spans in meta.subtasks.values())
    plan = replace(plan, has_subtasks=has_subtasks, has_driver=any(map(_has_driver, metas)))
    plan = replace(plan, kept=_kept_by_all(plan, metas))
    return plan if robot_units is None else so_export.in_robot_units(plan, metas, robot_units)


def _readable_metas(parts: Sequence[ExportPart], for_robot_units: bool) -> list[TakeMeta]:
    metas = []
    for part in parts:
        for name in part.takes:
            try:
                metas.append(part.dataset.meta(name))
            except DemoforgeError:
                continue  # Validation reports a take that cannot be read.
            if for_robot_units:
                with naming(part.dataset, name):
                    so_export.refuse_other_arms(metas[-1])
    return metas


def _common_plan(
    parts: Sequence[ExportPart], exporter: type[Exporter], settings: ExportSettings
) -> ExportPlan:
    firsts = [part.dataset.read(part.takes[0], exporter.lean) for part in parts]

    def plan_each(settings: ExportSettings) -> Iterator[ExportPlan]:
        for part, take in zip(parts, firsts, strict=True):
            with naming(part.dataset, part.takes[0]):
                videos = videos_of(part.dataset, part.takes[0], take)
                plan = plan_take(take, videos, settings, exporter)
            yield plan

    plans = list(plan_each(settings))
    if len(parts) == 1:
        return plans[0]
    shared = shared_extras(plans)
    unshared = {name for plan in plans for name in plan.extra} - set(shared)
    notes: tuple[str, ...] = ()
    if unshared and settings.extra is None:
        plans = list(plan_each(settings.model_copy(update={"extra": shared})))
        notes = (unshared_note(unshared),)
    refuse_misfits(parts, firsts, plans)
    return replace(plans[parts.index(leading_part(parts))], is_mix=True, notes=notes)


def plan_take(
    take: Take, videos: dict[str, Path], settings: ExportSettings, exporter: type[Exporter]
) -> ExportPlan:
    rules = FormatRules(exporter.native, exporter.gripper_ends)
    return ExportPlan.of(take, videos, settings, exporter.usual_action, rules)


def videos_of(dataset: DatasetReader, name: str, take: Take) -> dict[str, Path]:
    return {camera: dataset.video(name, camera) for camera in sorted(take.cameras)}


@contextmanager
def naming(dataset: DatasetReader, name: str) -> Iterator[None]:
    """Put the take's folder in front of a refusal that does not name a file already."""
    try:
        yield
    except (UnreadableError, DiskFullError):
        raise
    except UnknownUnitsError as error:
        raise refusal(dataset, dataset.take_names(), error.purpose, error.unknown) from None
    except DemoforgeError as error:
        raise DemoforgeError(f"{dataset.take_folder(name)}: {error}") from None


def unshared_note(names: Iterable[str]) -> str:
    return f"these are left out, since only some takes have them: {', '.join(sorted(names))}"


def _share_only_joint_targets(metas: Sequence[TakeMeta]) -> bool:
    """Tell whether takes of several sources all have joint targets, and nothing else, as actions.

    Those are then exported from the streams, which hold them alike whatever their source.
    """
    layouts: set[object] = set()
    for meta in metas:
        record = meta.source_record
        if not (record and record.action):
            layouts.add(None)
            continue
        array, parts = record.arrays.get(record.action.channel), record.action.arms.values()
        used = sum(len((*p.columns, *p.fingers)) + (0 if p.gripper is None else 1) for p in parts)
        is_whole = array is not None and array.shape == (used,)
        if unknown_values(meta) or not is_whole or any(part.kind != "joints" for part in parts):
            return False
        raw = [] if record.mapped else [arm.source_units for arm in meta.arms.values()]
        ends = tuple(units.gripper_command for units in raw if units)
        layouts.add((array.names if array else (), ends))
    return len(layouts) > 1


def _kept_by_all(plan: ExportPlan, metas: Sequence[TakeMeta]) -> dict[str, SourceArray]:
    """Choose the source's other arrays that every take has, for formats that need them alike."""
    records = [meta.source_record for meta in metas if meta.source_record]
    keys = [{array.key for array in record.arrays.values()} for record in records]
    return {key: array for key, array in plan.kept.items() if all(key in each for each in keys)}


def _has_driver(meta: TakeMeta) -> bool:
    stated = meta.source_record is not None and INTERVENTION in meta.source_record.arrays
    return stated or bool(meta.policy)
