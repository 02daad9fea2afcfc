"""A take as rows at the action rate."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features.alignment import Rows, active_rows, align
from demoforge_data.features.definition import recorded_vectors, signal_of
from demoforge_data.features.frames import Clip
from demoforge_data.features.observations import ObservationBuilder, arm_values, in_order_of
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.recorded import RecordedVectors
from demoforge_data.features.row_labels import RowLabels
from demoforge_data.features.signals import Signals, commanded_signals
from demoforge_data.take.contents import Take

_MAX_FLOAT32 = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Episode:
    take: Take
    instruction: str
    t: Array
    """On the take's clock."""
    state: Array
    action: Array
    measured: dict[str, dict[str, Array]]
    """By arm, then by signal."""
    objects: dict[str, Array]
    extra: dict[str, Array]
    clips: dict[str, Clip]
    kept: dict[str, Array] = field(default_factory=dict)
    """With a recorded action, the source's other arrays by their keys there."""
    dataset: str = ""
    """The name of the one that its take is in."""
    repeat: int = 0
    """How many episodes just before it are the same, to fill its dataset's share."""

    def __len__(self) -> int:
        return len(self.t)

    def origin(self) -> dict[str, str | bool]:
        """Give the labels that tell it from the episodes of an export's other datasets."""
        return {"source_dataset": self.dataset, "simulated": self.take.meta.simulated}

    def labels(self) -> RowLabels:
        return RowLabels.of(self.take, self.t)


def cut_episode(
    take: Take, videos: Mapping[str, Path], plan: ExportPlan, instruction: str
) -> Episode:
    """Sample a take's observations and actions at the plan's rate."""
    recorded = recorded_vectors(take, plan.settings, plan.rules) if plan.recorded else None
    if recorded:
        episode = _as_recorded(recorded, videos, plan, instruction)
    else:
        episode = _from_streams(take, videos, plan, instruction)
    _refuse_non_finite(episode)
    return episode


def _as_recorded(
    recorded: RecordedVectors, videos: Mapping[str, Path], plan: ExportPlan, instruction: str
) -> Episode:
    """Make a row for each of the source's."""
    take, t, definition, settings = recorded.take, recorded.t, plan.definition, plan.settings
    builder = ObservationBuilder(definition, plan.extra, plan.views)
    signals = builder.signals(take)
    if settings.trim_idle and (required := signals.required()):
        moving = np.hstack([signal.values[signal.latest(t)] for signal in required])
        margin = round(settings.idle_margin_s * definition.rate_hz)
        t = t[active_rows(moving, settings.idle_tolerance, margin)]
    measured, extra = builder.sample(signals, t, t)
    if recorded.state:
        state = definition.in_own_units(definition.state, recorded.state_rows(recorded.state, t))
    elif definition.state_names():
        state = definition.observe(arm_values(measured))
    else:
        state = np.zeros((len(t), 0))
    frames = {name: take.cameras[view.camera].latest(t) for name, view in plan.views.items()}
    return Episode(
        take,
        instruction,
        t,
        state,
        definition.in_own_units(definition.action, recorded.action_rows(t)),
        measured,
        _objects(take, t),
        extra,
        _clips(take, videos, plan, frames),
        recorded.other_rows(t),
    )


def _from_streams(
    take: Take, videos: Mapping[str, Path], plan: ExportPlan, instruction: str
) -> Episode:
    definition, settings = plan.definition, plan.settings
    builder = ObservationBuilder(definition, plan.extra, plan.views)
    signals = builder.signals(take)
    commanded = {arm: _commands(take, arm, each, plan) for arm, each in signals.arms.items()}
    commands = [signal for each in commanded.values() for signal in each.values()]
    cameras = {name: take.cameras[view.camera] for name, view in plan.views.items()}
    t, frames = align(signals.required(), commands, cameras, definition.rate_hz)

    if settings.trim_idle:
        measured = [signals.arms[arm][name] for arm, each in commanded.items() for name in each]
        moving = np.hstack([signal.values[signal.latest(t)] for signal in (*measured, *commands)])
        margin = round(settings.idle_margin_s * definition.rate_hz)
        kept = active_rows(moving, settings.idle_tolerance, margin)
        t, frames = t[kept], {name: rows[kept] for name, rows in frames.items()}

    asked = {
        arm: {name: signal.values[signal.following(t)] for name, signal in each.items()}
        for arm, each in commanded.items()
    }
    # Objects are stored at the simulator's state that a frame shows, which may be just after it.
    acted = np.min([signal.t[signal.following(t)] for signal in commands], axis=0)
    shown = np.minimum(acted, t + 0.5 / definition.rate_hz)
    observed = builder.rows(signals, t, shown)
    return Episode(
        take,
        instruction,
        t,
        observed.state,
        definition.encode(arm_values(asked), arm_values(observed.measured)),
        observed.measured,
        _objects(take, shown),
        observed.extra,
        _clips(take, videos, plan, frames),
    )


def _objects(take: Take, t: Array) -> dict[str, Array]:
    return {name: poses.values[poses.latest(t)] for name, poses in sorted(take.objects.items())}


def _clips(
    take: Take, videos: Mapping[str, Path], plan: ExportPlan, frames: Mapping[str, Rows]
) -> dict[str, Clip]:
    return {
        name: Clip(
            videos[view.camera], _places(take.cameras[view.camera].index[frames[name]]), view
        )
        for name, view in plan.views.items()
    }


def _refuse_non_finite(episode: Episode) -> None:
    """Refuse values that float32 cannot hold, which validation does not look for."""
    for name, values in (
        {"state": episode.state, "action": episode.action} | episode.extra
    ).items():
        if not (finite := (abs(values) <= _MAX_FLOAT32).all(axis=1)).all():
            raise DemoforgeError(f"its {name} is not finite at {episode.t[~finite][0]:.2f} s.")


def _commands(take: Take, arm: str, measured: Signals, plan: ExportPlan) -> Signals:
    """Read the commands that actions are made of. The next measured value stands in for one."""
    layout, step_s = plan.definition.arms[arm], 1 / plan.definition.rate_hz
    recorded, commands = commanded_signals(take, arm), {}
    for name in (signal_of(plan.definition.action), *(["gripper"] if layout.gripper else [])):
        signal = recorded.get(name) or replace(measured[name], t=measured[name].t - step_s)
        commands[name] = in_order_of(layout, signal)
    return commands


def _places(index: Array) -> Rows:
    if not (index[0] >= 0 and (np.diff(index) >= 0).all()):
        raise DemoforgeError("its frame numbers run backwards.")
    return index.astype(np.intp)
