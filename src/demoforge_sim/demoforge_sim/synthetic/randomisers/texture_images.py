"""Square images for textures: a user's own, or patterns that tile."""

from io import BytesIO
from pathlib import Path
from typing import Annotated

import numpy as np
import PIL.Image
from PIL import ImageOps
from pydantic import PlainValidator, ValidationInfo

from demoforge_core.config.base import config_folder
from demoforge_core.config.installed_files import expand_home
from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Image
from demoforge_sim.synthetic.props import CANVAS_SIDE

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
    first, second = rng.uniform(30, 230, (2, 1)) + rng.uniform(-45, 45, (2, 3))
    share = (_checks, _stripes, _clouds, _clouds)[rng.integers(4)](rng)
    palette = np.linspace(first, second, 256).clip(0, 255).astype(np.uint8)
    return np.take(palette, (share * 255).astype(np.uint8), axis=0)


def _waves(across: int, down: int) -> Array:
    x = np.arange(0.5, CANVAS_SIDE, dtype=np.float32) * (2 * np.pi / CANVAS_SIDE)
    return np.asarray(np.sin(across * x + down * x[:, None]))


def _checks(rng: np.random.Generator) -> Array:
    count = int(rng.integers(1, 7))
    return np.asarray((_waves(count, 0) * _waves(0, count) * 30 + 0.5).clip(0, 1))


def _stripes(rng: np.random.Generator) -> Array:
    waves = _waves(int(rng.integers(1, 9)), int(rng.integers(-6, 7)))
    return np.asarray((waves * rng.uniform(0.5, 6) + rng.random()).clip(0, 1))


def _clouds(rng: np.random.Generator) -> Array:
    """Make noise, which looks like the grain of wood when it is stretched."""
    across = np.fft.rfftfreq(CANVAS_SIDE).astype(np.float32) * (1, 8)[rng.integers(2)]
    down = np.fft.fftfreq(CANVAS_SIDE).astype(np.float32)[:, None]
    pitch = np.sqrt(across**2 + down**2) + 2 / CANVAS_SIDE
    phases = 2 * np.pi * rng.random(pitch.shape, np.float32)
    noise = np.fft.irfft2((np.cos(phases) + 1j * np.sin(phases)) * pitch ** -rng.uniform(1, 2))
    return np.asarray((noise - noise.min()) / np.ptp(noise))
