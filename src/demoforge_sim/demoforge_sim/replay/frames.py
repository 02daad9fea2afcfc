"""Saves a replay's frames as PNG files."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from demoforge_core.config.base import as_name
from demoforge_core.geometry.poses import Array
from demoforge_data.files.durable import staged
from demoforge_data.video.h264 import Size
from demoforge_sim.rendering.renderer import Placer, Renderer, place


def save_frames(
    model: Any,
    sizes: Mapping[str, Size],
    states: Mapping[int, Array],
    folder: Path,
    placer: Placer = place,
) -> Iterator[Path]:
    """Write `<camera>_<frame>.png` for each camera and each frame's state.

    Args:
        sizes: By camera. A calibrated one is drawn at its own size instead.
    """
    groups: dict[Size, list[str]] = {}
    for name, size in sizes.items():
        camera = model.camera(name).id
        is_calibrated = model.cam_sensorsize[camera].all()
        own = Size(*model.cam_resolution[camera].tolist()) if is_calibrated else size
        groups.setdefault(own, []).append(name)
    for size, names in groups.items():
        with Renderer(model, size, placer=placer) as renderer:
            for frame, state in states.items():
                renderer.pose(state)
                for name in names:
                    yield _save_frame(renderer, name, frame, folder)


def _save_frame(renderer: Renderer, camera: str, frame: int, folder: Path) -> Path:
    with staged(path := folder / f"{as_name(camera)}_{frame:06d}.png") as partial:
        Image.fromarray(renderer.render(camera)).save(partial, "PNG")
    return path
