"""What a policy sees and does: the features of an export, under LeRobot's keys."""

from collections.abc import Mapping
from typing import Self

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.streams.action import ActionDefinition, ArmLayout
from demoforge_core.task.cameras import Camera
from demoforge_data.features.frames import CameraView
from demoforge_data.features.keys import ACTION, STATE, extra_key, image_key
from demoforge_data.features.observations import ObservationBuilder
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import Provenance
from demoforge_data.features.settings import CameraSettings, ExportSettings
from demoforge_data.features.signals import extra_columns, measured_signals
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import Record
from demoforge_data.video.h264 import Size

_USUAL_SIZE = Size(640, 360)


def recorded_size(camera: object) -> Size:
    """Give the size of a camera's whole image, where an interface does not say what it was."""
    if isinstance(camera, Camera) and camera.calibration:
        return Size(camera.calibration.width, camera.calibration.height)
    return _USUAL_SIZE


class PolicyInterface(Record):
    definition: ActionDefinition
    extra: dict[str, tuple[str, ...]] = {}
    """The columns of each."""
    views: dict[str, CameraView] = {}
    added_cameras: dict[str, Camera] = {}
    """Those that a render config added to the scene in training, and a simulation must add too."""

    @classmethod
    def of(cls, export: ExportPlan | Provenance) -> Self:
        extra = export.extra if isinstance(export, ExportPlan) else export.extra_names
        definition = export.definition
        # An earlier release stated no units, and passed LeRobot's numbers on as they were.
        episodes = export.episodes if isinstance(export, Provenance) else []
        if any(
            each.units is None and each.imported_from.startswith("lerobot") for each in episodes
        ):
            definition = definition.model_copy(update={"unknown": ("takes imported from LeRobot",)})
        if not definition.unknown:
            definition = definition.with_our_names()
        return cls(definition=definition, extra=extra, views=export.views)

    @classmethod
    def as_exported(
        cls, settings: ExportSettings, now: Take, cameras: Mapping[str, object]
    ) -> Self:
        """Give the interface of an export of takes like `now`, with only the cameras asked for."""
        views = {}
        for name, camera in (settings.cameras or dict[str, CameraSettings]()).items():
            whole = recorded_size(lookup("camera", name, cameras))
            size = camera.size or settings.size
            views[camera.name or name] = CameraView.of(name, whole, size, camera.crop)
        extra = () if views and settings.extra is None else settings.extra
        blind = settings.model_copy(update={"cameras": {}, "extra": extra})
        plan = ExportPlan.of(now, {}, blind, "joints")
        return cls(definition=plan.definition, extra=plan.extra, views=views)

    def columns(self) -> dict[str, tuple[str, ...]]:
        """Name the columns of each vector that is observed."""
        extra = {extra_key(name): columns for name, columns in self.extra.items()}
        return {STATE: tuple(self.definition.state_names())} | extra

    def shapes(self) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {k: (len(c),) for k, c in self.columns().items()}
        for name, view in self.views.items():
            shapes[image_key(name)] = (view.size.height, view.size.width, 3)
        return shapes

    def builder(self) -> ObservationBuilder:
        return ObservationBuilder(self.definition, self.extra, self.views)

    def check_against(self, now: Take, cameras: Mapping[str, object], where: str) -> None:
        """Refuse a place that cannot give these observations, with the shapes of both."""
        if unknown := self.definition.unknown:
            raise DemoforgeError(
                f"the policy cannot drive {where}, since it learnt from numbers that are not known "
                f"to be in our units: {', '.join(unknown)}. Say what they mean with "
                "`dataset import DATASET --mapping FILE`, export with --action, and train it again."
            )
        layouts = {arm: self._layout_in(now, arm) for arm in now.arms}
        theirs = self.definition.model_copy(update={"arms": layouts})
        # A policy in tool space has no need of the joints, and so fits any arm of that name.
        for key, ours, given in (
            (STATE, self.definition.state_names(), theirs.state_names()),
            (ACTION, self.definition.action_names(), theirs.action_names()),
        ):
            if ours != given or layouts.keys() != self.definition.arms.keys():
                raise _misfit(key, ours, given, where)
        for name, columns in self.extra.items():
            given = list(extra_columns(now, name))
            if sorted(columns) != sorted(given):
                raise _misfit(extra_key(name), list(columns), given, where)
        for name, view in self.views.items():
            if view.camera not in cameras:
                raise DemoforgeError(
                    f"the policy needs {image_key(name)} of shape {self.shapes()[image_key(name)]} "
                    f"from {view.camera}, and {where} has {', '.join(cameras) or 'no camera'}."
                )

    def _layout_in(self, now: Take, arm: str) -> ArmLayout:
        """Give the columns that a place has for one arm."""
        signals, ours = measured_signals(now, arm), self.definition.arms.get(arm)
        gripper = signals["gripper"].names if "gripper" in signals else ()
        # A policy may leave the gripper alone, and may call a single value anything.
        if ours and (not ours.gripper or len(ours.gripper) == len(gripper) == 1):
            gripper = ours.gripper
        return ArmLayout(joints=signals["joints"].names, gripper=gripper)


def _misfit(key: str, needed: list[str], given: list[str], where: str) -> DemoforgeError:
    return DemoforgeError(
        f"the policy was made for {key} of shape ({len(needed)},): {', '.join(needed)}. "
        f"{where} has ({len(given)},): {', '.join(given) or 'nothing'}."
    )
