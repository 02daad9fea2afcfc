"""Decides what a policy observes and what its actions mean, for evaluation and for a live arm."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.features.keys import ACTION
from demoforge_data.features.provenance import Provenance
from demoforge_data.features.settings import ExportSettings
from demoforge_learn.env.exports import read_provenance
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.policies.base import PolicyCandidate, TrainingData
from demoforge_learn.policies.statistics import are_of_export

_FIX = "Name the export that it learnt from: --like EXPORT, or like:=EXPORT in a launch."
_MOST_RADIANS = 4 * math.pi


def choose_interface(
    candidate: PolicyCandidate, like: Path | None, settings: ExportSettings | None = None
) -> tuple[PolicyCandidate, PolicyInterface | ExportSettings]:
    """Find a policy's interface, without ever guessing it from the policy's shapes.

    Args:
        like: The export that the user says it learnt from.
        settings: Or the export settings that the user says it follows.

    Returns:
        The candidate, with the task and the layout seed of the export that it learnt from; and the
        interface, or the settings that make it.

    Raises:
        DemoforgeError: If nothing says what its actions mean, or the policy contradicts the user.
    """
    if candidate.interface:
        if settings:
            raise DemoforgeError(f"{candidate.name} says what it observes. Drop --config.")
        if like:
            _refuse_contradiction(candidate.interface, like, candidate.name)
        return candidate, candidate.interface
    training = candidate.training
    if not training:
        # A function, whose documented default is that of an export.
        if like:
            return _learnt_from(candidate, read_provenance(like))
        return candidate, settings or ExportSettings()
    if settings:
        if not settings.action or "rate_hz" not in settings.model_fields_set:
            raise DemoforgeError(
                f"--config must give both `action` and `rate_hz` for {training.checkpoint}, since "
                "a checkpoint does not say what its actions mean. Or use --like EXPORT."
            )
        if _proven_export(training):
            raise DemoforgeError(
                f"{training.checkpoint} learnt from {training.root}. Drop --config."
            )
        _refuse_other_units(training)
        return candidate, settings
    export = _named_export(training, like) if like else _recorded_export(training)
    if not (export.definition.has_own_units() or export.definition.unknown):
        _refuse_other_units(training)
    return _learnt_from(candidate, export)


def _refuse_other_units(training: TrainingData) -> None:
    actions = (values for (key, _), values in training.statistics.items() if key == ACTION)
    if (largest := max((abs(values).max() for values in actions), default=0)) > _MOST_RADIANS:
        raise DemoforgeError(
            f"{training.checkpoint} learnt from actions of up to {largest:.0f}, which are not "
            "radians or metres. Import its dataset with --robot, convert that with "
            "--robot-units, and give the export as --like."
        )


def _learnt_from(
    candidate: PolicyCandidate, export: Provenance
) -> tuple[PolicyCandidate, PolicyInterface]:
    seeds = export.layout_seeds()
    return replace(candidate, task=export.task, layout_seeds=seeds), PolicyInterface.of(export)


def _named_export(training: TrainingData, like: Path) -> Provenance:
    proven = _proven_export(training)
    if proven and not are_of_export(training.statistics, like):
        learnt_from = f"{training.root}, which {training.checkpoint} learnt from,"
        _refuse_contradiction(PolicyInterface.of(proven), like, learnt_from)
    return read_provenance(like)


def _recorded_export(training: TrainingData) -> Provenance:
    unknown = f"what the actions of {training.checkpoint} mean is not known"
    if not training.root:
        raise DemoforgeError(f"{unknown}: it does not name its training data's folder. {_FIX}")
    try:
        export = read_provenance(training.root)
    except (DemoforgeError, OSError):
        raise DemoforgeError(
            f"{unknown}: it learnt from {training.root}, and no export of ours is there. {_FIX}"
        ) from None
    if not training.statistics:
        raise DemoforgeError(
            f"{unknown}: it keeps no statistics to show that the export at {training.root} is "
            f"still the one that it learnt from. {_FIX}"
        )
    if not are_of_export(training.statistics, training.root):
        raise DemoforgeError(
            f"{unknown}: the export at {training.root} is not the one that it learnt from, "
            f"as their statistics differ. {_FIX}"
        )
    return export


def _proven_export(training: TrainingData) -> Provenance | None:
    """Give the export at the recorded path, if the statistics show it to be the right one."""
    with suppress(DemoforgeError):
        return _recorded_export(training)
    return None


def _refuse_contradiction(known: PolicyInterface, like: Path, source: str) -> None:
    named = PolicyInterface.of(read_provenance(like))
    if named != known:
        raise DemoforgeError(
            f"{like} has {_summary(named)}, and differs from {source} with {_summary(known)}. "
            "Leave out --like (like:= in a launch)."
        )


def _summary(interface: PolicyInterface) -> str:
    definition = interface.definition
    observed = ", ".join(interface.shapes())
    return f"{definition.action} actions at {definition.rate_hz} Hz from {observed}"
