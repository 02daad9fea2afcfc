"""What a policy sees and does: the features of an export, under LeRobot's keys."""

from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.streams.action import ActionDefinition, ArmValues
from demoforge_data.features.frames import View
from demoforge_data.features.keys import ACTION, STATE, extra_key, image_key
from demoforge_data.features.plan import Plan
from demoforge_data.features.provenance import Provenance
from demoforge_data.features.settings import CameraSettings, ExportSettings
from demoforge_data.features.signals import extra_signals, measured_signals
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import Record
from demoforge_data.video.h264 import Image, Size

Observation: TypeAlias = dict[str, NDArray[Any]]

RECORDED_SIZE = Size(640, 360)
"""Where an interface does not say what its cameras' videos were."""


class Interface(Record):
    definition: ActionDefinition
    extra: dict[str, tuple[str, ...]] = {}
    """The columns of each."""
    views: dict[str, View] = {}

    @classmethod
    def of(cls, export: Plan | Provenance) -> Self:
        extra = export.extra if isinstance(export, Plan) else export.extra_names
        return cls(definition=export.definition, extra=extra, views=export.views)

    @classmethod
    def as_exported(
        cls, settings: ExportSettings, now: Take, cameras: Mapping[str, object]
    ) -> Self:
        """What exporting takes like `now` would give, if they had no video unless asked for."""
        views = {}
        for name, camera in (settings.cameras or dict[str, CameraSettings]()).items():
            lookup("camera", name, cameras)
            size = camera.size or settings.size
            views[camera.name or name] = View.of(name, RECORDED_SIZE, size, camera.crop)
        extra = () if views and settings.extra is None else settings.extra
        blind = settings.model_copy(update={"cameras": {}, "extra": extra})
        plan = Plan.of(now, {}, blind, "joints")
        return cls(definition=plan.definition, extra=plan.extra, views=views)

    def columns(self) -> dict[str, tuple[str, ...]]:
        """Of each vector that is observed."""
        extra = {extra_key(name): columns for name, columns in self.extra.items()}
        return {STATE: tuple(self.definition.state_names())} | extra

    def shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {k: (len(c),) for k, c in self.columns().items()}
        for name, view in self.views.items():
            shapes[image_key(name)] = (view.size.height, view.size.width, 3)
        return shapes

    def observe(self, now: Take, images: Mapping[str, Image]) -> Observation:
        """From the last row of each of a take's streams, and each camera's whole picture."""
        vectors = {STATE: self.definition.observe(arm_values(now))}
        for name, parts in (extra_signals(now) if self.extra else {}).items():
            if name in self.extra:
                found = {c: v for p in parts for c, v in zip(p.names, p.values[-1], strict=True)}
                vectors[extra_key(name)] = np.array([found[c] for c in self.extra[name]])
        pictures = {image_key(n): view.fit(images[view.camera]) for n, view in self.views.items()}
        return {key: values.astype(np.float32) for key, values in vectors.items()} | pictures

    def check_against(self, now: Take, cameras: Mapping[str, object], where: str) -> None:
        """Refuse a place that cannot give these observations, with the shapes of both."""
        joints = {name: arm.joint_names for name, arm in now.meta.arms.items()}
        if joints != {name: arm.joints for name, arm in self.definition.arms.items()}:
            layouts = {name: {"joints": names} for name, names in joints.items()}
            theirs = ActionDefinition.model_validate(dict(self.definition) | {"arms": layouts})
            # A policy in tool space has no need of the joints, and so fits any arm of that name.
            for key, ours, given in (
                (STATE, self.definition.state_names(), theirs.state_names()),
                (ACTION, self.definition.action_names(), theirs.action_names()),
            ):
                if ours != given or set(joints) != set(self.definition.arms):
                    raise _misfit(key, ours, given, where)
        available = extra_signals(now)
        for name, columns in self.extra.items():
            given = [column for part in available.get(name, ()) for column in part.names]
            if sorted(columns) != sorted(given):
                raise _misfit(extra_key(name), list(columns), given, where)
        for name, view in self.views.items():
            if view.camera not in cameras:
                raise DemoforgeError(
                    f"the policy needs {image_key(name)} of shape {self.shapes()[image_key(name)]} "
                    f"from {view.camera}, and {where} has {', '.join(cameras) or 'no camera'}."
                )


def arm_values(now: Take) -> dict[str, ArmValues]:
    signals = {arm: measured_signals(now, arm) for arm in now.arms}
    return {
        arm: ArmValues(
            *(s[n].values[-1] if n in s else None for n in ("joints", "tool_pose", "gripper"))
        )
        for arm, s in signals.items()
    }


def _misfit(key: str, needed: list[str], given: list[str], where: str) -> DemoforgeError:
    return DemoforgeError(
        f"the policy was made for {key} of shape ({len(needed)},): {', '.join(needed)}. "
        f"{where} has ({len(given)},): {', '.join(given) or 'nothing'}."
    )
