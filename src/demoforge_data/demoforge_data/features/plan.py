"""What every episode of an export holds: the settings, completed from the first take."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from demoforge_core.config.base import as_name
from demoforge_core.errors import DemoforgeError, UnknownNameError, lookup
from demoforge_core.geometry.poses import flatten, unflatten
from demoforge_core.streams.action import ActionDefinition, ActionSpace, ArmLayout, StateSpace
from demoforge_core.streams.sensors import EffortUnit, WrenchFrame
from demoforge_data.features.frames import CameraView, recorded_size
from demoforge_data.features.settings import CameraSettings, ExportSettings
from demoforge_data.features.signals import (
    OBJECTS,
    commanded_signals,
    extra_columns,
    extra_names,
    measured_signals,
    period_s,
)
from demoforge_data.take.contents import Take

_SLOW = 1.05


@dataclass(frozen=True)
class ExportPlan:
    settings: ExportSettings
    definition: ActionDefinition
    views: dict[str, CameraView]
    """By their names in the export."""
    extra: dict[str, tuple[str, ...]]
    """The columns of each."""
    stand_ins: tuple[str, ...]
    """Says what takes the place of each signal that was not recorded."""
    effort_units: dict[str, EffortUnit] = field(default_factory=dict)
    wrench_frames: dict[str, WrenchFrame] = field(default_factory=dict)
    """Both by arm, and only if that extra is exported."""

    @classmethod
    def of(
        cls, take: Take, videos: Mapping[str, Path], settings: ExportSettings, usual: ActionSpace
    ) -> Self:
        if not take.arms:
            raise DemoforgeError("it has no arm, and so no action.")
        action = settings.action or usual
        state: StateSpace = settings.state or ("joints" if action == "joints" else "tool_pose")
        arms = {name: _layout(take, name, action, state) for name in take.arms}
        definition = ActionDefinition(
            arms=arms, action=action, state=state, rate_hz=settings.rate_hz
        )
        views = _views(videos, settings)
        wanted = settings.extra
        if wanted is None:
            wanted = (OBJECTS,) if take.objects and not views else ()
        extra = {name: extra_columns(take, name) for name in wanted}
        for name, columns in extra.items():
            if not columns:
                raise UnknownNameError("extra", name, extra_names(take))
        stated = take.meta.arms.items()
        units = {name: arm.effort_unit for name, arm in stated if "effort" in extra}
        frames = {name: arm.wrench_frame for name, arm in stated if "wrench" in extra}
        return cls(settings, definition, views, extra, _stand_ins(take, definition), units, frames)

    def refuse_unlike(self, other: "ExportPlan") -> None:
        """Refuse a take with other features. Columns are matched by name, in any order."""
        first, this = self._outline(), other._outline()
        for what in first:
            if first[what] != this.get(what):
                raise DemoforgeError(
                    f"it differs from the first take in its {what}: {this.get(what) or 'none'}, "
                    f"against {first[what] or 'none'}. Choose takes that are alike with --take, "
                    "or say what to export in a --config file."
                )

    def _outline(self) -> dict[str, str]:
        arms = self.definition.arms
        lists = {
            "arms": list(arms),
            **{f"columns for {n}": arm.columns(self.definition.action) for n, arm in arms.items()},
            "cameras": [f"{name} ({view.size})" for name, view in self.views.items()],
            "extras": list(self.extra),
            **{f"columns for {name}": columns for name, columns in self.extra.items()},
            "unit of effort": list(self.effort_units.values()),
            "wrench's frame": list(self.wrench_frames.values()),
            "missing signals": self.stand_ins,
        }
        return {what: ", ".join(sorted(items)) for what, items in lists.items()}


def signal_of(space: ActionSpace) -> str:
    return "joints" if space == "joints" else "tool_pose"


def slow_streams(take: Take, plan: ExportPlan) -> list[str]:
    """Describe each stream that is recorded less often than it is exported."""
    rate_hz, state = plan.definition.rate_hz, plan.definition.state
    streams = {f"{arm}'s {state}": measured_signals(take, arm)[state] for arm in take.arms}
    cameras = {view.camera: take.cameras[view.camera] for view in plan.views.values()}
    return [
        f"{name} came at {1 / period_s(stream):.3g} Hz, so its samples repeat at {rate_hz} Hz"
        for name, stream in (*streams.items(), *cameras.items())
        if period_s(stream) * rate_hz > _SLOW
    ]


def _layout(take: Take, arm: str, action: ActionSpace, state: StateSpace) -> ArmLayout:
    measured, commanded = measured_signals(take, arm), commanded_signals(take, arm)
    for needed in (signal_of(action), state):
        if needed not in measured:
            other = "tool_pose" if needed == "joints" else "joints"
            fix = f" Use --action {other}." if other in measured else ""
            raise DemoforgeError(f"it does not record {arm}'s {needed}.{fix}")
    joints, gripper = measured.get("joints"), measured.get("gripper") or commanded.get("gripper")
    layout = ArmLayout(
        joints=joints.names if joints else (), gripper=gripper.names if gripper else ()
    )
    if tool := measured.get("tool_pose"):
        rotation = tuple(flatten(unflatten(tool.values[0]))[3:].tolist())
        return layout.model_copy(update={"usual_rotation": rotation})
    return layout


def _views(videos: Mapping[str, Path], settings: ExportSettings) -> dict[str, CameraView]:
    views, cameras = {}, settings.cameras
    for name in videos if cameras is None else cameras:
        camera = cameras[name] if cameras else CameraSettings()
        recorded = recorded_size(lookup("camera", name, videos))
        view = CameraView.of(name, recorded, camera.size or settings.size, camera.crop)
        views[camera.name or as_name(name)] = view
    return views


def _stand_ins(take: Take, definition: ActionDefinition) -> tuple[str, ...]:
    notes = []
    for arm, layout in definition.arms.items():
        measured, commanded = measured_signals(take, arm), commanded_signals(take, arm)
        for name in (signal_of(definition.action), *(["gripper"] if layout.gripper else [])):
            if name not in commanded:
                notes.append(f"{arm} has no {name} command, so the next measured value stands in")
            elif name not in measured:
                notes.append(f"{arm} has no measured {name}, so the previous command stands in")
    return tuple(notes)
