"""A take as rows at the action rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import ArmValues
from demoforge_core.streams.series import Channel
from demoforge_data.features.alignment import Rows, active_rows, align
from demoforge_data.features.frames import Clip
from demoforge_data.features.plan import Plan, signal_of
from demoforge_data.features.signals import (
    OBJECTS,
    Signals,
    commanded_signals,
    extra_signals,
    measured_signals,
)
from demoforge_data.take.contents import Take

_ARM_VALUES = ("joints", "tool_pose", "gripper")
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

    def __len__(self) -> int:
        return len(self.t)


def cut_episode(take: Take, videos: Mapping[str, Path], plan: Plan, instruction: str) -> Episode:
    definition, settings = plan.definition, plan.settings
    arms = {arm: _arm_signals(take, arm, plan) for arm in definition.arms}
    extras = {name: parts for name, parts in extra_signals(take).items() if name in plan.extra}
    observed = [
        *(m[name] for m, _ in arms.values() for name in _ARM_VALUES if name in m),
        *(part for parts in extras.values() for part in parts),
    ]
    commands = [signal for _, commanded in arms.values() for signal in commanded.values()]
    cameras = {name: take.cameras[view.camera] for name, view in plan.views.items()}
    t, frames = align(observed, commands, cameras, definition.rate_hz)

    if settings.trim_idle:
        moving = np.hstack([signal.values[signal.latest(t)] for signal in _motion(arms, plan)])
        margin = round(settings.idle_margin_s * definition.rate_hz)
        kept = active_rows(moving, settings.idle_tolerance, margin)
        t, frames = t[kept], {name: rows[kept] for name, rows in frames.items()}

    measured = {
        arm: {name: s.values[s.latest(t)] for name, s in m.items()} for arm, (m, _) in arms.items()
    }
    now = {
        arm: ArmValues(**{name: values[name] for name in _ARM_VALUES if name in values})
        for arm, values in measured.items()
    }
    asked = {
        arm: ArmValues(**{name: s.values[s.following(t)] for name, s in commanded.items()})
        for arm, (_, commanded) in arms.items()
    }
    # Objects are stored at the simulator's state that a frame shows, which may be just after it.
    acted = np.min([signal.t[signal.following(t)] for signal in commands], axis=0)
    shown = np.minimum(acted, t + 0.5 / definition.rate_hz)
    episode = Episode(
        take,
        instruction,
        t,
        definition.observe(now),
        definition.encode(asked, now),
        measured,
        {name: poses.values[poses.latest(shown)] for name, poses in sorted(take.objects.items())},
        {
            name: _side_by_side(extras[name], columns, shown if name == OBJECTS else t)
            for name, columns in plan.extra.items()
        },
        {
            name: Clip(videos[view.camera], _places(cameras[name].index[frames[name]]), view)
            for name, view in plan.views.items()
        },
    )
    _refuse_non_finite(episode)
    return episode


def _refuse_non_finite(episode: Episode) -> None:
    """Validation lets a rejected take pass, and knows nothing of float32."""
    for name, values in (
        {"state": episode.state, "action": episode.action} | episode.extra
    ).items():
        if not (finite := (abs(values) <= _MAX_FLOAT32).all(axis=1)).all():
            raise DemoforgeError(f"its {name} is not finite at {episode.t[~finite][0]:.2f} s.")


def _arm_signals(take: Take, arm: str, plan: Plan) -> tuple[Signals, Signals]:
    """What was measured, and the commands that the action is made of."""
    layout, step_s = plan.definition.arms[arm], 1 / plan.definition.rate_hz
    measured, recorded = measured_signals(take, arm), commanded_signals(take, arm)
    commanded = {}
    for name in (signal_of(plan.definition.action), *(["gripper"] if layout.gripper else [])):
        commanded[name] = recorded.get(name) or replace(measured[name], t=measured[name].t - step_s)
        if name not in measured:
            t = commanded[name].t
            measured[name] = replace(commanded[name], t=np.concatenate([t[:1], t[1:] + step_s]))
    for signals in (measured, commanded):
        for name, signal in signals.items():
            if signal.names != layout.joints and sorted(signal.names) == sorted(layout.joints):
                order = [signal.names.index(joint) for joint in layout.joints]
                signals[name] = Channel(signal.t, signal.values[:, order], layout.joints)
    return measured, commanded


def _motion(arms: Mapping[str, tuple[Signals, Signals]], plan: Plan) -> list[Channel]:
    names = (signal_of(plan.definition.action), "gripper")
    return [s[name] for pair in arms.values() for s in pair for name in names if name in s]


def _side_by_side(parts: Sequence[Channel], columns: Sequence[str], t: Array) -> Array:
    found = {
        name: values
        for part in parts
        for name, values in zip(part.names, part.values[part.latest(t)].T, strict=True)
    }
    return np.stack([found[name] for name in columns], axis=1)


def _places(index: Array) -> Rows:
    if not (index[0] >= 0 and (np.diff(index) >= 0).all()):
        raise DemoforgeError("its frame numbers run backwards.")
    return index.astype(np.intp)
