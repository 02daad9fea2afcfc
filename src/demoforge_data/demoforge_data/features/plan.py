"""What every episode of an export holds: the settings, completed from the first take."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from demoforge_core.config.base import as_name
from demoforge_core.errors import DemoforgeError, UnknownNameError, lookup
from demoforge_core.streams.action import ActionDefinition, ActionSpace
from demoforge_core.streams.sensors import EffortUnit, WrenchFrame
from demoforge_data.features.definition import (
    define_from_record,
    define_from_streams,
    recorded_vectors,
    stand_ins,
)
from demoforge_data.features.frames import CameraView, recorded_size
from demoforge_data.features.recorded import FormatRules, RecordedVectors
from demoforge_data.features.settings import CameraSettings, ExportSettings
from demoforge_data.features.signals import (
    OBJECTS,
    extra_columns,
    extra_names,
    measured_signals,
    period_s,
)
from demoforge_data.take.contents import Take
from demoforge_data.take.object_joints import OBJECT_JOINTS
from demoforge_data.take.source_record import SourceArray
from demoforge_data.take.units.conversion import quantities
from demoforge_data.take.units.stated import OURS
from demoforge_data.take.units.unknown import require_known
from demoforge_data.take.variables import VARIABLES

_SLOW = 1.05
_FIXES = {
    "recorded action": "ask for one that all have with --action",
    "rate": "give rate_hz in a --config file",
    "unknown values": "say what they mean with `dataset import DATASET --mapping FILE`",
    "tool poses' frame": "give base_pose with `dataset import DATASET --mapping FILE`",
    "cameras": (
        "list those that all have under `cameras` in a --config file. To rename an imported "
        "camera, give `camera_names: {OLD: NEW}` to `dataset import DATASET --mapping FILE`"
    ),
}
_SIZE_FIX = "give one `size` in a --config file"
_OTHER_FIX = "say what to export in a --config file"


@dataclass(frozen=True)
class PlanDifference:
    """A feature that two takes do not share."""

    what: str
    this: str
    first: str
    fix: str

    def __str__(self) -> str:
        return f"{self.what}: {self.this or 'none'}, against {self.first or 'none'}"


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
    rules: FormatRules = field(default_factory=FormatRules)
    recorded: bool = False
    """Whether the rows and the actions are those that the takes' source recorded."""
    source_format: str = ""
    kept: dict[str, SourceArray] = field(default_factory=dict)
    """The source's other arrays, by their keys there."""
    meaning: tuple[str, ...] = ()
    """Of a recorded action, in words that are equal for actions that may be mixed."""
    has_subtasks: bool = False
    has_driver: bool = False
    """Both are of any of the export's takes. A driver is who had control."""
    is_mix: bool = False
    """Whether the takes are of several datasets."""
    notes: tuple[str, ...] = ()
    """What the user should be told of it."""

    @property
    def native(self) -> bool:
        """Whether a recorded action goes back to its own format, and so is changed in no way."""
        return (
            self.recorded and bool(self.source_format) and self.source_format == self.rules.native
        )

    @classmethod
    def of(
        cls,
        take: Take,
        videos: Mapping[str, Path],
        settings: ExportSettings,
        usual: ActionSpace,
        rules: FormatRules | None = None,
    ) -> Self:
        """Plan from one take.

        Args:
            rules: Those of the format to export to. Without them, vectors are made of the arms'
                streams as a running policy's are, whatever action the take's source recorded.
        """
        recorded = recorded_vectors(take, settings, rules) if rules else None
        if recorded:
            definition = define_from_record(recorded, settings)
        else:
            definition = define_from_streams(take, settings, usual, rules)
        if settings.trim_idle:
            require_known(take, "trimmed by idle_tolerance, which is in metres and radians")
        views = _views(videos, settings)
        wanted = settings.extra
        if wanted is None:
            of_scene = [name for name in (OBJECT_JOINTS, VARIABLES) if name in take.channels]
            wanted = (OBJECTS, *of_scene) if take.objects and not views else ()
        extra = {name: extra_columns(take, name) for name in wanted}
        for name, columns in extra.items():
            if not columns:
                raise UnknownNameError("extra", name, extra_names(take))
        stated = take.meta.arms.items()
        units = {name: arm.effort_unit for name, arm in stated if "effort" in extra}
        frames = {name: arm.wrench_frame for name, arm in stated if "wrench" in extra}
        plan = cls(settings, definition, views, extra, (), units, frames, rules or FormatRules())
        if not recorded:
            return replace(plan, stand_ins=stand_ins(take, definition))
        return replace(
            plan,
            recorded=True,
            source_format=recorded.record.format,
            kept={array.key: array for array in recorded.other_arrays().values()},
            meaning=_meaning(recorded),
        )

    def refuse_unlike(self, other: "ExportPlan") -> None:
        """Refuse a take with other features. Columns are matched by name, in any order."""
        if difference := self.difference(other):
            raise DemoforgeError(
                f"it differs from the first take in its {difference}. "
                f"Choose takes that are alike with --take, or {difference.fix}."
            )

    def difference(self, other: "ExportPlan") -> PlanDifference | None:
        first, this = self._outline(), other._outline()
        for what in first:
            if first[what] != this.get(what):
                is_size = what == "cameras" and self.views.keys() == other.views.keys()
                fix = _SIZE_FIX if is_size else _FIXES.get(what, _OTHER_FIX)
                return PlanDifference(what, this.get(what, ""), first[what], fix)
        return None

    def _outline(self) -> dict[str, str]:
        arms = self.definition.arms
        lists = {
            "arms": list(arms),
            "recorded action": self.meaning,
            "rate": [f"{self.definition.rate_hz:g} Hz"],
            "unknown values": self.definition.unknown,
            "tool poses' frame": [arm.tool_frame for arm in arms.values()],
            **{f"columns for {n}": arm.columns(self.definition.action) for n, arm in arms.items()},
            "cameras": [f"{name} ({view.size})" for name, view in self.views.items()],
            "extras": list(self.extra),
            **{f"columns for {name}": columns for name, columns in self.extra.items()},
            "unit of effort": list(self.effort_units.values()),
            "wrench's frame": list(self.wrench_frames.values()),
            "missing signals": self.stand_ins,
        }
        return {what: ", ".join(sorted(items)) for what, items in lists.items()}


