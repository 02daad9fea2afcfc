"""Chooses the cameras that an image policy looks through, and holds each take to them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from demoforge_core.config.base import as_name
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.task.cameras import Camera
from demoforge_data.features.frames import CameraView, recorded_size
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Size
from demoforge_learn.training.recipes import ImageRecipe
from demoforge_sim.synthetic.plan import RenderPlan

_FIX = "Choose takes that are alike with --take, or name the cameras in a --recipe."


class TrainingCameras:
    """The cameras of a first take, or those of them that the recipe names.

    Attributes:
        added: Those that the render config adds to the scene.
    """

    def __init__(self, first: Take, is_drawn: bool, recipe: ImageRecipe, plan: RenderPlan) -> None:
        if not is_drawn and (plan.variations or plan.new_cameras):
            raise DemoforgeError(
                "--render-config varies frames that are drawn from simulated takes, and these "
                "are read from videos. Leave it out."
            )
        self._is_all, self._described = not recipe.cameras, _described(first)
        self._video_sizes: dict[str, Size] = {}
        drawable = {**self._described, **plan.new_cameras} if is_drawn else {}
        present = drawable or dict.fromkeys(first.cameras)
        if not present:
            raise DemoforgeError(f"{first.meta.take_name} has no camera to learn from.")
        chosen = {name: lookup("camera", name, present) for name in recipe.cameras or present}
        self.added = {name: each for name, each in plan.new_cameras.items() if name in chosen}
        self.views = {
            as_name(name): CameraView(name, recipe.size, None, _calibrated_size(camera), is_drawn)
            if is_drawn
            else CameraView(name, recipe.size, None, _video_size(first, name))
            for name, camera in chosen.items()
        }

    def check_drawn(self, take: Take) -> None:
        """Refuse a simulated take whose cameras are not the first take's."""
        described = _described(take)
        names = {view.camera for view in self.views.values()} - self.added.keys()
        if self._is_all and described.keys() != names:
            raise DemoforgeError(_other_cameras(described, names))
        for name in names:
            if lookup("camera", name, described) != self._described[name]:
                raise DemoforgeError(
                    f"its camera {name} has another place or lens than the first take's. {_FIX}"
                )

    def video_views(self, videos: Mapping[str, Path]) -> dict[str, CameraView]:
        """Give the views of a take's videos, unless its cameras are not the first take's."""
        names = {view.camera for view in self.views.values()}
        if not names <= videos.keys() or (self._is_all and names != videos.keys()):
            raise DemoforgeError(_other_cameras(videos, names))
        for view in self.views.values():
            size = recorded_size(videos[view.camera])
            expected = self._video_sizes.setdefault(view.camera, view.recorded or size)
            if size != expected:
                why = "calibrated for" if view.drawn and view.recorded else "in the first video"
                raise DemoforgeError(
                    f"its {view.camera} is {size}, and that camera is {why} {expected}. {_FIX}"
                )
        return self.views


def _described(take: Take) -> dict[str, Any]:
    """Give the cameras of a take's scene. Another recorder's are known only by name."""
    if not take.sim:
        return {}
    return dict(take.sim.scene.task.get("cameras") or dict.fromkeys(take.meta.cameras))


def _calibrated_size(camera: Camera | dict[str, Any] | None) -> Size | None:
    described = camera.model_dump() if isinstance(camera, Camera) else camera or {}
    lens = described.get("calibration")
    return Size(lens["width"], lens["height"]) if lens else None


def _video_size(take: Take, camera: str) -> Size | None:
    stated = take.meta.cameras.get(camera)
    return Size(stated.width, stated.height) if stated else None


def _other_cameras(own: Mapping[str, object], names: set[str]) -> str:
    return (
        f"it has the cameras {', '.join(sorted(own)) or 'none'}, and the policy is to see "
        f"{', '.join(sorted(names))}. {_FIX} An import's are renamed by `camera_names` in its "
        "--mapping."
    )
