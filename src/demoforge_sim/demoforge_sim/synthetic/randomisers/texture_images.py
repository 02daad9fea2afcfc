"""Square images for textures: a user's own, or else made-up patterns."""

from io import BytesIO
from pathlib import Path
from typing import Annotated

import numpy as np
import PIL.Image
from PIL import ImageOps
from pydantic import PlainValidator, ValidationInfo

from demoforge_core.config.base import config_folder
from demoforge_core.config.installed_files import expand_home
from demoforge_data.video.h264 import Image
from demoforge_sim.synthetic.props import CANVAS_SIDE
from demoforge_sim.synthetic.randomisers.patterns import draw_pattern

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")
_MAX_IMAGES = 2000


def _read_folder(name: object, info: ValidationInfo) -> tuple[bytes, ...]:
    """Read a folder's images as small JPEGs, since they travel to every worker."""
    if not isinstance(name, str) or not name:
        raise ValueError("should be the path of a folder of images.")
    folder = config_folder(info) / expand_home(name)
    try:
        files = sorted(
            f for f in folder.iterdir() if f.suffix.lower() in _SUFFIXES and f.name[0] != "."
        )
    except OSError as error:
        raise ValueError(f"{folder}: {error.strerror}.") from None
    if not 0 < len(files) <= _MAX_IMAGES:
        raise ValueError(f"{folder} has {len(files)} images. Give from 1 to {_MAX_IMAGES}.")
    return tuple(map(_shrunk, files))


def _shrunk(file: Path) -> bytes:
    try:
        with PIL.Image.open(file) as image:
            image.draft("RGB", (CANVAS_SIDE, CANVAS_SIDE))
            upright = ImageOps.exif_transpose(image).convert("RGB")
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise ValueError(f"{file} is not an image that can be read ({error}).") from None
    ImageOps.fit(upright, (CANVAS_SIDE, CANVAS_SIDE)).save(content := BytesIO(), "JPEG", quality=92)
    return content.getvalue()


TextureImages = Annotated[tuple[bytes, ...], PlainValidator(_read_folder)]


def draw_texture(images: TextureImages, rng: np.random.Generator) -> Image:
    """Draw one of the images at random, or if there are none, a pattern of two colours."""
    if images:
        return np.asarray(PIL.Image.open(BytesIO(images[rng.integers(len(images))])))
    return draw_pattern(rng)