def slow_streams(take: Take, plan: ExportPlan) -> list[str]:
    """Describe each stream that is recorded less often than it is exported."""
    if plan.recorded:
        return []
    rate_hz, state = plan.definition.rate_hz, plan.definition.state
    streams = {f"{arm}'s {state}": measured_signals(take, arm)[state] for arm in take.arms}
    cameras = {view.camera: take.cameras[view.camera] for view in plan.views.values()}
    return [
        f"{name} came at {1 / period_s(stream):.3g} Hz, so its samples repeat at {rate_hz} Hz"
        for name, stream in (*streams.items(), *cameras.items())
        if period_s(stream) * rate_hz > _SLOW
    ]


def _views(videos: Mapping[str, Path], settings: ExportSettings) -> dict[str, CameraView]:
    views, cameras = {}, settings.cameras
    for name in videos if cameras is None else cameras:
        camera = cameras[name] if cameras else CameraSettings()
        recorded = recorded_size(lookup("camera", name, videos))
        view = CameraView.of(name, recorded, camera.size or settings.size, camera.crop)
        views[camera.name or as_name(name)] = view
    return views


def _meaning(recorded: RecordedVectors) -> tuple[str, ...]:
    words = []
    for what, vector in (("action", recorded.action), ("state", recorded.state)):
        if vector:
            words.append(f"{what} ({' '.join(recorded.names(vector))})")
            words += [f"{what} of {n}: {p.meaning or p.kind}" for n, p in vector.arms.items()]
    for arm in recorded.take.arms:
        units = recorded.exported_units(arm)
        present = {
            quantity: getattr(units, quantity) for quantity in quantities(recorded.take.arms[arm])
        }
        words += [
            f"{arm}.{name} ({each})"
            for name, each in present.items()
            if each not in (None, getattr(OURS, name))
        ]
    return tuple(words)
