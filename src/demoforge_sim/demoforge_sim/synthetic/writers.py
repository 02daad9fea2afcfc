"""A writer is a function from a capture to what its file holds. Its name is its folder's."""

import json
from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
import PIL.Image

from demoforge_core.geometry.poses import flatten
from demoforge_data.video.h264 import Image
from demoforge_data.video.png import to_png
from demoforge_sim.synthetic.boxes import bounding_boxes
from demoforge_sim.synthetic.capture import Capture

Writer = Callable[[Capture], Any]

_JPEG_QUALITY = 92


def segmentation(capture: Capture) -> Image:
    """Label each pixel: red is the class, and green the instance."""
    classes = np.array(
        [0, *(capture.class_number(i.kind) for i in capture.stage.instances)], np.uint8
    )
    numbers = capture.instances
    return np.dstack([classes[numbers], numbers, np.zeros_like(numbers)])


def metadata(capture: Capture) -> dict[str, Any]:
    instances, size = capture.stage.instances, capture.stage.renderer.size
    return {
        **{key: getattr(capture, key) for key in ("take", "variant", "frame", "time_s", "camera")},
        **size._asdict(),
        "intrinsics": capture.intrinsics,
        "distortion_model": capture.distortion.model,
        "distortion": capture.distortion.coefficients,
        "extrinsics": capture.extrinsics,
        "camera_pose": flatten(capture.pose),
        "lidar_pose": flatten(capture.lidar.pose(capture.pose)),
        "objects": {i.name: flatten(capture.body_pose(i.body)) for i in instances if i.is_object},
        "instances": [
            {"instance": i.number, "name": i.name, "class": capture.class_number(i.kind)}
            for i in instances
        ],
    }


WRITERS: dict[str, Writer] = {
    "rgb": lambda capture: capture.rgb,
    "depth": lambda capture: capture.depth,
    "segmentation": segmentation,
    "normals": lambda capture: capture.normals,
    "motion_vectors": lambda capture: capture.motion_vectors,
    "lidar": lambda capture: capture.ranges,
    "bounding_boxes": bounding_boxes,
    "metadata": metadata,
}


def encode(value: Any, jpeg: bool = False) -> tuple[str, bytes]:
    """Give a suffix and a file's content: PNG for an image, NPY for other arrays, else JSON."""
    if value is None:
        raise ValueError("it returned nothing")
    value = np.asarray(value.convert("RGB")) if isinstance(value, PIL.Image.Image) else value
    if not isinstance(value, np.ndarray):
        return ".json", json.dumps(
            value, default=lambda each: each.tolist(), allow_nan=False
        ).encode()
    is_image = value.size and value.ndim in (2, 3) and value.shape[2:] in ((), (3,), (4,))
    content = BytesIO()
    if jpeg:
        PIL.Image.fromarray(value).save(content, "JPEG", quality=_JPEG_QUALITY)
        return ".jpg", content.getvalue()
    if is_image and value.dtype in (np.uint8, np.uint16):
        return ".png", to_png(value)
    np.save(content, value, allow_pickle=False)
    return ".npy", content.getvalue()
