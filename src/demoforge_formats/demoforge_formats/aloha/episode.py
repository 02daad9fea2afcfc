"""The arrays of one ALOHA episode, whose images may be JPEG files."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import PIL.Image

from demoforge_core.errors import DemoforgeError
from demoforge_data.video.h264 import Image
from demoforge_formats.demo_hdf5.demo import DemoArrays, stored_images

ACTION = "action"
POSITIONS = "observations/qpos"

_IMAGES = "observations/images/"


class EpisodeArrays(DemoArrays):
    def __init__(self, file: Any) -> None:
        super().__init__(file, "xyzw")
        # It only says where each padded JPEG ends, which the JPEG does too.
        self.signals.pop("compress_len", None)

    def images(self, camera: str) -> Iterator[Image]:
        array = self.cameras[camera]
        if array.ndim == 4:
            yield from stored_images(array)
            return
        for row, content in enumerate(stored_images(array)):
            try:
                with PIL.Image.open(io.BytesIO(bytes(content)), formats=("JPEG", "PNG")) as image:
                    # The recorder gives RGB to OpenCV, which stores it as if it were BGR.
                    pixels = np.frombuffer(image.convert("RGB").tobytes("raw", "BGR"), np.uint8)
            except (OSError, PIL.Image.DecompressionBombError):
                raise DemoforgeError(f"frame {row} of {camera} is not a whole JPEG.") from None
            yield pixels.reshape(image.height, image.width, 3)

    def _camera_name(self, path: str, array: Any) -> str | None:
        if "depth" in path:
            return None
        is_padded = array.ndim == 2 and array.dtype == np.uint8
        is_ragged = array.ndim == 1 and array.dtype.kind in "OS"
        is_encoded = path.startswith(_IMAGES) and (is_padded or is_ragged)
        return path.rpartition("/")[2] if is_encoded or super()._camera_name(path, array) else None
